package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/ipctl/ipctl/internal/inventory"
)

// Wave picks the steps that may run at once: one for each server, and no more
// that cut a node off than each pool allows. Until a pool is in proved, one such
// swap goes alone, as a canary.
func (p *Plan) Wave(steps []Step, proved map[string]bool) []Step {
	cutting, serving := map[string]int{}, map[string]int{}
	for _, intent := range p.ledger.Intents {
		// A swap with an unclear outcome may yet cut its node off, so it keeps its place.
		if intent.Displace.IsValid() && (intent.Running || !slices.Contains(p.settled, intent.ID)) {
			cutting[intent.Pool]++
			serving[intent.Pool]++
		}
	}
	taken := map[inventory.ServerID]bool{}
	lists := map[inventory.AllowListRef]bool{}
	var wave []Step
	for _, step := range steps {
		servers := step.servers()
		if step.Awaits || len(servers) > 0 && (taken[servers[0]] || taken[servers[len(servers)-1]] && !p.Traits.Beside) || lists[step.List] {
			continue
		}
		if step.Cuts() {
			repeats := 0
			if a := p.byIP[step.Address.IP]; a != nil && a.pinned != nil && a.pinned.Server == step.To.Server {
				repeats = p.openSwaps(a)
			}
			counts := step.To.Serving || step.From.Serving
			if !proved[step.Pool] && cutting[step.Pool] > repeats || counts && serving[step.Pool]-repeats >= p.maxUnavailable(step.Pool) {
				continue
			}
			if repeats == 0 {
				cutting[step.Pool]++
				if counts {
					serving[step.Pool]++
				}
			}
		}
		for _, id := range servers {
			taken[id] = taken[id] || step.Moves()
		}
		if step.List != (inventory.AllowListRef{}) {
			lists[step.List] = true
		}
		wave = append(wave, step)
	}
	return wave
}

func (p *Plan) openSwaps(a *Address) (n int) {
	for _, intent := range p.ledger.Intents {
		if intent.Address == a.IP && intent.Displace.IsValid() {
			n++
		}
	}
	return n
}

// servers lists the step's target first, then its source.
func (s *Step) servers() []inventory.ServerID {
	var ids []inventory.ServerID
	for _, end := range []End{s.To, s.From} {
		if end.Server != nil {
			ids = append(ids, end.Server.ID)
		}
	}
	return ids
}

func (p *Plan) maxUnavailable(name string) int {
	for _, pool := range p.Pools {
		if pool.Name == name {
			n, _ := intstr.GetScaledValueFromIntOrPercent(&pool.MaxUnavailable, len(pool.Members), false) // checked on loading
			return max(n, 1)
		}
	}
	return 1
}
