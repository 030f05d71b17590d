package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ipctl/ipctl/internal/finding"
	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/plan"
	"github.com/ipctl/ipctl/internal/text"
)

// gaps lists the gaps that bear on this diagnosis.
func (d *doctor) gaps() inventory.Gaps {
	cluster := &d.Inventory.Cluster
	usesRanges := d.Policy.PodCIDRs.Enabled || len(cluster.Ranges) > 0
	rangesOnly := usesRanges && len(d.Pools)+len(d.Addresses)+len(d.Policy.AllowLists) == 0
	return slices.DeleteFunc(slices.Clone(d.Gaps), func(g inventory.Gap) bool {
		switch g.Subject {
		case inventory.SubjectPods:
			return !d.Pods && !slices.ContainsFunc(d.Pools, func(pool *plan.Pool) bool {
				return pool.Pods != nil || slices.ContainsFunc(pool.Members, func(m *plan.Member) bool { return m.Cordoned && len(m.Holds) > 0 })
			})
		case inventory.SubjectRanges, inventory.SubjectServiceIPs:
			return !usesRanges
		case inventory.SubjectAddresses, inventory.SubjectServers:
			return rangesOnly
		case inventory.SubjectTags:
			return !slices.ContainsFunc(d.Pools, func(pool *plan.Pool) bool { return len(pool.Tags) > 0 || pool.OrderBy != "" })
		case inventory.SubjectLookAlikes:
			return !slices.ContainsFunc(d.Pools, func(pool *plan.Pool) bool { return len(pool.Missing) > 0 }) &&
				(d.Address == "" || len(d.Find(d.Address)) > 0)
		}
		return false
	})
}

func (d *doctor) checkGaps() {
	// Where ranges are in use, their own findings cover these.
	gaps := slices.DeleteFunc(d.gaps(), func(g inventory.Gap) bool {
		return g.Subject == inventory.SubjectRanges || g.Subject == inventory.SubjectServiceIPs
	})
	for len(gaps) > 0 {
		reason := gaps[0].Reason
		var same inventory.Gaps
		gaps = slices.DeleteFunc(gaps, func(g inventory.Gap) bool {
			if g.Reason == reason {
				same = append(same, g)
			}
			return g.Reason == reason
		})
		what := strings.Join(distinct(same, func(g inventory.Gap) string { return string(g.Subject) }), " and ")
		if !slices.ContainsFunc(same, func(g inventory.Gap) bool { return g.Zone == "" }) {
			what += " in " + text.Some(distinct(same, func(g inventory.Gap) string { return g.Zone }))
		}
		d.add(finding.Finding{
			Code: finding.NotChecked, Message: what + ": " + reason,
			Fix: strings.Join(distinct(same, func(g inventory.Gap) string { return g.Fix }), "\n"),
		})
	}
	d.checkHidden()
}

// checkHidden reports what a table or a redaction left out of the nodes.
func (d *doctor) checkHidden() {
	hidden := func(what string, affected func(*plan.Node) bool) {
		if nodes := slices.DeleteFunc(slices.Clone(d.Nodes), func(n *plan.Node) bool { return !affected(n) }); len(nodes) > 0 {
			d.add(finding.Finding{
				Code: finding.NotChecked, Fix: "kubectl get nodes -o yaml",
				Message: fmt.Sprintf("the files do not show the %s of %s", what, list(nodes, func(n *plan.Node) string { return n.Name })),
			})
		}
	}
	selective := slices.ContainsFunc(d.Pools, func(pool *plan.Pool) bool { return !pool.Nodes.Everything() })
	hidden("labels", func(n *plan.Node) bool { return selective && n.Unknown.Labels })
	hidden("addresses", func(n *plan.Node) bool {
		return n.Unknown.IPs && n.Link.Problem == plan.Unknown && !d.Gaps.Has(inventory.SubjectServers)
	})
}

// Rivals lists the running tools that may touch a pool's addresses, or one of those named.
func Rivals(p *plan.Plan, named ...*plan.Address) []inventory.Rival {
	return slices.DeleteFunc(slices.Clone(p.Inventory.Cluster.Rivals), func(rival inventory.Rival) bool {
		if len(rival.Pools) == 0 {
			return len(p.Pools)+len(named) == 0
		}
		in := p.Input
		in.Policy = inventory.Policy{Pools: rival.Pools}
		return !slices.ContainsFunc(plan.For(in).Addresses, func(theirs *plan.Address) bool {
			ours := p.AddressAt(theirs.IP)
			return theirs.Pool != nil && (ours.Pool != nil || slices.Contains(named, ours))
		})
	})
}

func (d *doctor) checkTools() {
	for _, rival := range Rivals(d.Plan) {
		d.add(finding.Finding{
			Code: finding.RivalController, Fix: cmp.Or(rival.Stop, command("init", "--from", rival.Tool)),
			Message: fmt.Sprintf("%s (%s in %s) manages the same addresses, and would undo ipctl's changes", rival.Tool, rival.Object, rival.Namespace),
		})
	}
	for _, s := range d.Inventory.Cluster.Ignored {
		d.add(finding.Finding{
			Code: finding.SettingIgnored, Fix: cmp.Or(s.Fix, command("init", "--from", s.Tool)),
			Message: fmt.Sprintf("%s ignores %s: %s", s.Tool, s.Key, s.Reason),
		})
	}
}

func (d *doctor) checkLedger() {
	now := d.Inventory.Time
	failures := d.Inventory.Cluster.Ledger.Failures
	for i := range d.Plan.Steps {
		s := &d.Plan.Steps[i]
		if s.Action != plan.Settle {
			continue
		}
		f := finding.Finding{
			Code: finding.SwapInterrupted, Node: cmp.Or(s.To.Name(), s.From.Name()), Address: s.Address.IP.String(), Pool: s.Pool,
			Message: fmt.Sprintf("a change begun at %s is half done; reconcile would %s", clock(s.Intent.Started), s.Detail), Fix: reconcile(nil),
		}
		failed := slices.ContainsFunc(failures, func(o inventory.Failure) bool { return o.Address == s.Address.IP })
		if now.Sub(s.Intent.Started) < time.Minute && !failed {
			f.Severity = finding.Warning
		}
		d.add(f)
	}
	for _, failure := range failures {
		n, a := d.Plan.Node(failure.Node), d.AddressAt(failure.Address)
		stillMatters := n != nil && !slices.ContainsFunc(n.Members, func(m *plan.Member) bool { return len(m.Holds) > 0 }) || a != nil && a.Pool != nil && a.Free()
		if !failure.Until.After(now) || failure.Unsupported || !stillMatters {
			continue
		}
		message := fmt.Sprintf("the swap to %s on %s failed, and both are held back until %s: %s", failure.Address, failure.Node, clock(failure.Until), failure.Error)
		if a != nil && a.Pool != nil && a.Pool.Halted != "" {
			message += "; the pool's swaps are stopped, as " + a.Pool.Halted
		}
		d.add(finding.Finding{
			Code: finding.SwapFailed, Node: failure.Node, Address: failure.Address.String(), Pool: failure.Pool, Message: message,
			Fix: "mend the cause, then: " + command("assign", "--node", failure.Node, "--ip", failure.Address.String()),
		})
	}
}
