package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ipctl/ipctl/internal/finding"
	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/plan"
	"github.com/ipctl/ipctl/internal/text"
)

// searched reports whether every address was read, so that one which is absent may be called missing.
func (d *doctor) searched() bool {
	return !d.Gaps.Has(inventory.SubjectAddresses, inventory.SubjectLookAlikes)
}

func (d *doctor) whereNotFound() string {
	if !d.searched() {
		return "is not among the reserved addresses, and the other products could not be read"
	}
	if d.Inventory.Offline {
		zones := distinct(d.Addresses, func(a *plan.Address) string { return a.Zone })
		return "is in none of the files, which have addresses in " + cmp.Or(text.Some(zones), "no zone")
	}
	return "is in no zone or product that these credentials can see"
}

func (d *doctor) notFound(entry string, pool *plan.Pool) {
	f := finding.Finding{Code: finding.AddressNotFound, Address: entry, Message: entry + " " + d.whereNotFound() + d.typo(entry)}
	f.Fix = "check its spelling, and that the credentials are for its project"
	if pool != nil {
		f.Pool, f.Fix = pool.Name, "correct or remove it in "+setting(pool, "addresses")
		if spare := d.looseFor(pool, nil); len(spare) > 0 {
			f.Fix += "; free and in no pool: " + list(spare, ipOf)
		}
	}
	if d.Inventory.Offline {
		f.Fix += "\nif it may be another product's, add: " + d.Advisor.ExportCommand(inventory.SubjectLookAlikes)
	}
	d.add(f)
}

// looseFor lists the free addresses outside every pool that would suit this one, and reach the node if there is one.
func (d *doctor) looseFor(pool *plan.Pool, n *plan.Node) []*plan.Address {
	return slices.DeleteFunc(slices.Clone(d.loose), func(a *plan.Address) bool {
		return a.Family() != pool.Family || a.Blocked || slices.Contains(pool.Unusable, a) ||
			n != nil && plan.Distance(n.Server.Server, a.Address) != ""
	})
}

// checkEntries reports what a pool lists or selects and cannot use.
func (d *doctor) checkEntries(pool *plan.Pool) {
	for _, entry := range pool.Missing {
		switch {
		case d.searched():
			d.notFound(entry, pool)
		case !d.Gaps.Has(inventory.SubjectAddresses):
			d.add(finding.Finding{Code: finding.NotChecked, Address: entry, Pool: pool.Name, Message: entry + " " + d.whereNotFound(), Fix: "check it in the cloud's console"})
		}
	}
	needy := len(pool.Own) == 0 || slices.ContainsFunc(pool.Members, (*plan.Member).Waiting)
	for _, a := range pool.Unusable {
		f := finding.Finding{Code: finding.AddressWrongKind, Address: ipOf(a), Pool: pool.Name, Fix: d.reserve(pool, firstNode(pool))}
		switch {
		case a.Kind != inventory.KindReserved:
			// A load balancer that merely shares a pool's tags is no fault.
			if len(pool.Addresses) > 0 || needy && a.Free() {
				f.Message = fmt.Sprintf("%s of pool %s is the wrong kind: %s", a.IP, pool.Name, d.kindOf(a))
				d.add(f)
			}
		case a.Family() != pool.Family:
			f.Message = fmt.Sprintf("%s is %s, and pool %s is %s", a.IP, a.Family(), pool.Name, pool.Family)
			f.Fix = "move it to a pool with family: " + string(a.Family())
			d.add(f)
		case !d.Gaps.Has(inventory.SubjectTags):
			d.tagMismatch(a, pool)
		}
	}
}

func (d *doctor) tagMismatch(a *plan.Address, pool *plan.Pool) {
	set, remove := wantedTags(pool, a.Tags)
	d.add(finding.Finding{
		Code: finding.AddressTagMismatch, Address: ipOf(a), Pool: pool.Name,
		Message: fmt.Sprintf("%s has %s, and pool %s wants %s", a.IP, tagList(a.Tags), pool.Name, pool.Tags),
		Fix:     d.Advisor.TagCommand(a.Address, set, remove),
	})
}

// checkNamedAddress covers an --ip that no pool speaks for.
func (d *doctor) checkNamedAddress() {
	if d.Address == "" {
		return
	}
	found := d.Find(d.Address)
	reported := func(address string) bool {
		return slices.ContainsFunc(d.findings, func(f finding.Finding) bool { return f.Address == address })
	}
	if len(found) == 0 && d.searched() && !reported(d.Address) {
		d.notFound(d.Address, nil)
	}
	for _, a := range found {
		if a.Kind != inventory.KindReserved && !reported(ipOf(a)) {
			d.add(finding.Finding{
				Code: finding.AddressWrongKind, Address: ipOf(a), Message: ipOf(a) + " is the wrong kind: " + d.kindOf(a),
				Fix: d.Advisor.ReserveCommand(&inventory.Server{Zone: a.Zone}, a.Family(), nil),
			})
		}
	}
}

func (d *doctor) checkAddresses(pool *plan.Pool) {
	// Where some node's whereabouts are unknown, no address can be said to reach none.
	var places []*plan.Member
	if !pool.Unsure && !slices.ContainsFunc(pool.Members, func(m *plan.Member) bool { return m.Link.Problem == plan.Unknown }) {
		places = oneOfEachPlace(pool, func(m *plan.Member) bool { return m.Server != nil && m.Server.Unsupported == "" })
	}
	for _, a := range pool.Own {
		add := func(code finding.Code, fix, format string, args ...any) {
			d.add(finding.Finding{Code: code, Address: ipOf(a), Pool: pool.Name, Message: ipOf(a) + " " + fmt.Sprintf(format, args...), Fix: fix})
		}
		for _, other := range a.Also {
			add(finding.PoolOverlap, "narrow the addresses or tags of one of them", "matches the pools %s and %s; it belongs to %[1]s, which comes first", pool.Name, other.Name)
		}
		if d.ServesAPI(a) {
			add(finding.APIBehindPoolAddress, "point the kubeconfig at an address that is in no pool", "is how ipctl reaches the API server, so reconcile will never move it")
		}
		switch distance := reach(places, a); {
		case a.Blocked:
			add(finding.AddressBlocked, "ask the cloud's support to unblock it", "is blocked by the cloud")
		case d.Foreign(a):
			add(finding.AddressHeldElsewhere, "detach it there, or take it out of pool "+pool.Name, "is held by %s, which is no node of this cluster", a.HolderName())
		case !a.Free():
			d.checkHolder(a)
		case a.Parked:
			add(finding.AddressParked, command("release", "--ip", ipOf(a), "--unpark"), "is parked, so pool %s does not use it", pool.Name)
		case distance == plan.WrongZone:
			add(finding.AddressWrongZone, d.reserve(pool, places[0].Node), "is in %s, and the nodes of pool %s are in %s",
				within(a.Zone, a.Reach), pool.Name, text.Some(distinct(places, func(m *plan.Member) string { return placeOf(m.Node) })))
		case distance == plan.WrongProject:
			add(finding.AddressWrongProject, d.reserve(pool, places[0].Node), "is in the project %s, and the nodes of pool %s are in %s",
				a.Project, pool.Name, text.Some(distinct(places, func(m *plan.Member) string { return m.Server.Project })))
		case pool.Mode != inventory.Failover:
		case a.Goes != nil:
			add(finding.AddressUnassigned, reconcile(pool), "is on no node; it fits %s", a.Goes.Name)
		case a.Stuck == plan.NoTarget && len(pool.Members) > 0 && !unsure(pool):
			add(finding.AddressUnassigned, command("diagnose", "--ip", ipOf(a)), "is on no node, and no node of pool %s can take it", pool.Name)
		}
	}
}

func unsure(pool *plan.Pool) bool {
	return pool.Unsure || slices.ContainsFunc(pool.Members, func(m *plan.Member) bool { return m.Refused == plan.Unknown || m.Refused == plan.Busy })
}

// reach says why the address reaches none of the members; it is empty if it may reach one.
func reach(members []*plan.Member, a *plan.Address) (reason plan.Reason) {
	for _, m := range members {
		switch distance := plan.Distance(m.Server.Server, a.Address); distance {
		case "", plan.Unknown:
			return ""
		case plan.WrongProject:
			reason = distance
		default:
			reason = cmp.Or(reason, distance)
		}
	}
	return reason
}

func (d *doctor) checkHolder(a *plan.Address) {
	pool := a.Pool
	f := finding.Finding{Address: ipOf(a), Pool: pool.Name}
	holder := a.HolderName()
	if n := a.Node(); n != nil {
		f.Node, holder = n.Name, n.Name
	}
	switch {
	case pool.Mode == inventory.Failover && a.Leaves != "":
		f.Code, f.Message = finding.HolderUnhealthy, fmt.Sprintf("%s is on %s, which %s", a.IP, holder, a.Leaves)
		if a.Goes != nil {
			f.Message, f.Fix = f.Message+"; it can move to "+a.Goes.Name, reconcile(pool)
		} else {
			f.Message += "; it stays: " + d.verdict(cmp.Or(d.Unavailable(a), plan.NoTarget), nil, pool, a)
			f.Fix = command("diagnose", "--ip", ipOf(a))
		}
	case f.Node == "" || a.Pending:
		return
	case d.Lagging(a):
		f.Code, f.Fix = finding.NodeStatusLagging, "wait: the cloud controller refreshes Node status every few minutes"
		f.Message = fmt.Sprintf("%s holds %s, and its Node status does not show that yet", holder, a.IP)
	case pool.Mode == inventory.PerNode && !d.Traits.Beside && !d.Carries(a):
		own, _ := d.Outbound(a.On, a.Family())
		f.Code, f.Message = finding.EgressUnchanged, fmt.Sprintf("%s holds %s, but its outbound traffic leaves from %s", holder, a.IP, own.IP)
		f.Fix = command("release", "--ip", own.IP.String())
		if d.Reserved(own) == nil {
			f.Fix = "remove the ephemeral IP " + own.IP.String() + " in the cloud's console"
		}
	default:
		return
	}
	d.add(f)
}

func (d *doctor) checkLoose() {
	for _, a := range d.loose {
		listed := slices.ContainsFunc(d.Pools, func(pool *plan.Pool) bool { return slices.Contains(pool.Unusable, a) })
		_, displaced := d.Inventory.Cluster.Ledger.Displaced[a.IP]
		switch {
		case d.misses[a] != nil:
			d.tagMismatch(a, d.misses[a])
		case !listed && !displaced && !d.Gaps.Has(inventory.SubjectTags):
			d.add(finding.Finding{
				Code: finding.AddressIdle, Address: ipOf(a), Fix: "add it to a pool, or give it up in the cloud",
				Message: fmt.Sprintf("%s in %s is free, in no pool, and billed", a.IP, cmp.Or(a.Zone, "an unknown zone")),
			})
		}
	}
}
