package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ipctl/ipctl/internal/finding"
	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/plan"
	"github.com/ipctl/ipctl/internal/text"
)

func (d *doctor) checkPool(pool *plan.Pool) {
	if len(pool.Members) == 0 && !pool.Unsure && !d.Gaps.Has(inventory.SubjectNodes) {
		d.selectsNoNode(pool)
	}
	if len(pool.Own) == 0 && len(pool.Addresses) == 0 {
		if !pool.Unsure && !d.Gaps.Has(inventory.SubjectAddresses) {
			d.empty(pool)
		}
		return
	}
	if d.Traits.Beside && slices.ContainsFunc(pool.Own, func(a *plan.Address) bool { return a.Node() != nil || a.Goes != nil }) {
		d.add(finding.Finding{
			Code: finding.EgressUnchanged, Severity: finding.Info, Pool: pool.Name,
			Message: fmt.Sprintf("pool %s receives traffic only: attaching a %s does not change the source address of a node's outbound traffic", pool.Name, d.Traits.Product),
			Fix:     "run ipctl agent to put it on the node's interface; for outbound traffic, add a route or SNAT rule there",
		})
	}
	if pool.Mode != inventory.PerNode {
		return
	}
	waiting := map[string][]*plan.Member{}
	for _, m := range pool.Members {
		if m.Waiting() {
			waiting[placeOf(m.Node)] = append(waiting[placeOf(m.Node)], m)
		}
	}
	for _, place := range slices.Sorted(maps.Keys(waiting)) {
		d.exhausted(pool, place, waiting[place])
	}
	spare := slices.ContainsFunc(pool.Own, func(a *plan.Address) bool { return a.Goes == nil && d.Unavailable(a) == "" })
	if !spare && len(waiting) == 0 && len(pool.Members) > 0 && len(pool.Own) > 0 && !pool.AllowShortage && !unsure(pool) {
		d.add(finding.Finding{
			Code: finding.PoolNoSpare, Pool: pool.Name, Fix: d.reserve(pool, firstNode(pool)),
			Message: fmt.Sprintf("pool %s has no spare address, so a surge upgrade's new node would have to wait", pool.Name),
		})
	}
}

func (d *doctor) selectsNoNode(pool *plan.Pool) {
	f := finding.Finding{Code: finding.PoolSelectsNoNode, Pool: pool.Name, Fix: "correct " + setting(pool, "nodes") + "; see: kubectl get nodes --show-labels"}
	labels := make([]map[string]string, len(d.Nodes))
	for i, n := range d.Nodes {
		if labels[i] = n.Labels; pool.Nodes.Matches(n.Labels) {
			f.Message = fmt.Sprintf("every node that pool %s selects belongs to an earlier per-node pool, such as %s", pool.Name, n.PerNodePool(pool.Family).Pool.Name)
			d.add(f)
			return
		}
	}
	f.Message = fmt.Sprintf("pool %s selects %s, and none of the %s matches", pool.Name, pool.Nodes, text.Count(len(d.Nodes), "node"))
	var terms []string
	for _, r := range pool.Nodes.Requirements() {
		terms = append(terms, r.Key()+"="+strings.Join(r.ValuesUnsorted(), ","))
	}
	if near := nearest(terms, labels); near != "" {
		f.Message += "; the nearest labels are " + near
	}
	d.add(f)
}

func (d *doctor) empty(pool *plan.Pool) {
	f := finding.Finding{
		Code: finding.PoolEmpty, Pool: pool.Name, Fix: d.reserve(pool, firstNode(pool)),
		Message: fmt.Sprintf("pool %s is empty: no %s %s has the tags %s", pool.Name, pool.Family, d.Traits.Product, pool.Tags),
	}
	var tags []map[string]string
	for _, a := range d.Addresses {
		if tags = append(tags, a.Tags); slices.Contains(a.Also, pool) {
			f.Message = fmt.Sprintf("pool %s is empty: every address with the tags %s belongs to an earlier pool", pool.Name, pool.Tags)
			d.add(f)
			return
		}
	}
	var terms []string
	for _, term := range pool.Tags {
		terms = append(terms, term.Key+"="+strings.Join(term.Values, ","))
	}
	if near := nearest(terms, tags); near != "" {
		f.Message += "; the nearest tags are " + near
	}
	d.add(f)
}

func (d *doctor) exhausted(pool *plan.Pool, place string, waiting []*plan.Member) {
	n := waiting[0].Node
	need := len(waiting)
	for _, a := range pool.Own {
		// These have findings of their own, and will come free without a purchase.
		reason := d.Unavailable(a)
		if a.Free() && (reason == plan.Busy || reason == plan.HeldBack) && plan.Distance(n.Server.Server, a.Address) == "" || a.Free() && a.Reach == "" {
			need--
		}
	}
	if need <= 0 {
		return
	}
	f := finding.Finding{
		Code: finding.PoolExhausted, Pool: pool.Name, Fix: d.reserve(pool, n),
		Message: fmt.Sprintf("%s needs %d more %s in %s; waiting: %s", pool.Name, need, verb(need, "address", "addresses"), place,
			list(waiting, func(m *plan.Member) string { return m.Name })),
	}
	if spare := d.looseFor(pool, n); len(spare) > 0 {
		f.Message += fmt.Sprintf("; %s %s free there, but not in the pool", list(spare, ipOf), verb(len(spare), "is", "are"))
		if len(pool.Tags) == 0 {
			f.Fix = fmt.Sprintf("add %s to %s, or reserve more:\n%s", list(spare[:min(need, len(spare))], ipOf), setting(pool, "addresses"), f.Fix)
		}
	}
	if pool.AllowShortage {
		f.Severity, f.Message = finding.Info, f.Message+"; allowShortage permits that"
	}
	d.add(f)
}
