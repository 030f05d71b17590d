package plan

import (
	"iter"
	"slices"
	"strings"
)

// A demand is the nodes that the same addresses can reach; a supply is the
// addresses that reach the same nodes. Matching these few classes, and not
// thousands of pairs, keeps planning linear.
type demand struct {
	members []*Member
	given   []*Address
}

type supply struct {
	fits []*demand
	// full is set once no rearrangement can place another of its addresses.
	full bool
}

type matcher struct{ supplyOf map[*Address]*supply }

// match pairs as many members with addresses as any assignment could. Both lists
// are best first: an earlier address is left out only if using it serves no one more.
func match(members []*Member, addresses []*Address) iter.Seq2[*Member, *Address] {
	demands := groupDemands(members)
	m := matcher{supplyOf: make(map[*Address]*supply, len(addresses))}
	supplies := map[[2]string]*supply{}
	for _, a := range addresses {
		key := [2]string{a.Reach, a.Project}
		s := supplies[key]
		if s == nil {
			s = &supply{}
			for _, d := range demands {
				if Distance(d.members[0].Server.Server, a.Address) == "" {
					s.fits = append(s.fits, d)
				}
			}
			supplies[key] = s
		}
		m.supplyOf[a] = s
		s.full = s.full || !m.seat(a, map[*supply]bool{})
	}
	return func(yield func(*Member, *Address) bool) {
		for _, d := range demands {
			for i, a := range d.pair() {
				if !yield(d.members[i], a) {
					return
				}
			}
		}
	}
}

func groupDemands(members []*Member) []*demand {
	var demands []*demand
	byKey := map[[2]string]*demand{}
	for _, m := range members {
		key := [2]string{strings.Join(m.Server.Reach, "\x00"), m.Server.Project}
		if byKey[key] == nil {
			byKey[key] = &demand{}
			demands = append(demands, byKey[key])
		}
		byKey[key].members = append(byKey[key].members, m)
	}
	return demands
}

// seat finds a a place, shifting addresses that have other options: an augmenting path.
func (m matcher) seat(a *Address, visited map[*supply]bool) bool {
	s := m.supplyOf[a]
	if visited[s] || s.full {
		return false
	}
	visited[s] = true
	for _, d := range s.fits {
		if len(d.given) < len(d.members) {
			d.given = append(d.given, a)
			return true
		}
	}
	for _, d := range s.fits {
		for i, seated := range d.given {
			if m.seat(seated, visited) {
				d.given[i] = a
				return true
			}
		}
	}
	return false
}

// pair lists the address of each of the first members. Routing is best where an
// address is at home, so those pairs are made first.
func (d *demand) pair() []*Address {
	byZone := map[string][]*Address{}
	for _, a := range d.given {
		byZone[a.Zone] = append(byZone[a.Zone], a)
	}
	paired := make([]*Address, len(d.given))
	used := make(map[*Address]bool, len(d.given))
	for i := range paired {
		zone := d.members[i].Server.Zone
		if home := byZone[zone]; len(home) > 0 {
			paired[i], byZone[zone], used[home[0]] = home[0], home[1:], true
		}
	}
	rest := slices.DeleteFunc(d.given, func(a *Address) bool { return used[a] })
	for i := range paired {
		if paired[i] == nil {
			paired[i], rest = rest[0], rest[1:]
		}
	}
	return paired
}
