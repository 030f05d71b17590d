// Package plan decides who gets which address. It is pure: no network, clock or
// logger, so equal input gives an equal plan. Every pairing that it refuses has
// a typed Reason, which is what diagnose prints.
package plan

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/ipctl/ipctl/internal/inventory"
)

// Input is all that a plan depends on. The planner changes none of it.
type Input struct {
	Inventory *inventory.Inventory
	Policy    inventory.Policy
	// Advisor is nil when no cloud is known.
	Advisor inventory.Advisor
}

// Plan is an inventory joined up, with what to do about it.
type Plan struct {
	Input
	Traits    inventory.Traits
	Gaps      inventory.Gaps
	Nodes     []*Node
	Addresses []*Address
	Pools     []*Pool
	// Steps are what can be decided from this inventory, most urgent first.
	// Their effects may call for more; see Preview.
	Steps []Step
	// Next is when time alone could change the plan; zero for never.
	Next time.Time

	ledger  *inventory.Ledger
	servers map[inventory.ServerID]*Server
	byIP    map[netip.Addr]*Address
	byID    map[inventory.AddressID]*Address
	blocks  []*Address

	someNodeUnplaced   bool
	lacking            map[string]time.Time
	labelled           map[netip.Addr][]*Node
	settled            []string // IDs of the intents that need no more watching
	adopted, forgotten []inventory.OwnedRule
}

// Node is a node with its server and pools.
type Node struct {
	*inventory.Node
	// Server is nil when Link says why.
	Server  *Server
	Link    Link
	Members []*Member
	// Failure is the latest failed change on this node, if any.
	Failure *inventory.Failure
}

// Held lists the reserved addresses on the node.
func (n *Node) Held() []*Address {
	if n.Server == nil {
		return nil
	}
	return n.Server.Held
}

// In returns the node's membership of a pool, or nil.
func (n *Node) In(pool *Pool) *Member {
	for _, m := range n.Members {
		if m.Pool == pool {
			return m
		}
	}
	return nil
}

// Server is a server with its node and addresses.
type Server struct {
	*inventory.Server
	// Node is nil for a server outside the cluster.
	Node *Node
	Held []*Address
	// Assumed marks a stand-in made from the Node, for want of a server list.
	Assumed bool

	contested bool // may be the server of a node that could not be matched
	busy      bool // a change is running on it or must be settled first
	gaining   []*Address
}

// Address is an address with its pool and holder.
type Address struct {
	*inventory.Address
	Pool *Pool
	// Also lists the later pools that match it too.
	Also []*Pool
	// On is the server that holds it, where that server is known.
	On     *Server
	Parked bool
	// Failure is the latest failed change of this address, if any.
	Failure *inventory.Failure
	// Leaves says why it should leave its holder; empty if it should stay.
	Leaves string
	// Stuck says why it cannot go anywhere although it is free or Leaves.
	Stuck Reason
	// Goes is where the plan puts it.
	Goes *Node

	busy   bool
	pinned *Server // an earlier write may still land it here
}

// Node is the node that holds the address, or nil.
func (a *Address) Node() *Node {
	if a.On == nil {
		return nil
	}
	return a.On.Node
}

// Free reports whether nothing holds the address.
func (a *Address) Free() bool { return a.On == nil && a.Holder.Free() }

// HolderName is the holder's name in the cloud, or empty.
func (a *Address) HolderName() string {
	if a.On != nil && a.On.Name != "" {
		return a.On.Name
	}
	return cmp.Or(a.Holder.Name, string(a.Holder.Server))
}

// For plans one pass.
func For(in Input) *Plan {
	p := &Plan{Input: in, Gaps: in.Inventory.Gaps(), ledger: &in.Inventory.Cluster.Ledger}
	if in.Advisor != nil {
		p.Traits = in.Advisor.Traits()
	}
	p.index()
	p.linkNodes()
	p.linkAddresses()
	p.fillPools()
	p.recall()

	settles := p.settleSteps()
	// Per-node pools choose first: on some clouds the first address to arrive carries the outbound traffic.
	var perNode, failover []Step
	for _, pool := range p.Pools {
		if pool.Mode == inventory.PerNode {
			perNode = append(perNode, p.planPerNode(pool)...)
		}
	}
	for _, pool := range p.Pools {
		if pool.Mode == inventory.Failover {
			failover = append(failover, p.planFailover(pool)...)
		}
	}
	moves := slices.Concat(settles, failover, perNode)
	p.Steps = slices.Concat(p.allowSteps(moves), moves, p.markSteps(nil), p.disallowSteps(moves), p.reverseSteps())
	return p
}

func (p *Plan) index() {
	inv := p.Inventory
	nodes := make([]Node, len(inv.Cluster.Nodes))
	for i := range nodes {
		nodes[i].Node = &inv.Cluster.Nodes[i]
		p.Nodes = append(p.Nodes, &nodes[i])
	}
	slices.SortFunc(p.Nodes, func(a, b *Node) int { return cmp.Compare(a.Name, b.Name) })

	p.servers = make(map[inventory.ServerID]*Server, len(inv.Cloud.Servers))
	for i := range inv.Cloud.Servers {
		p.servers[inv.Cloud.Servers[i].ID] = &Server{Server: &inv.Cloud.Servers[i]}
	}

	addresses := make([]Address, len(inv.Cloud.Addresses))
	for i := range addresses {
		addresses[i].Address = &inv.Cloud.Addresses[i]
		p.Addresses = append(p.Addresses, &addresses[i])
	}
	slices.SortFunc(p.Addresses, func(a, b *Address) int { return cmp.Or(a.IP.Compare(b.IP), cmp.Compare(a.ID, b.ID)) })
	p.byIP = make(map[netip.Addr]*Address, len(addresses))
	p.byID = make(map[inventory.AddressID]*Address, len(addresses))
	for _, a := range p.Addresses {
		p.byID[a.ID] = a
		if p.byIP[a.IP] == nil || a.Kind == inventory.KindReserved {
			p.byIP[a.IP] = a
		}
		if a.Bits != 0 && !slices.ContainsFunc(p.blocks, func(b *Address) bool { return b.Bits == a.Bits }) {
			p.blocks = append(p.blocks, a) // one of each size is enough to mask by
		}
	}
}

// Node finds a node by name, or returns nil.
func (p *Plan) Node(name string) *Node {
	i, ok := slices.BinarySearchFunc(p.Nodes, name, func(n *Node, name string) int { return cmp.Compare(n.Name, name) })
	if !ok {
		return nil
	}
	return p.Nodes[i]
}

// AddressAt finds the address that is ip or contains it, or returns nil.
func (p *Plan) AddressAt(ip netip.Addr) *Address {
	if a := p.byIP[ip]; a != nil {
		return a
	}
	for _, size := range p.blocks {
		if block, err := ip.Prefix(size.Bits); err == nil {
			if a := p.byIP[block.Addr()]; a != nil && a.Contains(ip) {
				return a
			}
		}
	}
	return nil
}

// Reserved is the reserved address behind a server's public IP, or nil.
func (p *Plan) Reserved(ip inventory.PublicIP) *Address {
	a := p.byID[ip.Address]
	if a == nil || ip.Address == "" {
		a = p.AddressAt(ip.IP)
	}
	if a == nil || a.Kind != inventory.KindReserved {
		return nil
	}
	return a
}

// Find resolves what a user calls an address: an IP, a block, a name or an ID.
func (p *Plan) Find(ref string) []*Address { return p.finder()(ref) }

func (p *Plan) finder() func(ref string) []*Address {
	var named map[string][]*Address
	return func(ref string) []*Address {
		if ip, ok := ParseIP(ref); ok {
			if a := p.AddressAt(ip); a != nil {
				return []*Address{a}
			}
			return nil
		}
		if named == nil {
			named = map[string][]*Address{}
			for _, a := range p.Addresses {
				for _, name := range slices.Compact([]string{a.Name, string(a.ID), lastSegment(string(a.ID))}) {
					if !slices.Contains(named[name], a) {
						named[name] = append(named[name], a)
					}
				}
			}
		}
		return named[ref]
	}
}

// ParseIP reads an IP, with or without a prefix length.
func ParseIP(ref string) (netip.Addr, bool) {
	if block, err := netip.ParsePrefix(ref); err == nil {
		return block.Addr(), true
	}
	ip, err := netip.ParseAddr(ref)
	return ip.Unmap(), err == nil
}

func lastSegment(id string) string {
	for i := len(id) - 1; i >= 0; i-- {
		if id[i] == '/' {
			return id[i+1:]
		}
	}
	return id
}

// reached reports whether t has come, and otherwise asks for another pass then.
func (p *Plan) reached(t time.Time) bool {
	if !t.After(p.Inventory.Time) {
		return true
	}
	if p.Next.IsZero() || t.Before(p.Next) {
		p.Next = t
	}
	return false
}
