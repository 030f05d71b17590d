package scaleway_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/provider"
	"github.com/ipctl/ipctl/internal/provider/providertest"
	"github.com/ipctl/ipctl/internal/provider/scaleway"
)

func decode(t *testing.T, e provider.Export) provider.Decoded {
	t.Helper()
	d, err := scaleway.Driver{}.Decode(e)
	must(t, err)
	return d
}

func subjects(gaps inventory.Gaps) (subjects []inventory.Subject) {
	for _, g := range gaps {
		subjects = append(subjects, g.Subject)
	}
	return subjects
}

func TestDecodeRealExports(t *testing.T) {
	read := func(name string) provider.Decoded {
		data, err := os.ReadFile(providertest.SharedData(t, "exports/"+name))
		must(t, err)
		d := decode(t, providertest.JSON(string(data)))
		equal(t, d.Gaps, nil)
		return d
	}
	ips, servers, old := read("scw-ip-list.json"), read("scw-server-list.json"), read("scw-server-list-2022.json")
	equal(t, []int{len(ips.Addresses), len(servers.Servers), len(old.Servers)}, []int{2, 3, 4})
	held, holder := ips.Addresses[0], servers.Servers[0]
	equal(t, held.Holder, inventory.Holder{Server: holder.ID, Name: holder.Name})
	equal(t, holder.Public, []inventory.PublicIP{{IP: held.IP, Address: held.ID}})
	equal(t, []bool{ips.Addresses[1].Holder.Free(), holder.Stopped, holder.Project == held.Project}, []bool{true, true, true})
	running := old.Servers[3]
	equal(t, []int{len(running.Public), len(running.Private)}, []int{2, 1})
	equal(t, []bool{running.Stopped, running.Public[0].Fixed, running.Public[1].Fixed}, []bool{false, false, true})
}

func TestDecodeTables(t *testing.T) {
	const project = "11111111-1111-4111-8111-111111111111"
	d := decode(t, providertest.Table("ID|ADDRESS|PREFIX|TYPE|REVERSE|PROJECT|SERVER ID|SERVER NAME|TAGS|ZONE",
		"a|203.0.113.1|-|routed_ipv4|-|"+project+"|s|node|[env=prod spare]|fr-par-2",
		"b|-|2001:db8::/64|routed_ipv6|-|1111...|||[]|fr-par-2"))
	equal(t, d, provider.Decoded{Covers: []inventory.Subject{inventory.SubjectAddresses}, Addresses: []inventory.Address{
		{
			ID: "a", IP: ip("203.0.113.1"), Kind: inventory.KindReserved, Zone: "fr-par-2", Reach: "fr-par-2", Project: project,
			Tags: map[string]string{"env": "prod", "spare": ""}, Holder: inventory.Holder{Server: "s", Name: "node"},
		},
		{ID: "b", IP: ip("2001:db8::"), Bits: 64, Kind: inventory.KindReserved, Zone: "fr-par-2", Reach: "fr-par-2"},
	}})

	narrow := decode(t, providertest.Table("ID|ADDRESS|PREFIX|TYPE", "a|203.0.113.1|-|routed_ipv4"))
	equal(t, subjects(narrow.Gaps), []inventory.Subject{inventory.SubjectTags, inventory.SubjectAddresses, inventory.SubjectAddresses})

	servers := decode(t, providertest.Table("ID|NAME|TYPE|STATE|ZONE|PUBLIC IP|PRIVATE IP", "s|node|DEV1-S|archived|fr-par-2|203.0.113.1|-"))
	equal(t, servers.Servers, []inventory.Server{{
		ID: "s", Name: "node", Zone: "fr-par-2", Reach: []string{"fr-par-2"}, Stopped: true, Public: []inventory.PublicIP{{IP: ip("203.0.113.1")}},
	}})

	for columns, want := range map[string]inventory.Kind{
		"ID|IP ADDRESS|LB ID": inventory.KindLoadBalancer, "ID|ADDRESS|GATEWAY ID": inventory.KindGateway,
		"ID|IP ADDRESS|SERVER ID|STATUS|REVERSE": inventory.KindBareMetal,
	} {
		a := decode(t, providertest.Table(columns, "a|203.0.113.1|x")).Addresses[0]
		if a.Kind != want || a.Holder.Free() || a.Holder.Server != "" {
			t.Errorf("%s: %+v", columns, a)
		}
	}
}

func TestRedactedValuesAreGaps(t *testing.T) {
	ips := decode(t, providertest.JSON(`[{"id":"a","address":"203.0.XX.XX","server":null},{"id":"b","address":"203.0.113.2","server":null}]`))
	equal(t, len(ips.Addresses), 1)
	equal(t, subjects(ips.Gaps), []inventory.Subject{inventory.SubjectAddresses})
	servers := decode(t, providertest.JSON(`[{"id":"s","commercial_type":"DEV1-S","public_ips":[{"id":"a","address":"***"}]}]`))
	equal(t, servers.Servers, []inventory.Server{{ID: "s"}})
	equal(t, subjects(servers.Gaps), []inventory.Subject{inventory.SubjectServers})
}

func TestDecodePages(t *testing.T) {
	const one = `{"id":"a","address":"203.0.113.1","server":null}`
	for data, want := range map[string]struct {
		Covers []inventory.Subject
		Page   *provider.Page
	}{
		`{"ip":` + one + `}`: {},
		`{"ips":[]}`:         {[]inventory.Subject{inventory.SubjectAddresses}, &provider.Page{}},
		`{"servers":[]}`:     {[]inventory.Subject{inventory.SubjectServers}, &provider.Page{}},
		`{"ips":[` + strings.Repeat(one+",", 49) + one + `]}`:                          {[]inventory.Subject{inventory.SubjectAddresses}, &provider.Page{More: true}},
		`{"ips":[],"total_count":0}`:                                                   {[]inventory.Subject{inventory.SubjectLookAlikes}, &provider.Page{}},
		`{"ips":[{"id":"a","ip_address":"203.0.113.1","lb_id":null}],"total_count":9}`: {[]inventory.Subject{inventory.SubjectLookAlikes}, &provider.Page{Total: 9}},
	} {
		d := decode(t, providertest.JSON(data))
		equal(t, d.Covers, want.Covers)
		equal(t, d.Page, want.Page)
	}
}

func TestDecodeRefusals(t *testing.T) {
	for _, e := range []provider.Export{
		providertest.JSON(`[]`), providertest.JSON(`null`), providertest.JSON(`{"servers":[],"meta":{}}`), providertest.JSON(`{"ip":"203.0.113.1"}`), providertest.JSON(`{"ips":["203.0.113.1"]}`),
		providertest.JSON(`{"server":{"id":1,"public_net":{}}}`), providertest.JSON(`[{"id":1,"ip":"203.0.113.1","server":null}]`),
		providertest.JSON(`[{"id":"1","address":"203.0.113.1","kind":"compute#address"}]`), providertest.Table("ID|NAME|STATUS|IPV4"),
	} {
		if _, err := (scaleway.Driver{}).Decode(e); !errors.Is(err, provider.ErrForeign) {
			t.Errorf("%s: %v", e.JSON, err)
		}
	}
	for data, says := range map[string]string{
		`[{"id":"a","address":"","server":null,"tags":"x"}]`: `"tags" cannot be a JSON string`,
		`[{"id":"a","address":"","server":null},{}]`:         "entry 2",
	} {
		_, err := scaleway.Driver{}.Decode(providertest.JSON(data))
		fails(t, err, nil, says)
	}
}

func TestTagCommandKeepsRepeatedKeys(t *testing.T) {
	a := decode(t, providertest.JSON(`{"id":"a","address":"203.0.113.1","server":null,"tags":["k=1","k=2","x=y=z"]}`)).Addresses[0]
	equal(t, a.Tags["k"], "1")
	equal(t, scaleway.Driver{}.TagCommand(&a, nil, nil), "scw instance ip update a tags.0=k=1 tags.1=k=2 tags.2=x=y=z")
}
