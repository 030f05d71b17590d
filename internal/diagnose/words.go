package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/plan"
	"github.com/ipctl/ipctl/internal/text"
)

// list names the first few items.
func list[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return text.Some(names)
}

func ipOf(a *plan.Address) string { return a.IP.String() }

// distinct lists the different values that the items have, in order.
func distinct[T any](items []T, value func(T) string) []string {
	seen := map[string]bool{"": true}
	var values []string
	for _, item := range items {
		if v := value(item); !seen[v] {
			seen[v], values = true, append(values, v)
		}
	}
	slices.Sort(values)
	return values
}

func tagList(tags map[string]string) string {
	return cmp.Or(strings.Join(text.Pairs(tags), ","), "no tags")
}

func verb(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// zoneOf is where the node is, as far as is known.
func zoneOf(n *plan.Node) string {
	if n.Server != nil && n.Server.Zone != "" {
		return n.Server.Zone
	}
	return n.Zone()
}

// placeOf is the area whose addresses fit the node.
func placeOf(n *plan.Node) string {
	if n.Server != nil && len(n.Server.Reach) > 0 {
		return n.Server.Reach[0]
	}
	return zoneOf(n)
}

// within shows a zone with the wider area that decides, where the name does not tell it.
func within(zone, reach string) string {
	if reach == "" || strings.HasPrefix(zone, reach) {
		return zone
	}
	if zone == "" {
		return reach
	}
	return zone + " (" + reach + ")"
}

// setting names the place where one of a pool's keys is edited.
func setting(pool *plan.Pool, key string) string {
	switch {
	case strings.HasPrefix(pool.Origin, "pools["):
		return pool.Origin + "." + key
	case pool.Origin != "" && (key == "addresses" || key == "tags"):
		return pool.Origin
	case pool.Origin != "":
		return key + " of pool " + pool.Name
	}
	flags := map[string]string{"nodes": "-l", "allowPrivate": "--allow-private", "allowShortage": "--allow-shortage"}
	return cmp.Or(flags[key], "--"+key)
}

// enable says how to turn on one of a pool's settings.
func enable(pool *plan.Pool, key, value string) string {
	switch name := setting(pool, key); {
	case pool.Origin != "":
		return "set " + name + " to " + value
	case value == "true":
		return "add " + name
	default:
		return "add " + name + " " + value
	}
}

func (d *doctor) kindOf(a *plan.Address) string {
	product := map[inventory.Kind]string{
		inventory.KindLoadBalancer: "a Load Balancer IP", inventory.KindGateway: "a gateway IP",
		inventory.KindBareMetal: "a bare-metal IP", inventory.KindPrimary: "a Primary IP",
		inventory.KindGlobal: "a global address", inventory.KindInternal: "an internal address",
		inventory.KindManaged: "an address managed by another service",
	}[a.Kind]
	if a.Kind == inventory.KindPrimary {
		return product + " moves only while its server is off"
	}
	return fmt.Sprintf("%s cannot go on %s", cmp.Or(product, "a "+string(a.Kind)+" address"), d.Traits.Machine)
}

// wantedTags are the tags that would put an address with these tags into the pool.
func wantedTags(pool *plan.Pool, tags map[string]string) (set map[string]string, remove []string) {
	set = map[string]string{}
	for _, term := range pool.Tags {
		switch {
		case term.Matches(tags):
		case term.Not:
			remove = append(remove, term.Key)
		case len(term.Values) == 0:
			set[term.Key] = ""
		default:
			set[term.Key] = term.Values[0]
		}
	}
	return set, remove
}

// reserve is the fix that gives a pool one more address for the node, which may be nil.
func (d *doctor) reserve(pool *plan.Pool, n *plan.Node) string {
	near := &inventory.Server{}
	if n != nil && n.Server != nil {
		near = n.Server.Server
	}
	tags, _ := wantedTags(pool, nil)
	fix := d.Advisor.ReserveCommand(near, pool.Family, tags)
	if len(pool.Addresses) > 0 {
		fix += "\nthen add it to " + setting(pool, "addresses")
	}
	return fix
}

func firstNode(pool *plan.Pool) *plan.Node {
	for _, m := range pool.Members {
		if m.Server != nil {
			return m.Node
		}
	}
	return nil
}

func command(words ...string) string { return "ipctl " + text.Command(words...) }

// reconcile is the command that acts on a pool, which may be nil. One made from flags needs them again.
func reconcile(pool *plan.Pool) string {
	if pool != nil && pool.Origin == "" {
		return "run ipctl reconcile with the same pool flags"
	}
	return command("reconcile")
}

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }
