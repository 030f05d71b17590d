package plantest

import (
	"strings"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/text"
)

// Cloud is an inventory.Advisor that is nothing but its traits.
type Cloud inventory.Traits

// Single is a cloud whose servers have one public IP, which an attach replaces.
func Single() Cloud { return Cloud{Product: "static IP", Machine: "a VM", Capacity: 1} }

// Blocking is like Single, but the old IP must come off first.
func Blocking() Cloud {
	c := Single()
	c.EphemeralBlocks = true
	return c
}

// Several is a cloud whose servers have several public IPs, of which the first carries outbound traffic.
func Several() Cloud { return Cloud{Product: "flexible IP", Machine: "an Instance", Capacity: 3} }

// Floating is a cloud whose addresses sit beside a server's own IP.
func Floating() Cloud {
	return Cloud{Product: "floating IP", Machine: "a server", Capacity: 20, Beside: true, MovesInOneCall: true}
}

// Clouds lists every kind.
func Clouds() []Cloud { return []Cloud{Single(), Blocking(), Several(), Floating()} }

// Traits implements inventory.Advisor.
func (c Cloud) Traits() inventory.Traits { return inventory.Traits(c) }

// Locate reads test://ZONE/ID. The zone "metal" holds the machines that can take no address.
func (Cloud) Locate(n *inventory.Node) (inventory.Server, bool) {
	path, ok := strings.CutPrefix(n.ProviderID, "test://")
	if !ok {
		return inventory.Server{}, false
	}
	zone, id, _ := strings.Cut(path, "/")
	if zone == "metal" {
		return inventory.Server{ID: inventory.ServerID(id), Unsupported: "it is bare metal"}, true
	}
	return inventory.Server{ID: inventory.ServerID(id), Zone: zone, Reach: []string{zone}}, true
}

// ReserveCommand implements inventory.Advisor.
func (Cloud) ReserveCommand(near *inventory.Server, family inventory.Family, tags map[string]string) string {
	return text.Command(append([]string{"cloud", "reserve", string(family), "zone=" + near.Zone}, text.Pairs(tags)...)...)
}

// TagCommand implements inventory.Advisor.
func (Cloud) TagCommand(a *inventory.Address, set map[string]string, remove []string) string {
	words := append([]string{"cloud", "tag", string(a.ID)}, text.Pairs(set)...)
	for _, key := range remove {
		words = append(words, "--remove="+key)
	}
	return text.Command(words...)
}

// ExportCommand implements inventory.Advisor.
func (Cloud) ExportCommand(subject inventory.Subject) string {
	return text.Command("cloud", "list", string(subject))
}
