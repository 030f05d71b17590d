package commands

import (
	"testing"

	"github.com/ipctl/ipctl/internal/e2e/harness"
)

func TestReconcileReleaseAssign(t *testing.T) {
	suite.EachCloud(t, func(t *testing.T, s *harness.Site) {
		one := s.AddNode("one", "role=egress")
		s.AddNode("two", "role=egress")
		a, b := s.Reserve("203.0.113.1"), s.Reserve("203.0.113.2")
		s.Configure("pools: [{name: egress, nodes: role=egress, addresses: [203.0.113.1, 203.0.113.2]}]")

		t.Log(s.Expect(0, "reconcile"))
		if s.Sim.Holder(a) != "one" || s.Sim.Holder(b) != "two" || s.Node("one").Labels["address.ipctl.io/203-0-113-1"] != "true" {
			t.Fatalf("holders %q and %q, labels %v", s.Sim.Holder(a), s.Sim.Holder(b), s.Node("one").Labels)
		}
		s.CloudWrites()
		if r := s.Report(0, "reconcile"); len(r.Steps) > 0 || s.CloudWrites() > 0 {
			t.Fatalf("a second run did something: %+v", r.Steps)
		}

		t.Log(s.Expect(0, "release", "--node", "one"))
		s.Expect(0, "reconcile")
		if s.Sim.Holder(a) != "" || !s.Sim.Online(one) {
			t.Fatalf("after the release the holder is %q, and online is %t", s.Sim.Holder(a), s.Sim.Online(one))
		}
		t.Log(s.Expect(0, "assign", "--node", "one"))
		if labels := s.Node("one").Labels; s.Sim.Holder(a) != "one" || labels["ipctl.io/exclude"] != "" || labels["pool.ipctl.io/egress"] != "true" {
			t.Fatalf("after the assign the holder is %q, and the labels are %v", s.Sim.Holder(a), labels)
		}
	})
}
