package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/plan"
	"github.com/ipctl/ipctl/internal/text"
)

// maxTypoWork bounds the comparisons spent on hints, for a long list held against the wrong account.
const maxTypoWork = 200_000

// typo names the address that a missing entry is most likely a slip of, as a clause; or is empty.
func (d *doctor) typo(entry string) string {
	if d.typoWork += len(d.Addresses); d.typoWork > maxTypoWork {
		return ""
	}
	_, isIP := plan.ParseIP(entry)
	for _, a := range d.Addresses {
		switch {
		case a.Pool != nil || a.Kind != inventory.KindReserved || !a.Free():
		case isIP && slip(entry, ipOf(a)):
			return fmt.Sprintf("; %s is free in %s, a typo?", a.IP, a.Zone)
		case !isIP && a.Name != "" && text.Distance(entry, a.Name) <= 2:
			return fmt.Sprintf("; %s (%s) is free in %s, a typo?", a.Name, a.IP, a.Zone)
		}
	}
	return ""
}

// slip reports whether one wrong, missing or extra character, or two swapped ones, turn a into b.
func slip(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] && a[i] == b[i+1] && a[i+1] == b[i] {
			return a[:i] == b[:i] && a[i+2:] == b[i+2:]
		}
	}
	return text.Distance(a, b) == 1
}

// closeness scores how much of a pool's selector an address has; 0 is nothing.
func closeness(pool *plan.Pool, a *plan.Address) int {
	score := 0
	for _, term := range pool.Tags {
		if term.Not {
			continue
		}
		best := 0
		for key, value := range a.Tags {
			sameKey := key == term.Key || len(key) > 3 && text.Distance(key, term.Key) <= 1 || strings.EqualFold(key, term.Key)
			sameValue := value != "" && slices.Contains(term.Values, value)
			switch {
			case sameKey && (sameValue || len(term.Values) == 0):
				best = max(best, 3)
			case sameKey:
				best = max(best, 2)
			case sameValue && (strings.Contains(term.Key, key) || strings.Contains(key, term.Key) || text.Distance(key, term.Key) <= 2):
				best = max(best, 1)
			}
		}
		score += best
	}
	return score
}

// findNearMisses pairs each free address with the needy pool whose selector it comes closest to.
func (d *doctor) findNearMisses() {
	d.misses = map[*plan.Address]*plan.Pool{}
	for _, pool := range d.Pools {
		if len(pool.Tags) == 0 || len(pool.Addresses) > 0 || d.Gaps.Has(inventory.SubjectTags) {
			continue
		}
		needy := oneOfEachPlace(pool, func(m *plan.Member) bool {
			return m.Waiting() || len(pool.Own) == 0 && m.Server != nil
		})
		for _, a := range d.loose {
			reaches := slices.ContainsFunc(needy, func(m *plan.Member) bool {
				distance := plan.Distance(m.Server.Server, a.Address)
				return distance == "" || distance == plan.Unknown
			})
			if !reaches || a.Family() != pool.Family {
				continue
			}
			if score := closeness(pool, a); score > 0 && (d.misses[a] == nil || score > closeness(d.misses[a], a)) {
				d.misses[a] = pool
			}
		}
	}
}

// oneOfEachPlace picks, among the members that keep accepts, one for each set of addresses that can reach them.
func oneOfEachPlace(pool *plan.Pool, keep func(*plan.Member) bool) []*plan.Member {
	seen := map[string]bool{}
	var picked []*plan.Member
	for _, m := range pool.Members {
		if !keep(m) {
			continue
		}
		if key := strings.Join(m.Server.Reach, " ") + " " + m.Server.Project; !seen[key] {
			seen[key], picked = true, append(picked, m)
		}
	}
	return picked
}

// nearest lists the key=value pairs that are closest to a selector's terms.
func nearest(terms []string, sets []map[string]string) string {
	distance := map[string]int{}
	for _, set := range sets {
		for key, value := range set {
			pair := strings.TrimSuffix(key+"="+value, "=")
			if _, seen := distance[pair]; seen || len(distance) > 5000 {
				continue
			}
			distance[pair] = 1 << 30
			for _, term := range terms {
				termKey, termValue, _ := strings.Cut(term, "=")
				keyDistance := text.Distance(key, termKey)
				if keyDistance <= max(2, len(termKey)/3) || value != "" && value == termValue {
					distance[pair] = min(distance[pair], 2*keyDistance+text.Distance(value, termValue))
				}
			}
		}
	}
	maps.DeleteFunc(distance, func(_ string, d int) bool { return d == 1<<30 })
	pairs := slices.SortedFunc(maps.Keys(distance), func(a, b string) int { return cmp.Or(distance[a]-distance[b], cmp.Compare(a, b)) })
	return strings.Join(pairs[:min(len(pairs), 3)], ", ")
}
