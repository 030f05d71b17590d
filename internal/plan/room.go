package plan

import (
	"net/netip"
	"slices"

	"github.com/ipctl/ipctl/internal/inventory"
)

// Room is what it takes for a server to accept one more address of a pool.
type Room struct {
	Refused Reason
	// Displace is the public IP that must give way, if any.
	Displace inventory.PublicIP
	// Other is the reserved address that gives way or stands in the way.
	Other *Address
	// Private is set when the server never had a public IP.
	Private bool
}

// RoomOn works out what an attach under the pool's rules would displace.
func (p *Plan) RoomOn(s *Server, pool *inventory.Pool) Room {
	var held []*Address
	for _, a := range slices.Concat(s.Held, s.gaining) {
		if a.Family() == pool.Family {
			held = append(held, a)
		}
	}
	full := len(held) >= p.Traits.Capacity
	own, online := p.Outbound(s, pool.Family)
	other := p.Reserved(own)

	var room Room
	switch {
	case p.Traits.Beside || len(s.gaining) > 0 && len(held) > 0:
		if full {
			return Room{Refused: OtherAddress, Other: held[0]}
		}
	case !online && len(held) == 0:
		if room.Private = p.private(s); room.Private && !pool.AllowPrivate {
			room.Refused = Private
		}
	case other == nil && own.Address == "" && !full:
		room.Displace = own
	case other == nil:
		room.Refused = OtherAddress
	case !full && (pool.Mode == inventory.Failover || other.Pool != nil && other.Pool.Mode == inventory.Failover):
		// Inbound traffic reaches a second address just as well.
	case other.Pool == nil && pool.Replace == inventory.ReplaceAny && len(held) == 1:
		room.Displace, room.Other = own, other
	default:
		return Room{Refused: OtherAddress, Other: other}
	}
	if room.Displace.IP.IsValid() {
		room.Refused = p.cutsSelf(s, room.Displace.IP)
	}
	return room
}

// Outbound is the public IP that the server's traffic of one family leaves from.
func (p *Plan) Outbound(s *Server, f inventory.Family) (inventory.PublicIP, bool) {
	if !s.Assumed {
		return s.Outbound(f)
	}
	// A stand-in has only Node status to go by, which trails the cloud.
	own, ok := s.Outbound(f)
	if a := p.Reserved(own); ok && (p.Traits.Beside || a != nil && a.On == s) {
		return own, true
	}
	for _, a := range s.Held {
		if a.Family() == f && !p.Traits.Beside {
			return inventory.PublicIP{IP: a.IP, Address: a.ID}, true
		}
	}
	if p.Reserved(own) != nil {
		return inventory.PublicIP{}, false
	}
	return own, ok
}

// private tells a node that is meant to have no public IP from one that has just lost it.
func (p *Plan) private(s *Server) bool {
	if len(s.Public) > 0 {
		return false
	}
	n := s.Node
	if n == nil {
		return true
	}
	if len(n.ExternalIPs) > 0 || n.Unknown.IPs && s.Assumed {
		return false
	}
	for key := range n.Labels {
		if ip, ok := inventory.LabelledAddress(key); ok && p.ledger.Private[ip] != s.ID {
			return false
		}
	}
	return true
}

// cutsSelf says why taking ip off the server would cut ipctl off in mid-swap, or is empty.
func (p *Plan) cutsSelf(s *Server, ip netip.Addr) Reason {
	self := p.Inventory.Cluster.Self
	if slices.Contains(self.APIServer, ip) {
		return ServesAPI
	}
	if own, _ := s.Outbound(inventory.FamilyOf(ip)); s.Node != nil && s.Node.Name == self.Node && own.IP == ip {
		return RunsIpctl
	}
	return ""
}

// ServesAPI reports whether the kubeconfig reaches the API server through the address.
func (p *Plan) ServesAPI(a *Address) bool {
	return slices.ContainsFunc(p.Inventory.Cluster.Self.APIServer, a.Contains)
}

// bare reports whether the holder would have no public IP of the address's family without it.
func (p *Plan) bare(a *Address) bool {
	if p.Traits.Beside || a.On.Stopped || p.ledger.Private[a.IP] == a.On.ID {
		return false
	}
	return !slices.ContainsFunc(a.On.Public, func(ip inventory.PublicIP) bool {
		return inventory.FamilyOf(ip.IP) == a.Family() && p.Reserved(ip) != a
	})
}

// formerAddress is the reserved address that ipctl once took off the server, if it is still free.
func (p *Plan) formerAddress(s *Server, f inventory.Family) *Address {
	var first *Address
	for ip, server := range p.ledger.Displaced {
		a := p.byIP[ip]
		if server == s.ID && a != nil && a.Free() && a.Pool == nil && !a.Parked && a.Family() == f && (first == nil || ip.Less(first.IP)) {
			first = a
		}
	}
	return first
}

// stuck says why an address that should leave its holder must stay for now, or is empty.
func (p *Plan) stuck(a *Address) Reason {
	switch n := a.Node(); {
	case p.blind(a.On):
		return Unknown
	case a.On.busy:
		return Busy
	case p.ServesAPI(a):
		return ServesAPI
	case p.cutsSelf(a.On, a.IP) != "":
		return RunsIpctl
	case n != nil && n.Ready == inventory.Ready && !n.Drained && p.strands(a):
		return Strands
	}
	return ""
}

func (p *Plan) strands(a *Address) bool {
	return a.IP.Is4() && p.bare(a) && a.On.NoEphemeral != "" && p.formerAddress(a.On, a.Family()) == nil
}
