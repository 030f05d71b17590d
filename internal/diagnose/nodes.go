package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/ipctl/ipctl/internal/finding"
	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/plan"
	"github.com/ipctl/ipctl/internal/text"
)

// youngNode is how long a new node may wait for its address before that is an error.
const youngNode = 5 * time.Minute

func (d *doctor) checkNode(n *plan.Node) {
	var reported []finding.Code
	for _, m := range n.Members {
		f := finding.Finding{Node: n.Name, Pool: m.Pool.Name}
		switch {
		case m.Gets != nil && m.Pool.Mode == inventory.PerNode:
			f.Code, f.Address, f.Fix = finding.NodeUnassigned, ipOf(m.Gets), reconcile(m.Pool)
			f.Message = fmt.Sprintf("%s has no address of pool %s; %s fits", n.Name, m.Pool.Name, m.Gets.IP)
			if d.Inventory.Time.Sub(n.Created) < youngNode {
				f.Severity = finding.Warning
			}
		case len(m.Holds) > 0 || !d.refusalFinding(m, &f) || slices.Contains(reported, f.Code):
			continue
		}
		reported = append(reported, f.Code)
		d.add(f)
	}
	// With no pool to select it, a node that was asked about still deserves an answer.
	if len(n.Members) == 0 && (n.Name == d.Options.Node || len(d.Pools) == 0 && len(d.Inventory.Cloud.Servers) > 0) {
		f := finding.Finding{Node: n.Name, Severity: finding.Warning}
		if d.refusalFinding(&plan.Member{Node: n, Pool: &plan.Pool{Pool: &inventory.Pool{}}, Refused: n.Link.Problem}, &f) {
			d.add(f)
		}
	}
}

// refusalFinding fills in why a member is left alone, and reports whether that is worth a finding.
func (d *doctor) refusalFinding(m *plan.Member, f *finding.Finding) bool {
	pool := m.Pool
	switch m.Refused {
	case plan.NoServer:
		f.Code, f.Fix = finding.NodeNoServer, "check that the credentials are for its project; if its server is gone: "+text.Command("kubectl", "delete", "node", m.Name)
	case plan.Ambiguous:
		f.Code, f.Fix = finding.NodeAmbiguousServer, "give the node a providerID, or its server the node's name; delete any stale Node"
	case plan.Unsupported:
		f.Code, f.Fix = finding.NodeUnsupported, "leave it out of "+setting(pool, "nodes")
	case plan.Private:
		f.Code, f.Fix = finding.NodePrivate, "if it should have one, "+enable(pool, "allowPrivate", "true")+", or run: "+command("assign", "--node", m.Name)
	case plan.Excluded:
		f.Code, f.Fix = finding.NodeExcluded, command("assign", "--node", m.Name)
	case plan.NotReady:
		f.Code, f.Fix = finding.NodeNotReady, text.Command("kubectl", "describe", "node", m.Name)
	case plan.Cordoned:
		f.Code, f.Fix = finding.NodeNotReady, text.Command("kubectl", "uncordon", m.Name)
		if pool.Mode == inventory.Failover {
			return false
		}
	case plan.OtherAddress:
		f.Code, f.Fix = finding.NodeHasOtherAddress, "leave the node out of "+setting(pool, "nodes")
		switch other := d.RoomOn(m.Server, pool.Pool).Other; {
		case other == nil:
		case other.Pool == nil && pool.Replace != inventory.ReplaceAny:
			f.Fix = fmt.Sprintf("%s (replace: any), which detaches %s and keeps it reserved; or add it to the pool", enable(pool, "replace", "any"), other.IP)
		case other.Pool == pool:
			return false
		default:
			f.Fix = command("release", "--ip", ipOf(other))
		}
	case plan.RunsIpctl:
		f.Code, f.Fix = finding.NodeRunsIpctl, "from another machine, run: "+command("assign", "--node", m.Name)
		f.Message = m.Name + " runs this ipctl, which would lose the cloud's API half way through the swap"
		return true
	case plan.ServesAPI:
		f.Code, f.Fix = finding.APIBehindPoolAddress, "point the kubeconfig at another address of the API server"
		f.Message = "ipctl reaches the API server through the IP of " + m.Name + ", so it will not swap that IP"
		return true
	default:
		return false
	}
	f.Message = m.Name + " " + d.whyRefused(m.Refused, m.Node, pool, pool.Family)
	return true
}

// checkSteps reports the drift behind the steps that move no address.
func (d *doctor) checkSteps() {
	for i := range d.Plan.Steps {
		switch s := &d.Plan.Steps[i]; s.Action {
		case plan.Mark:
			d.staleMarks(s)
		case plan.Allow, plan.Disallow:
			f := finding.Finding{Code: finding.AllowListDrift, Message: fmt.Sprintf("%s is out of date: reconcile would %s", s.List, s.Detail), Fix: reconcile(nil)}
			if s.Action == plan.Disallow {
				f.Severity = finding.Warning
			}
			d.add(f)
		case plan.SetReverse:
			d.add(finding.Finding{
				Code: finding.ReverseDNSDrift, Address: s.Address.IP.String(), Pool: s.Pool, Fix: reconcile(nil),
				Message: fmt.Sprintf("the reverse DNS of %s is %q, and should be %s", s.Address.IP, s.Address.Reverse, s.Reverse),
			})
		}
	}
}

func (d *doctor) staleMarks(s *plan.Step) {
	mark := s.Mark
	f := finding.Finding{Code: finding.NodeLabelStale, Node: mark.Node, Fix: reconcile(nil)}
	if len(d.Pools) > 0 {
		f.Fix = reconcile(d.Pools[0])
	}
	switch {
	case len(mark.RemoveLabels) > 0:
		f.Message = fmt.Sprintf("%s has labels that the cloud does not bear out: %s", mark.Node, text.Some(mark.RemoveLabels))
		if len(s.Lost) > 0 {
			f.Address = s.Lost[0].IP.String()
		}
	case len(mark.RemoveTaints) > 0:
		f.Message = fmt.Sprintf("%s still has the taint %s, which keeps pods off it", mark.Node, text.Some(mark.RemoveTaints))
	case len(mark.SetLabels) > 0:
		f.Severity = finding.Info
		f.Message = fmt.Sprintf("%s holds %s, and is not labelled so yet", mark.Node, list(d.Plan.Node(mark.Node).Held(), ipOf))
	default:
		return
	}
	d.add(f)
}
