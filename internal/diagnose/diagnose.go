// Package diagnose puts a plan into words: a verdict for each pairing, and
// findings with their evidence and fixes. It is pure, and decides nothing itself.
package diagnose

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/ipctl/ipctl/internal/finding"
	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/plan"
	"github.com/ipctl/ipctl/internal/podcidr"
	"github.com/ipctl/ipctl/internal/report"
)

// Options narrow or extend a diagnosis.
type Options struct {
	// Node, Address and Pool narrow it to one of each. Address is an IP, name or ID.
	Node, Address, Pool string
	// Allowed, when set, is a partner's allow-list to check against.
	Allowed  []netip.Prefix
	Suppress []finding.Suppression
	// Pods lists each pod with its outbound IP.
	Pods bool
}

// doctor examines one plan.
type doctor struct {
	*plan.Plan
	Options
	ranges   *podcidr.Plan
	findings []finding.Finding
	// misses holds, for each address that narrowly misses a selector, the pool that it comes closest to.
	misses map[*plan.Address]*plan.Pool
	// loose holds the free reserved addresses that are in no pool.
	loose    []*plan.Address
	typoWork int
}

func newDoctor(p *plan.Plan, o Options) *doctor {
	d := &doctor{Plan: p, Options: o}
	for _, a := range p.Addresses {
		if a.Kind == inventory.KindReserved && a.Pool == nil && a.Free() && !a.Bundled {
			d.loose = append(d.loose, a)
		}
	}
	return d
}

// Report describes the plan's inventory and all that is wrong with it. The caller adds the steps.
func Report(p *plan.Plan, o Options) *report.Report {
	inv := p.Inventory
	d := newDoctor(p, o)
	d.ranges = podcidr.For(&inv.Cluster, p.Policy.PodCIDRs, nil, inv.Time)
	d.findNearMisses()
	d.examine()
	r := &report.Report{
		APIVersion: report.APIVersion, Kind: report.Kind, Time: inv.Time,
		Context: inv.Cluster.Context, Provider: inv.Cloud.Provider, Project: inv.Cloud.Project,
		Nodes: d.nodeRows(), Addresses: d.addressRows(), Pools: d.poolRows(), Pods: d.podRows(),
		Ranges: d.ranges.Ranges(), Matches: d.matches(), Complete: len(d.gaps()) == 0,
	}
	if o.Node != "" {
		r.RangeMatches = d.ranges.Explain(o.Node)
	}
	for _, f := range d.findings {
		switch {
		case !d.concerns(f):
		case slices.ContainsFunc(o.Suppress, func(s finding.Suppression) bool { return s.Silences(f) }):
			r.Suppressed++
		default:
			r.Findings = append(r.Findings, f)
		}
	}
	finding.Order(r.Findings)
	if o.Pool != "" {
		keepPool(r, o.Pool)
	}
	return r
}

func keepPool(r *report.Report, pool string) {
	r.Nodes = slices.DeleteFunc(r.Nodes, func(n report.Node) bool { return !slices.Contains(n.Pools, pool) })
	members := make(map[string]bool, len(r.Nodes))
	for _, n := range r.Nodes {
		members[n.Name] = true
	}
	r.Addresses = slices.DeleteFunc(r.Addresses, func(a report.Address) bool {
		return a.Pool != pool && !slices.ContainsFunc(r.Matches, func(m report.Match) bool { return m.Pool == pool && m.Address == a.IP.String() })
	})
	r.Pools = slices.DeleteFunc(r.Pools, func(p report.Pool) bool { return p.Name != pool })
	r.Pods = slices.DeleteFunc(r.Pods, func(p report.Pod) bool { return !members[p.Node] })
	r.Matches = slices.DeleteFunc(r.Matches, func(m report.Match) bool { return m.Pool != pool })
	r.Findings = slices.DeleteFunc(r.Findings, func(f finding.Finding) bool {
		return f.Pool != pool && f.Object() != "" && (f.Pool != "" || !members[f.Node])
	})
}

func (d *doctor) examine() {
	d.checkGaps()
	d.checkTools()
	d.checkLedger()
	if !d.Gaps.Has(inventory.SubjectNodes) {
		d.findings = append(d.findings, d.ranges.Findings()...)
	}
	if d.Advisor == nil {
		return
	}
	for _, pool := range d.Pools {
		d.checkEntries(pool)
		d.checkAddresses(pool)
		d.checkPool(pool)
	}
	d.checkNamedAddress()
	d.checkLoose()
	for _, n := range d.Nodes {
		d.checkNode(n)
	}
	d.checkSteps()
	d.checkAllowed()
}

func (d *doctor) add(f finding.Finding) { d.findings = append(d.findings, f) }

// concerns reports whether a finding bears on the node and address that were asked about.
func (d *doctor) concerns(f finding.Finding) bool {
	if f.Object() == "" {
		return true
	}
	if n := d.Plan.Node(d.Options.Node); n != nil && f.Node != n.Name {
		inPool := slices.ContainsFunc(n.Members, func(m *plan.Member) bool { return m.Pool.Name == f.Pool })
		named := d.Address != "" && f.Address != ""
		if f.Node != "" || !inPool && !named && f.Range == "" && f.Code != finding.PoolSelectsNoNode && f.Code != finding.CIDRExhausted {
			return false
		}
	}
	if d.Address == "" || f.Address == d.Address || f.Address == "" && f.Node != "" && f.Node == d.Options.Node {
		return true
	}
	return slices.ContainsFunc(d.Find(d.Address), func(a *plan.Address) bool {
		return f.Address == a.IP.String() || f.Address == "" && f.Node == "" && a.Pool != nil && f.Pool == a.Pool.Name
	})
}

// Steps describes planned steps.
func Steps(steps []plan.Step) []report.Step {
	rows := make([]report.Step, len(steps))
	for i := range steps {
		s := &steps[i]
		rows[i] = report.Step{
			Action: string(s.Action), Node: cmp.Or(s.To.Name(), s.From.Name()), Pool: s.Pool,
			Detail: s.Detail, Disruptive: s.Disruptive(), Status: report.Planned,
		}
		if s.Action == plan.Move {
			rows[i].From = s.From.Name()
		}
		if s.Address != nil {
			rows[i].Address = s.Address.IP
		}
	}
	return rows
}

// PodCIDRSteps describes the steps of a pod CIDR plan: its finalizer changes, then its grants.
func PodCIDRSteps(p *podcidr.Plan) []report.Step {
	var rows []report.Step
	for _, f := range p.Finalizers {
		detail := "remove the finalizer of range " + f.Range.Name + ", which no node uses"
		if f.Add {
			detail = "add the finalizer to range " + f.Range.Name
		}
		rows = append(rows, report.Step{Action: "set-finalizer", Detail: detail, Status: report.Planned})
	}
	for _, g := range p.Grants {
		source := " from range " + g.Range
		if g.Range == "" {
			source = ", as an interrupted run had begun to"
		}
		rows = append(rows, report.Step{
			Action: "set-pod-cidr", Node: g.Node, PodCIDRs: g.CIDRs, Status: report.Planned,
			Detail: "give " + g.Node + " " + list(g.CIDRs, netip.Prefix.String) + source,
		})
	}
	return rows
}
