package watch

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"time"

	"github.com/ipctl/ipctl/internal/cluster"
	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/pass"
	"github.com/ipctl/ipctl/internal/plan"
	"github.com/ipctl/ipctl/internal/report"
)

const (
	// Below lowBudget the cloud is listed less often; below reserveBudget only failover may spend requests.
	lowBudget     = 0.25
	reserveBudget = 0.10
	// listPause makes a burst of new nodes cost one list of the cloud, not one each.
	listPause = time.Second
	// handoverInterval keeps replicas that all sit on unserved nodes from passing the Lease round for ever.
	handoverInterval = 5 * time.Minute
)

// term is one spell as leader.
type term struct {
	*Controller
	lease     *cluster.Lock
	runner    *pass.Runner
	announcer *announcer

	// known holds a fingerprint of each node as it was when the cloud was last listed.
	known    map[uint64]bool
	seed     maphash.Seed
	listedAt time.Time
	toolsAt  time.Time
	failures int
	// news and unsettled bring the next list forward.
	news, unsettled bool

	// cidrs is open while pod CIDRs are being written.
	cidrs        chan cidrResult
	cidrFailures int
	cidrRetry    time.Time
}

type cidrResult struct {
	steps []report.Step
	err   error
}

func newTerm(c *Controller, lease *cluster.Lock) *term {
	t := &term{Controller: c, lease: lease, seed: maphash.MakeSeed(), announcer: newAnnouncer(c)}
	t.configure()
	return t
}

func (t *term) configure() {
	t.toolsAt, t.known = time.Time{}, nil
	t.runner = &pass.Runner{
		Source: t.NewSource(t.config), Policy: t.config.Policy, Goal: plan.Reconcile, Timing: t.Timing, Veto: t.Veto,
		Facts: t.facts,
	}
}

// run makes passes until ctx ends or the Lease is lost. It reports whether it ended to let another replica lead.
func (t *term) run(parent context.Context) (handover bool) {
	ctx, cancel := context.WithCancel(parent)
	defer t.finish(cancel)
	go func() {
		select {
		case <-t.lease.Lost():
			cancel()
		case <-ctx.Done():
		}
	}()
	ticker, timer := time.NewTicker(tick), time.NewTimer(0)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			if parent.Err() == nil {
				t.Log.Warn("no longer the leader: its Lease could not be renewed")
			}
			return false
		case <-t.wake:
		case <-timer.C:
		case landing := <-t.runner.Landings():
			t.announcer.took(t.runner.Land(landing))
		case result := <-t.cidrs:
			t.cidrsDone(result)
		case <-ticker.C:
			t.announcer.flush()
			// The mirror outlives this term, so it takes the parent's context.
			if t.runner.Busy() || t.cidrs != nil || !t.reload(parent) {
				continue
			}
			t.configure()
		}
		next, handover := t.pass(ctx)
		if handover {
			return true
		}
		timer.Reset(time.Until(next))
	}
}

func (t *term) finish(cancel context.CancelFunc) {
	cancel()
	if t.runner.Busy() {
		t.Log.Info("finishing the steps in flight")
	}
	t.announcer.took(t.runner.Drain())
	if t.cidrs != nil {
		t.cidrsDone(<-t.cidrs)
	}
	t.announcer.close()
}

// pass plans and starts steps, and returns when to look again at the latest.
func (t *term) pass(ctx context.Context) (next time.Time, handover bool) {
	started := time.Now()
	if !t.synced(ctx) || t.cache.Err() != nil && t.cache.Read().Gaps.Has(inventory.SubjectNodes) {
		if err := t.cache.Err(); err != nil {
			t.setTrouble(err)
			t.Metrics.Failed()
		}
		return time.Now().Add(tick), false
	}
	share, remaining := t.runner.Source.Budget()
	if remaining >= 0 {
		t.Metrics.SetBudget(remaining)
	}
	t.runner.UrgentOnly = share < reserveBudget
	if !t.listedAt.IsZero() && !started.Before(t.nextList(share)) {
		t.runner.Refresh()
	}
	if pass.UsesCloud(t.config.Policy) && time.Since(t.toolsAt) >= t.toolsInterval() {
		t.runner.Tools, t.toolsAt = t.runner.Source.ReadTools(ctx), time.Now()
	}

	round, err := t.runner.Launch(ctx)
	if ctx.Err() != nil {
		return started, false
	}
	next = time.Now().Add(t.Resync)
	sooner := func(at time.Time) {
		if !at.IsZero() && at.Before(next) {
			next = at
		}
	}
	if p := round.Plan; p != nil {
		t.noteList(p)
		if err == nil {
			err = pass.Unread(p.Inventory)
		}
		sooner(t.allocate(ctx, p))
		t.announcer.saw(p, time.Since(started), err)
	}
	t.setTrouble(err)
	if err != nil {
		sooner(time.Now().Add(min(pass.Backoff(t.failures+1), 5*time.Second)))
	}
	sooner(round.Next)
	if !t.listedAt.IsZero() {
		share, _ = t.runner.Source.Budget()
		sooner(t.nextList(share))
	}
	return next, round.Plan != nil && !t.runner.Busy() && t.shouldHandOver(round.Plan)
}

// toolsInterval is short while a rival runs, so that a cutover is noticed.
func (t *term) toolsInterval() time.Duration {
	if len(t.runner.Tools.Rivals) > 0 {
		return min(t.Resync, 5*time.Second)
	}
	return t.Resync
}

// facts reads the mirror, and has the cloud listed again if the nodes call for it.
func (t *term) facts() inventory.Cluster {
	c := t.cache.Read()
	t.news = t.known != nil && slices.ContainsFunc(c.Nodes, func(n inventory.Node) bool { return !t.known[t.fingerprint(&n)] })
	if share, _ := t.runner.Source.Budget(); t.news && !time.Now().Before(t.nextList(share)) {
		t.runner.Refresh()
	}
	return c
}

// fingerprint covers what hints that a node's server is new or has changed. A heartbeat, a label or a fault does not.
func (t *term) fingerprint(n *inventory.Node) uint64 {
	return maphash.String(t.seed, fmt.Sprint(n.UID, n.ProviderID, n.InternalIPs, n.ExternalIPs))
}

func (t *term) noteList(p *plan.Plan) {
	if at := t.runner.CloudReadAt(); at.After(t.listedAt) || t.known == nil && !at.IsZero() {
		t.listedAt, t.news, t.known = at, false, make(map[uint64]bool, len(p.Nodes))
		for _, n := range p.Nodes {
			t.known[t.fingerprint(n.Node)] = true
		}
		if t.failures++; !p.Gaps.Has(inventory.SubjectAddresses, inventory.SubjectServers, inventory.SubjectAllowLists) {
			t.failures = 0
		}
		// Servers that boot and addresses on the move change with no event to tell of it.
		t.unsettled = slices.ContainsFunc(p.Addresses, func(a *plan.Address) bool { return a.Pool != nil && a.Pending }) ||
			len(p.Inventory.Cluster.Ledger.Intents) > 0 && !t.runner.Busy() ||
			slices.ContainsFunc(p.Nodes, func(n *plan.Node) bool {
				young := p.Inventory.Time.Sub(n.Created) < 5*time.Minute
				return young && len(n.Members) > 0 && (n.Link.Problem == plan.NoServer || n.Server != nil && n.Server.Stopped)
			})
	}
}

// nextList is when the cloud is to be listed again, given the share of its request budget that is left.
func (t *term) nextList(share float64) time.Time {
	wait := t.Resync
	switch {
	case share < reserveBudget:
		wait *= 4
	case share < lowBudget && t.news:
	case share < lowBudget:
		wait *= 2
	case t.failures > 0:
		wait = min(wait, pass.Backoff(t.failures))
	case t.news:
		wait = min(wait, listPause)
	case t.unsettled:
		wait = min(wait, 15*time.Second)
	}
	return t.listedAt.Add(wait)
}

// allocate starts writing pod CIDRs if the mirror shows a need, and returns when to retry after a failure.
func (t *term) allocate(ctx context.Context, p *plan.Plan) time.Time {
	policy := t.config.Policy.PodCIDRs
	if !policy.Enabled || t.cidrs != nil {
		return time.Time{}
	}
	if time.Now().Before(t.cidrRetry) {
		return t.cidrRetry
	}
	if needed := pass.PlanPodCIDRs(p.Inventory, policy); len(needed.Grants)+len(needed.Finalizers) > 0 {
		results, source := make(chan cidrResult, 1), t.runner.Source
		t.cidrs = results
		go func() {
			steps, err := pass.AllocatePodCIDRs(ctx, source, policy)
			results <- cidrResult{steps, err}
		}()
	}
	return time.Time{}
}

func (t *term) cidrsDone(result cidrResult) {
	t.cidrs = nil
	t.announcer.took(result.steps)
	if !errors.Is(result.err, context.Canceled) {
		t.sayOnce("pod CIDRs", "cannot allocate pod CIDRs", result.err)
	}
	// A run with no steps means that the mirror and a direct read disagree; do not spin on it.
	if t.cidrFailures++; result.err == nil && len(result.steps) > 0 && !slices.ContainsFunc(result.steps, func(s report.Step) bool { return s.Status == report.Failed }) {
		t.cidrFailures = 0
		return
	}
	t.cidrRetry = time.Now().Add(min(pass.Backoff(t.cidrFailures), 30*time.Second))
}

// shouldHandOver reports whether a step is blocked only because this replica runs on the node concerned.
func (t *term) shouldHandOver(p *plan.Plan) bool {
	self := p.Node(p.Inventory.Cluster.Self.Node)
	if self == nil || time.Since(t.handedOver) < handoverInterval {
		return false
	}
	inv := *p.Inventory
	inv.Cluster.Self.Node = ""
	blocked := slices.ContainsFunc(self.Members, func(m *plan.Member) bool { return m.Refused == plan.RunsIpctl }) ||
		slices.ContainsFunc(self.Held(), func(a *plan.Address) bool { return a.Stuck == plan.RunsIpctl })
	if !blocked || !slices.ContainsFunc(t.runner.Source.Plan(&inv, p.Policy).Steps, func(s plan.Step) bool {
		return s.Moves() && (s.To.Name() == self.Name || s.From.Name() == self.Name)
	}) {
		return false
	}
	t.handedOver = time.Now()
	t.Log.Info("handing over to another replica, which can swap this node's IP without cutting itself off", "node", self.Name)
	return true
}
