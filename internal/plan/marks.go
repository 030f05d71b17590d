package plan

import (
	"maps"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/text"
)

// marker works out the labels of every node.
type marker struct {
	*Plan
	// named is an address that the user moved by hand, whose label follows it although it may be in no pool.
	named *Address
	// byLabel finds an address by its name label; nil where two share a name.
	byLabel map[string]*Address
}

// markSteps makes labels and taints follow the cloud. A node with labels to lose
// gets no new ones in the same plan, and an address's labels are withheld while
// another node carries them, so they always leave before they arrive.
func (p *Plan) markSteps(named *Address) []Step {
	if p.Gaps.Has(inventory.SubjectNodes) || len(p.Pools) == 0 && named == nil {
		return nil
	}
	m := marker{Plan: p, named: named, byLabel: map[string]*Address{}}
	for _, a := range p.Addresses {
		if a.Name != "" && a.Kind == inventory.KindReserved {
			key := inventory.LabelNamePrefix + a.Name
			if _, taken := m.byLabel[key]; taken {
				m.byLabel[key] = nil
			} else {
				m.byLabel[key] = a
			}
		}
	}
	var removals, additions []Step
	for _, n := range p.Nodes {
		if n.Unknown.Labels || n.Server != nil && n.Server.busy {
			continue
		}
		switch step, ok := m.step(n); {
		case !ok:
		case len(step.Mark.RemoveLabels) > 0:
			removals = append(removals, step)
		default:
			additions = append(additions, step)
		}
	}
	return append(removals, additions...)
}

// sure reports whether all is known of what the node holds.
func (p *Plan) sure(n *Node) bool {
	if n.Server == nil {
		return n.Link.missing != nil && !p.Gaps.Has(inventory.SubjectAddresses)
	}
	return n.Link.By != "" && !p.Gaps.Covers(inventory.SubjectAddresses, n.Server.Server) && !p.Gaps.Has(inventory.SubjectTags)
}

// subject is the address that a label speaks of, or nil.
func (m *marker) subject(key string) *Address {
	if ip, ok := inventory.LabelledAddress(key); ok {
		return m.byIP[ip]
	}
	return m.byLabel[key]
}

// labelsOf lists the labels that the pool's addresses give the node.
func (m *marker) labelsOf(n *Node, pool *Pool) map[string]string {
	var labels map[string]string
	for _, a := range n.Held() {
		key := inventory.AddressLabel(a.IP)
		_, has := n.Labels[key]
		elsewhere := slices.ContainsFunc(m.labelled[a.IP], func(o *Node) bool { return o != n })
		if a.Pool != pool || !has && (a.Pending || elsewhere) {
			continue
		}
		labels = merged(labels, map[string]string{inventory.LabelPoolPrefix + pool.Name: "true", key: "true"})
		if name := inventory.LabelNamePrefix + a.Name; m.byLabel[name] == a && len(validation.IsQualifiedName(name)) == 0 {
			labels[name] = "true"
		}
		for _, legacy := range pool.LegacyLabels {
			if _, set := labels[string(legacy)]; set {
				continue
			}
			labels[string(legacy)] = "true"
			if legacy == inventory.LegacyKubeIP {
				labels[string(legacy)] = inventory.Dashed(a.IP)
			}
		}
	}
	return labels
}

func recorded(n *Node, pool *Pool) []string {
	return strings.FieldsFunc(n.Annotations[inventory.AnnotationMarksPrefix+pool.Name], func(r rune) bool { return r == ',' })
}

func (m *marker) step(n *Node) (Step, bool) {
	step := Step{Action: Mark, To: End{Node: n.Node, Server: n.Link.missing}, Mark: &inventory.Mark{Node: n.Name, UID: n.UID}}
	if n.Server != nil {
		step.To.Server = n.Server.Server
	}
	mark := step.Mark
	wanted := map[string]string{}
	byPool := make([]map[string]string, len(m.Pools))
	for i, pool := range m.Pools {
		byPool[i] = m.labelsOf(n, pool)
		maps.Copy(wanted, byPool[i])
	}
	if mark.RemoveLabels = m.staleLabels(n, wanted); len(mark.RemoveLabels) == 0 {
		for key, value := range wanted {
			if n.Labels[key] != value {
				mark.SetLabels = merged(mark.SetLabels, map[string]string{key: value})
			}
		}
	}
	for _, key := range mark.RemoveLabels {
		if ip, ok := inventory.LabelledAddress(key); ok {
			lost := &inventory.Address{IP: ip}
			if a := m.byIP[ip]; a != nil {
				lost = a.Address
			}
			step.Lost = append(step.Lost, lost)
		}
	}
	willHave := func(key string) bool {
		_, has := n.Labels[key]
		return mark.SetLabels[key] != "" || has && !slices.Contains(mark.RemoveLabels, key)
	}
	for i, pool := range m.Pools {
		keys := slices.DeleteFunc(slices.AppendSeq(recorded(n, pool), maps.Keys(byPool[i])), func(key string) bool { return !willHave(key) })
		annotate(mark, n, inventory.AnnotationMarksPrefix+pool.Name, keys)
	}
	if m.Traits.Beside {
		annotate(mark, n, inventory.AnnotationConfigure, m.toConfigure(n, willHave))
	}
	m.taints(n, &step)
	// An export may leave annotations out, and they alone are no news to anyone.
	if mark.Empty() || m.Inventory.Offline && describe(mark) == "" {
		return step, false
	}
	if step.Detail = describe(mark); step.Detail == "" {
		step.Detail = "update ipctl's annotations"
	}
	return step, true
}

// staleLabels lists the labels that this run owns and that are no longer true.
func (m *marker) staleLabels(n *Node, wanted map[string]string) []string {
	var stale []string
	sure := m.sure(n)
	for key := range n.Labels {
		if _, ok := wanted[key]; ok {
			continue
		}
		a := m.subject(key)
		owned := a != nil && (a.Pool != nil || a == m.named) || slices.ContainsFunc(m.Pools, func(pool *Pool) bool {
			name, ok := strings.CutPrefix(key, inventory.LabelPoolPrefix)
			return ok && name == pool.Name || strings.Contains(n.Annotations[inventory.AnnotationMarksPrefix+pool.Name], key) && slices.Contains(recorded(n, pool), key)
		})
		switch {
		case !owned:
		case a == nil:
			if sure {
				stale = append(stale, key)
			}
		case a.Node() != n && (sure || a.Node() != nil):
			// An address that left its pool but not its node keeps its own labels.
			stale = append(stale, key)
		}
	}
	slices.Sort(stale)
	return stale
}

// toConfigure lists the addresses for the agent: those whose label the node will carry.
func (m *marker) toConfigure(n *Node, willHave func(string) bool) []string {
	var blocks []string
	for block := range strings.SplitSeq(n.Annotations[inventory.AnnotationConfigure], ",") {
		if prefix, err := netip.ParsePrefix(block); err == nil && willHave(inventory.AddressLabel(prefix.Addr())) {
			blocks = append(blocks, block)
		}
	}
	for _, a := range n.Held() {
		if willHave(inventory.AddressLabel(a.IP)) {
			blocks = append(blocks, a.Prefix().String())
		}
	}
	return blocks
}

func annotate(mark *inventory.Mark, n *Node, key string, values []string) {
	slices.Sort(values)
	switch value := strings.Join(slices.Compact(values), ","); value {
	case n.Annotations[key]:
	case "":
		mark.RemoveAnnotations = append(mark.RemoveAnnotations, key)
	default:
		mark.SetAnnotations = merged(mark.SetAnnotations, map[string]string{key: value})
	}
}

func describe(mark *inventory.Mark) string {
	var parts []string
	add := func(verb string, items []string) {
		if len(items) > 0 {
			parts = append(parts, verb+" "+strings.Join(items, ", "))
		}
	}
	add("unlabel", mark.RemoveLabels)
	add("label", text.Pairs(mark.SetLabels))
	add("taint", mark.AddTaints)
	add("untaint", mark.RemoveTaints)
	return strings.Join(parts, "; ")
}
