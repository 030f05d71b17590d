package plan

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/text"
)

// MatchedBy is the evidence that tied a node to its server.
type MatchedBy string

// The kinds of evidence, strongest first.
const (
	ByProviderID MatchedBy = "provider-id"
	ByAddress    MatchedBy = "address"
	ByName       MatchedBy = "name"
)

// Link says how a node found its server, or why it did not.
type Link struct {
	By MatchedBy
	// On is the providerID, IP or name that matched.
	On string
	// Problem is NoServer, Ambiguous or Unknown; empty when there is a server.
	Problem  Reason
	Evidence string

	// missing is the server that the providerID names, when it was not listed.
	missing *inventory.Server
}

type serverIndex struct {
	byIP   map[netip.Addr][]*Server
	byName map[string][]*Server
	bits   []int
}

func (p *Plan) linkNodes() {
	var index *serverIndex
	claims := make(map[*Server][]*Node, len(p.Nodes))
	for _, n := range p.Nodes {
		var located inventory.Server
		var named bool
		if p.Advisor != nil {
			located, named = p.Advisor.Locate(n.Node)
		}
		if named {
			p.linkByID(n, &located)
		} else {
			if index == nil {
				index = p.indexServers()
			}
			p.linkByEvidence(n, index)
		}
		if n.Server != nil {
			claims[n.Server] = append(claims[n.Server], n)
		}
		if n.Link.Problem == Unknown || n.Link.By == "" && n.Link.Problem != Ambiguous && !named {
			p.someNodeUnplaced = true
		}
	}
	for server, nodes := range claims {
		if len(nodes) == 1 {
			server.Node = nodes[0]
			continue
		}
		server.contested = true
		names := make([]string, len(nodes))
		for i, n := range nodes {
			names[i] = n.Name
		}
		for _, n := range nodes {
			n.Server = nil
			n.Link = Link{Problem: Ambiguous, Evidence: fmt.Sprintf("the nodes %s all match the server %s", text.Some(names), server.Label())}
		}
	}
}

// Label is the server's name, or its ID where the name is unknown.
func (s *Server) Label() string {
	if s.Name != "" {
		return s.Name
	}
	return string(s.ID)
}

// A providerID that names this cloud has no fallback: the server it names is gone, and any other is a stranger.
func (p *Plan) linkByID(n *Node, located *inventory.Server) {
	n.Link = Link{By: ByProviderID, On: n.ProviderID}
	switch server := p.servers[located.ID]; {
	case located.Unsupported != "":
		n.Server = &Server{Server: located, Assumed: true}
	case server != nil && len(server.Public) == 0 && p.Inventory.Offline && p.Gaps.Covers(inventory.SubjectServers, located):
		// The file hides the server's IPs, which is not the same as having none.
		p.assume(n, new(*server.Server))
	case server != nil:
		n.Server = server
	case !p.Gaps.Covers(inventory.SubjectServers, located):
		n.Link = Link{Problem: NoServer, missing: located, Evidence: fmt.Sprintf("its providerID %s names a server that is not among the %d listed", n.ProviderID, len(p.Inventory.Cloud.Servers))}
	case p.Inventory.Offline:
		p.assume(n, located)
	default:
		n.Link = Link{Problem: Unknown, Evidence: "its server could not be read"}
	}
}

// assume stands the Node in for its server, so that two exports are enough for a diagnosis.
func (p *Plan) assume(n *Node, s *inventory.Server) {
	for _, ip := range n.ExternalIPs {
		s.Public = append(s.Public, inventory.PublicIP{IP: ip, Fixed: p.Traits.Beside})
	}
	n.Server = &Server{Server: s, Assumed: true}
	p.servers[s.ID] = n.Server
}

func (p *Plan) indexServers() *serverIndex {
	index := &serverIndex{byIP: map[netip.Addr][]*Server{}, byName: map[string][]*Server{}}
	for i := range p.Inventory.Cloud.Servers {
		s := p.servers[p.Inventory.Cloud.Servers[i].ID]
		index.byName[s.Name] = append(index.byName[s.Name], s)
		for _, ip := range s.Private {
			index.byIP[ip] = append(index.byIP[ip], s)
		}
		// An IP that can move or be recycled identifies nothing.
		for _, public := range s.Public {
			if !public.Fixed {
				continue
			}
			ip := public.IP
			if block, err := ip.Prefix(public.Bits); err == nil && public.Bits != 0 {
				ip = block.Addr()
				if !slices.Contains(index.bits, public.Bits) {
					index.bits = append(index.bits, public.Bits)
				}
			}
			index.byIP[ip] = append(index.byIP[ip], s)
		}
	}
	return index
}

func (x *serverIndex) at(ip netip.Addr) []*Server {
	for _, bits := range x.bits {
		if block, err := ip.Prefix(bits); err == nil && ip.Is6() && x.byIP[block.Addr()] != nil {
			return x.byIP[block.Addr()]
		}
	}
	return x.byIP[ip]
}

func (p *Plan) linkByEvidence(n *Node, index *serverIndex) {
	// agreed holds the servers that every piece of evidence points to.
	var agreed, all []*Server
	var evidence []string
	weigh := func(by MatchedBy, on string, servers []*Server) {
		if len(servers) == 0 {
			return
		}
		if all == nil {
			agreed, n.Link = slices.Compact(slices.Clone(servers)), Link{By: by, On: on}
		}
		agreed = slices.DeleteFunc(agreed, func(s *Server) bool { return !slices.Contains(servers, s) })
		all = append(all, servers...)
		names := make([]string, len(servers))
		for i, s := range servers {
			names[i] = s.Label()
		}
		slices.Sort(names)
		evidence = append(evidence, fmt.Sprintf("the %s %s matches %s", by, on, text.Some(names)))
	}
	for _, ip := range n.IPs() {
		weigh(ByAddress, ip.String(), index.at(ip))
	}
	weigh(ByName, n.Name, index.byName[n.Name])

	partial := p.Gaps.Has(inventory.SubjectServers)
	switch {
	case partial && !p.Inventory.Offline, p.Advisor == nil:
		// A server that was not read might match as well.
		n.Link = Link{Problem: Unknown, Evidence: "the servers could not be read"}
	case len(agreed) == 1:
		n.Server = agreed[0]
	case len(all) > 0:
		n.Link = Link{Problem: Ambiguous, Evidence: text.Some(evidence)}
	case partial:
		n.Link = Link{}
		p.assume(n, &inventory.Server{ID: inventory.ServerID("node:" + n.Name), Zone: n.Zone()})
	case n.Unknown.IPs:
		n.Link = Link{Problem: Unknown, Evidence: "its addresses are not in the file, and no server has its name"}
	default:
		n.Link = Link{Problem: NoServer, Evidence: fmt.Sprintf("it has no providerID of this cloud, and none of the %s has the name %s or a fixed address among %v",
			text.Count(len(p.Inventory.Cloud.Servers), "server"), n.Name, n.IPs())}
	}
	if n.Server == nil {
		for _, s := range all {
			s.contested = true
		}
	}
}

func (p *Plan) linkAddresses() {
	// A server's own record is the fresher one where the two disagree.
	shownBy := map[*Address]*Server{}
	byName := map[string][]*Server{}
	for _, s := range p.servers {
		for _, ip := range s.Public {
			if a := p.Reserved(ip); a != nil && (shownBy[a] == nil || s.ID < shownBy[a].ID) {
				shownBy[a] = s
			}
		}
		if p.Inventory.Offline {
			name := s.Name
			if name == "" && s.Node != nil {
				name = s.Node.Name
			}
			byName[name] = append(byName[name], s)
		}
	}
	for _, a := range p.Addresses {
		if a.Kind != inventory.KindReserved {
			continue
		}
		shown := shownBy[a]
		switch named := byName[a.Holder.Name]; {
		case a.Holder.Server != "" && p.servers[a.Holder.Server] != nil:
			a.On = p.servers[a.Holder.Server]
		case a.Holder.Free():
			// Node status trails by minutes, so a stand-in proves nothing.
			if shown != nil && !shown.Assumed {
				a.On = shown
			}
		case a.Holder.Name != "" && len(named) == 1 && (a.Holder.Server == "" || named[0].Assumed && named[0].Node != nil && named[0].Node.Link.By == ""):
			a.On = named[0]
		case shown != nil && (a.Holder.Server == "" || shown.Node != nil && shown.Node.Link.By == ""):
			a.On = shown
		}
		if a.On != nil {
			a.On.Held = append(a.On.Held, a)
		}
	}
}
