package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/plan"
	"github.com/ipctl/ipctl/internal/report"
)

// summary is a reason as it is counted in a sentence.
func summary(reason plan.Reason) string {
	switch reason {
	case plan.WrongZone:
		return "in another zone"
	case plan.WrongProject:
		return "in another project"
	case plan.OtherPool:
		return "in another pool"
	case plan.NotInPool:
		return "not in the pool"
	case plan.TagMismatch:
		return "with other tags"
	case plan.NoServer, plan.Ambiguous, plan.Excluded, plan.Unsupported, plan.NotReady, plan.Cordoned, plan.Private,
		plan.OtherAddress, plan.NoPods, plan.RunsIpctl, plan.Halted:
		return "barred by the node (" + string(reason) + ")"
	}
	return strings.ReplaceAll(string(reason), "-", " ")
}

// verdict is a reason with its evidence. Any of n, pool and a may be nil where the reason does not need it.
func (d *doctor) verdict(reason plan.Reason, n *plan.Node, pool *plan.Pool, a *plan.Address) string {
	switch reason {
	case plan.WrongKind:
		return "wrong kind: " + d.kindOf(a)
	case plan.WrongFamily:
		return fmt.Sprintf("wrong family: the pool is %s", pool.Family)
	case plan.WrongZone:
		if a.IP.Is6() && slices.Contains(n.Server.Reach, a.Zone) {
			return "wrong subnet: it is for " + a.Reach
		}
		return "wrong zone: the node is in " + within(zoneOf(n), placeOf(n))
	case plan.WrongProject:
		return fmt.Sprintf("wrong project: it is in %s, the node in %s", a.Project, n.Server.Project)
	case plan.TagMismatch:
		return "other tags: the pool wants " + pool.Tags.String()
	case plan.OtherPool:
		return "in pool " + a.Pool.Name
	case plan.NotInPool:
		return "not in the pool: " + setting(pool, "addresses") + " lacks it"
	case plan.InUse:
		return "in use"
	case plan.HeldElsewhere:
		return "held by " + a.HolderName() + ", outside this cluster"
	case plan.Blocked:
		return "blocked by the cloud"
	case plan.Parked:
		return "parked by a release"
	case plan.Busy:
		return "a change is in progress"
	case plan.HeldBack:
		return "held back after a failed swap"
	case plan.Strands:
		return fmt.Sprintf("%s would be left with no public IP: %s", a.HolderName(), a.On.NoEphemeral)
	case plan.ServesAPI:
		return "ipctl reaches the API server through the IP that would come off"
	case plan.RunsIpctl:
		return "ipctl runs on the node whose IP would come off"
	case plan.Doubted:
		return "most nodes look dead at once, which points at the control plane"
	case plan.NoTarget:
		return "no selected node that it can reach has been healthy for " + pool.Grace.String()
	case plan.Unknown:
		return "not checked: " + d.whyUnknown(n, a)
	}
	family := inventory.IPv4
	if pool != nil {
		family = pool.Family
	} else if a != nil {
		family = a.Family()
	}
	return "the node " + d.whyRefused(reason, n, pool, family)
}

func (d *doctor) whyUnknown(n *plan.Node, a *plan.Address) string {
	switch {
	case n != nil && n.Server == nil:
		return n.Link.Evidence
	case n != nil && len(n.Server.Reach) == 0:
		return "the node's zone is unknown"
	case a != nil && a.Reach == "":
		return "the address's zone is unknown"
	}
	if gaps := d.gaps(); len(gaps) > 0 {
		return "the " + string(gaps[0].Subject) + " could not be read"
	}
	return "some facts could not be read"
}

// whyRefused continues a sentence that starts with the node.
func (d *doctor) whyRefused(reason plan.Reason, n *plan.Node, pool *plan.Pool, family inventory.Family) string {
	switch reason {
	case plan.NoServer:
		return "matches no server: " + n.Link.Evidence
	case plan.Ambiguous:
		return "matches no single server: " + n.Link.Evidence
	case plan.Excluded:
		return "was released: it has the label " + inventory.LabelExclude + "=true"
	case plan.Unsupported:
		return "cannot take a reserved address: " + d.WhyUnsupported(n, family)
	case plan.Cordoned:
		return "is cordoned or being deleted"
	case plan.NotReady:
		switch {
		case n.Server.Stopped:
			return "is on a server that is not running"
		case n.Ready == inventory.Ready:
			return "has stopped renewing its heartbeat"
		}
		return "is not Ready"
	case plan.Private:
		return "has no public IP, and one would expose it"
	case plan.NoPods:
		return "has no Ready pod matching " + pool.Pods.Selector.String()
	case plan.Halted:
		return "must wait, as the pool's swaps are stopped: " + pool.Halted
	case plan.OtherAddress:
		held := slices.DeleteFunc(slices.Clone(n.Held()), func(a *plan.Address) bool { return a.Family() != family })
		if len(held) == 0 {
			return "has no room for another address"
		}
		return "already holds " + list(held, func(a *plan.Address) string {
			if a.Pool != nil {
				return ipOf(a) + " (pool " + a.Pool.Name + ")"
			}
			return ipOf(a) + " (in no pool)"
		})
	}
	return "is refused: " + string(reason)
}

func (d *doctor) match(n *plan.Node, pool *plan.Pool, a *plan.Address) report.Match {
	reason := d.Verdict(n, pool, a)
	m := report.Match{Node: n.Name, Address: ipOf(a), Fits: true, Reason: "fits", Verdict: "fits"}
	if pool != nil {
		m.Pool = pool.Name
		if member := n.In(pool); reason == "" && a.Node() != n && member != nil {
			reason = member.Refused
		}
	} else if reason == "" && a.Node() != n && d.WhyUnsupported(n, a.Family()) != "" {
		reason = plan.Unsupported
	}
	switch {
	case reason != "":
		m.Fits, m.Reason, m.Summary, m.Verdict = false, string(reason), summary(reason), d.verdict(reason, n, pool, a)
	case a.Node() == n:
		m.Reason, m.Verdict = "attached", "attached to this node"
	case a.Goes == n:
		m.Verdict = "fits: reconcile would attach it"
	case a.Goes != nil:
		m.Verdict = "fits, but goes to " + a.Goes.Name
	}
	return m
}

// matches compares the node or address that was asked about, or else one waiting
// node of each pool and zone, so that the result never grows as nodes times addresses.
func (d *doctor) matches() []report.Match {
	var matches []report.Match
	if d.Advisor == nil {
		return nil
	}
	if d.Address != "" {
		for _, a := range d.Find(d.Address) {
			for _, n := range d.Nodes {
				selected := a.Pool == nil || n.In(a.Pool) != nil || a.Node() == n
				if n.Name == d.Options.Node || d.Options.Node == "" && selected {
					matches = append(matches, d.matchNamed(n, a))
				}
			}
		}
		return matches
	}
	seen := map[[2]string]bool{}
	first := func(pool string, n *plan.Node) bool {
		key := [2]string{pool, placeOf(n)}
		defer func() { seen[key] = true }()
		return !seen[key]
	}
	for _, n := range d.Nodes {
		asked := n.Name == d.Options.Node
		if d.Options.Node != "" && !asked {
			continue
		}
		if len(n.Members) == 0 && (asked || len(d.Pools) == 0 && n.Server != nil && len(n.Held()) == 0 && first("", n)) {
			for _, a := range d.Addresses {
				if !ownIP(a) {
					matches = append(matches, d.match(n, nil, a))
				}
			}
		}
		for _, m := range n.Members {
			waits := len(m.Holds) == 0 && (m.Gets != nil || m.Pool.Mode == inventory.PerNode && (m.Refused == "" || m.Refused == plan.Unknown))
			if asked || waits && first(m.Pool.Name, n) {
				matches = append(matches, d.matchPool(n, m.Pool)...)
			}
		}
	}
	return matches
}

// ownIP reports whether the address came with a server and is on it, so that nobody would take it for a spare.
func ownIP(a *plan.Address) bool { return (a.Bundled || a.Kind == inventory.KindPrimary) && !a.Free() }

func (d *doctor) matchNamed(n *plan.Node, a *plan.Address) report.Match {
	if m := n.PerNodePool(a.Family()); m != nil && (a.Pool == nil || n.In(a.Pool) == nil) {
		return d.match(n, m.Pool, a)
	}
	m := d.match(n, a.Pool, a)
	if m.Fits && a.Pool != nil && n.In(a.Pool) == nil && a.Node() != n {
		m.Fits, m.Reason, m.Summary = false, string(plan.NotSelected), summary(plan.NotSelected)
		m.Verdict = fmt.Sprintf("pool %s selects %s, and not this node", a.Pool.Name, a.Pool.Nodes)
	}
	return m
}

func (d *doctor) matchPool(n *plan.Node, pool *plan.Pool) []report.Match {
	candidates := slices.Concat(pool.Own, pool.Unusable)
	for _, a := range d.Addresses {
		if slices.Contains(a.Also, pool) || len(pool.Addresses) == 0 && d.misses[a] != nil && closeness(pool, a) > 0 {
			candidates = append(candidates, a)
		}
	}
	var matches []report.Match
	for _, a := range candidates {
		matches = append(matches, d.match(n, pool, a))
	}
	for _, entry := range pool.Missing {
		m := report.Match{Node: n.Name, Address: entry, Pool: pool.Name, Reason: string(plan.NotFound), Verdict: "not found" + d.typo(entry)}
		if !d.searched() {
			m.Reason, m.Verdict = string(plan.Unknown), "not checked: not every address could be read"
		}
		m.Summary = summary(plan.Reason(m.Reason))
		matches = append(matches, m)
	}
	return matches
}

// Refusal words why assign or release will not act, with a way forward where there is one.
func Refusal(r *plan.Refusal) string {
	d := newDoctor(r.Plan, Options{})
	switch {
	case r.Reason == plan.NotFound:
		return r.Message + " " + d.whereNotFound() + d.typo(r.Message)
	case r.Message != "":
		return r.Message
	case r.Reason == plan.Exhausted:
		return fmt.Sprintf("no address of pool %s is free for %s. %s See: %s",
			r.Pool.Name, r.Node.Name, report.Tally(d.matchPool(r.Node, r.Pool)), command("diagnose", "--node", r.Node.Name))
	}
	var subject []string
	if r.Address != nil {
		subject = append(subject, ipOf(r.Address)+" in "+cmp.Or(r.Address.Zone, "an unknown zone"))
	}
	if r.Node != nil {
		subject = append(subject, r.Node.Name)
	}
	advice := map[plan.Reason]string{
		plan.RunsIpctl:     "; run the command from another machine",
		plan.ServesAPI:     "; reach the API server through another address, or use assign --no-cluster",
		plan.Strands:       "; release --allow-offline accepts that",
		plan.HeldElsewhere: "; ipctl never takes an address from an outsider",
		plan.OtherAddress:  "; release that address first, or use a pool with replace: any",
	}[r.Reason]
	return strings.Join(subject, " and ") + ": " + d.verdict(r.Reason, r.Node, r.Pool, r.Address) + advice
}

// Tally counts in a sentence why the pool's addresses do or do not fit a member.
func Tally(p *plan.Plan, m *plan.Member) string {
	return report.Tally(newDoctor(p, Options{}).matchPool(m.Node, m.Pool))
}
