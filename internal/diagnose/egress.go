package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/ipctl/ipctl/internal/finding"
	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/plan"
	"github.com/ipctl/ipctl/internal/report"
)

// egress is the public IP that a node's traffic leaves from.
type egress struct {
	ip       netip.Addr
	reserved *plan.Address
	// note says why ip is unknown, or what qualifies it.
	note string
}

func (d *doctor) egressOf(n *plan.Node) egress {
	if n.Server == nil || n.Server.Unsupported != "" {
		if len(n.ExternalIPs) > 0 {
			return egress{ip: n.ExternalIPs[0], note: "from Node status, which can trail the cloud"}
		}
		return egress{note: "the node's server is unknown"}
	}
	own, ok := d.Outbound(n.Server, inventory.IPv4)
	if !ok {
		own, ok = d.Outbound(n.Server, inventory.IPv6)
	}
	switch reserved := d.Reserved(own); {
	case !ok && n.Server.Assumed:
		return egress{note: "the files do not show the node's public IP"}
	case !ok:
		return egress{note: "the node has no public IP; its traffic leaves through a NAT gateway, if at all"}
	case reserved != nil:
		return egress{ip: own.IP, reserved: reserved}
	case own.Fixed && len(n.Held()) > 0:
		return egress{ip: own.IP, note: "the server's own IP: a " + d.Traits.Product + " does not change the source address"}
	case own.Fixed:
		return egress{ip: own.IP, note: "the server's own IP"}
	case d.Gaps.Has(inventory.SubjectAddresses):
		return egress{ip: own.IP, note: "not known to be reserved"}
	}
	return egress{ip: own.IP, note: "ephemeral: it changes with the server"}
}

func (d *doctor) podRows() []report.Pod {
	var rows []report.Pod
	for _, pod := range d.Inventory.Cluster.Pods {
		if !d.Pods || pod.Finished {
			continue
		}
		e := egress{note: "the pod is not scheduled"}
		if n := d.Plan.Node(pod.Node); n != nil {
			e = d.egressOf(n)
		} else if pod.Node != "" {
			e.note = "its node was not read"
		}
		rows = append(rows, report.Pod{Namespace: pod.Namespace, Name: pod.Name, Node: pod.Node, Outbound: e.ip, Reserved: e.reserved != nil, Note: e.note})
	}
	return rows
}

func (d *doctor) checkAllowed() {
	if d.Allowed == nil {
		return
	}
	covered := func(block netip.Prefix) bool {
		return slices.ContainsFunc(d.Allowed, func(p netip.Prefix) bool { return p.Bits() <= block.Bits() && p.Contains(block.Addr()) })
	}
	const send = "send the partner: ipctl list addresses -o cidr"
	reported := map[*plan.Address]bool{}
	var unknown []*plan.Node
	for _, n := range d.Nodes {
		if len(d.Pools) > 0 && len(n.Members) == 0 {
			continue
		}
		e := d.egressOf(n)
		if !e.ip.IsValid() {
			unknown = append(unknown, n)
			continue
		}
		if covered(netip.PrefixFrom(e.ip, e.ip.BitLen())) {
			continue
		}
		f := finding.Finding{
			Code: finding.AddressNotAllowed, Node: n.Name, Address: e.ip.String(), Fix: send,
			Message: fmt.Sprintf("the traffic of %s leaves from %s, which the allow-list does not cover", n.Name, e.ip),
		}
		if reported[e.reserved] = true; e.reserved == nil {
			f.Message, f.Fix = f.Message+" ("+e.note+")", command("diagnose", "--node", n.Name)
		}
		d.add(f)
	}
	for _, pool := range d.Pools {
		for _, a := range pool.Own {
			if !covered(a.Prefix()) && !reported[a] {
				d.add(finding.Finding{
					Code: finding.AddressNotAllowed, Address: ipOf(a), Pool: pool.Name, Fix: send,
					Message: fmt.Sprintf("%s is in pool %s, and the allow-list does not cover it", a.IP, pool.Name),
				})
			}
		}
	}
	if len(unknown) > 0 {
		d.add(finding.Finding{
			Code: finding.NotChecked, Fix: "check the IP of their NAT gateway against the allow-list",
			Message: fmt.Sprintf("the outbound IP of %s is unknown: %s", list(unknown, func(n *plan.Node) string { return n.Name }), d.egressOf(unknown[0]).note),
		})
	}
}
