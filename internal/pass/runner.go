package pass

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ipctl/ipctl/internal/apply"
	"github.com/ipctl/ipctl/internal/cluster"
	"github.com/ipctl/ipctl/internal/diagnose"
	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/plan"
	"github.com/ipctl/ipctl/internal/report"
)

// Concurrency is how many steps run at once, and as many urgent ones besides.
const Concurrency = 16

// Runner plans and runs waves of steps. Its methods belong to one goroutine; the steps run in others.
type Runner struct {
	Source *Source
	Policy inventory.Policy
	Goal   plan.Goal
	Timing apply.Timing
	// Veto, when set, may forbid acting on a plan.
	Veto func(*plan.Plan) error
	// Facts, when set, gives the cluster from a cache. Steps that failed are then tried again after a backoff.
	Facts func() inventory.Cluster
	// Tools are the old tools last seen in the cluster.
	Tools Tools
	// UrgentOnly keeps what is left of the cloud's request budget for failover.
	UrgentOnly bool

	view  cloudView
	holds holds
	// proved holds the pools whose canary swap has worked.
	proved map[string]bool

	lock *cluster.Lock
	// epoch is that of the Lease when view was last known to miss no other ipctl's writes.
	epoch    int32
	keepLock bool

	flights       map[string]inventory.Intent
	results       chan Landing
	slots, urgent chan struct{}
	toolsRead     bool
}

// Landing is a step that has ended.
type Landing struct {
	apply.Result
	id string
}

// Round is the outcome of one Launch.
type Round struct {
	Plan *plan.Plan
	// Left holds the steps that the goal calls for and that were not started.
	Left     []plan.Step
	Launched int
	// Next is when a held step or the plan's clock calls for another round; zero for never.
	Next time.Time
}

func (r *Runner) init(ctx context.Context) {
	if r.flights != nil {
		return
	}
	r.flights, r.proved, r.results = map[string]inventory.Intent{}, map[string]bool{}, make(chan Landing, 1024)
	r.slots, r.urgent = make(chan struct{}, Concurrency), make(chan struct{}, Concurrency)
	r.holds.retry, r.epoch = r.Facts != nil, -2
	if r.Source.Cluster != nil && r.lock == nil {
		if epoch, held, err := r.Source.Cluster.LockEpoch(ctx, cluster.WriteLease); err == nil && !held {
			r.epoch = epoch
		}
	}
}

// Launch plans, and starts one wave of steps under the write Lease. With nothing
// to do it takes no Lease and writes nothing.
func (r *Runner) Launch(ctx context.Context) (Round, error) {
	r.init(ctx)
	defer r.yield()
	if r.lock != nil && r.lock.Check() != nil {
		// Whoever has the Lease now settles what is in flight.
		if r.keepLock || r.Busy() {
			return Round{}, cluster.ErrLockLost
		}
		r.release()
	}
	round, wave, upkeep, err := r.decide(ctx, false)
	if err != nil || len(wave) == 0 && !upkeep {
		return round, err
	}
	if r.lock == nil && r.Source.Cluster != nil {
		alone, err := r.acquire(ctx)
		if err != nil {
			round.Left = append(wave, round.Left...)
			return round, err
		}
		if !alone {
			if round, wave, upkeep, err = r.decide(ctx, true); err != nil {
				return round, err
			}
		}
	}
	// Bookkeeping never delays a failover; the next round does it.
	if upkeep && !slices.ContainsFunc(wave, func(s plan.Step) bool { return s.Urgent }) {
		if _, err := r.Source.Cluster.UpdateLedger(ctx, func(l *inventory.Ledger) { round.Plan.Upkeep(l) }); err != nil {
			round.Left = append(wave, round.Left...)
			return round, fmt.Errorf("updating the ledger: %w", err)
		}
	}
	r.start(ctx, round.Plan, wave)
	round.Launched = len(wave)
	return round, nil
}

// acquire takes the write Lease, and reports whether nobody else has had it since our facts were read.
func (r *Runner) acquire(ctx context.Context) (alone bool, err error) {
	r.lock, err = r.Source.Cluster.Lock(ctx, cluster.WriteLease, func(holder string) {
		r.Source.Log.Info("waiting for the write Lease", "holder", holder)
	})
	if err != nil {
		return false, fmt.Errorf("taking the write Lease: %w", err)
	}
	alone, r.epoch = r.lock.Epoch() == r.epoch+1 && !r.lock.Inherited(), r.lock.Epoch()
	if !alone {
		r.Refresh()
	}
	return alone, nil
}

func (r *Runner) yield() {
	if !r.Busy() && !r.keepLock {
		r.release()
	}
}

func (r *Runner) release() {
	if r.lock != nil {
		r.lock.Release()
		r.lock = nil
	}
}

// Refresh makes the next round list the cloud again.
func (r *Runner) Refresh() {
	r.view.readAt = time.Time{}
	r.holds.forget()
}

// CloudReadAt is when the cloud was last listed.
func (r *Runner) CloudReadAt() time.Time { return r.view.readAt }

// Busy reports whether any step is running.
func (r *Runner) Busy() bool { return len(r.flights) > 0 }

func (r *Runner) observe(ctx context.Context, direct bool) *inventory.Inventory {
	inv := &inventory.Inventory{}
	switch source := r.Source; {
	case source.Cluster == nil:
	case r.Facts != nil && !direct:
		inv.Cluster = r.Tools.AddTo(r.Facts())
	case r.Facts == nil && !r.toolsRead:
		inv.Cluster, r.Tools = source.ReadCluster(ctx, Needs(r.Policy))
		r.toolsRead = true
	default:
		inv.Cluster = r.Tools.AddTo(source.Cluster.Read(ctx, Needs(r.Policy)))
	}
	if UsesCloud(r.Policy) || r.keepLock {
		r.view.load(ctx, r.Source, &inv.Cluster, r.Policy)
		inv.Cloud = WithLookAlikes(r.view.cloud, r.view.others)
	}
	if r.Source.Cluster == nil {
		inv.Cluster = ServersAsNodes(&inv.Cloud)
	}
	ledger := &inv.Cluster.Ledger
	ledger.Intents = slices.DeleteFunc(slices.Clone(ledger.Intents), func(i inventory.Intent) bool { _, ours := r.flights[i.ID]; return ours })
	for _, intent := range r.flights {
		if intent.Running {
			ledger.Intents = append(ledger.Intents, intent)
		}
	}
	inv.Time = r.Source.Now()
	return inv
}

// decide plans, and picks the steps to start now. direct bypasses the cache of the cluster.
func (r *Runner) decide(ctx context.Context, direct bool) (round Round, wave []plan.Step, upkeep bool, err error) {
	inv := r.observe(ctx, direct)
	p := r.Source.Plan(inv, r.Policy)
	steps, err := r.Goal(p)
	urgent := slices.ContainsFunc(steps, func(s plan.Step) bool { return s.Urgent })
	if !urgent && !r.UrgentOnly && Puzzled(p, err) && r.view.loadOthers(ctx, r.Source, &inv.Cluster) {
		inv.Cloud = WithLookAlikes(r.view.cloud, r.view.others)
		p = r.Source.Plan(inv, r.Policy)
		steps, err = r.Goal(p)
	}
	round = Round{Plan: p, Next: p.Next}
	if err == nil && r.Veto != nil {
		err = r.Veto(p)
	}
	if err != nil {
		return round, nil, false, err
	}

	ready := slices.DeleteFunc(slices.Clone(steps), func(s plan.Step) bool {
		until, held := r.holds.blocks(&s)
		if held && (round.Next.IsZero() || until.Before(round.Next)) {
			round.Next = until
		}
		_, running := r.flights[s.Key()]
		// Other steps wait for the wave to end, so that the Lease is yielded between waves.
		prompt := s.Urgent || s.Action == plan.Mark
		return held || running || !prompt && (r.Busy() || r.UrgentOnly)
	})
	wave = p.Wave(ready, r.proved)
	started := make(map[string]bool, len(wave))
	for i := range wave {
		started[wave[i].Key()] = true
	}
	round.Left = slices.DeleteFunc(slices.Clone(steps), func(s plan.Step) bool { return started[s.Key()] })
	if !r.Busy() && !slices.ContainsFunc(steps, func(s plan.Step) bool { return s.Cuts() }) {
		clear(r.proved)
	}
	ledger := inv.Cluster.Ledger
	return round, wave, r.Source.Cluster != nil && p.Advisor != nil && p.Upkeep(&ledger), nil
}

// Puzzled reports whether some address was not found, so that the other products are worth a look.
func Puzzled(p *plan.Plan, goalErr error) bool {
	refusal, refused := errors.AsType[*plan.Refusal](goalErr)
	return refused && refusal.Reason == plan.NotFound || slices.ContainsFunc(p.Pools, func(pool *plan.Pool) bool {
		return len(pool.Missing) > 0 || len(pool.Own) == 0
	})
}

func (r *Runner) start(ctx context.Context, p *plan.Plan, wave []plan.Step) {
	applier := &apply.Applier{
		Cloud: r.Source.cloud, Traits: p.Traits, Cluster: apply.NoCluster{}, Guard: func() error { return nil },
		Now: r.Source.Now, Timing: r.Timing,
	}
	if r.lock != nil {
		applier.Cluster, applier.Guard = r.Source.Cluster, r.lock.Check
	}
	for _, step := range wave {
		id, slots := step.Key(), r.slots
		var intent inventory.Intent
		if step.Moves() {
			if id = rand.Text(); step.Intent != nil {
				id = step.Intent.ID
			}
			intent = step.NewIntent(id, p.Inventory.Time)
			intent.Running = true
		}
		if step.Urgent || step.Action == plan.Mark {
			slots = r.urgent
		}
		r.flights[id] = intent
		run := func() {
			defer func() { <-slots }()
			if step.Action != plan.Mark {
				r.Source.Log.Info("starting", "step", step.Detail)
			}
			r.results <- Landing{guarded(ctx, applier, step, id), id}
		}
		// Taking a free slot here keeps the plan's order, most urgent first.
		select {
		case slots <- struct{}{}:
			go run()
		default:
			go func() { slots <- struct{}{}; run() }()
		}
	}
}

// guarded turns a panic into a failed step, so that the other swaps in flight still finish.
func guarded(ctx context.Context, a *apply.Applier, step plan.Step, id string) (result apply.Result) {
	defer func() {
		if cause := recover(); cause != nil {
			result = apply.Result{Step: step, Cut: step.Cuts(), Err: fmt.Errorf("internal error: %v", cause)}
		}
	}()
	return a.Run(ctx, step, id)
}

// Landings delivers each step as it ends. Pass it to Land.
func (r *Runner) Landings() <-chan Landing { return r.results }

// Land takes in a step that has ended and any others that are ready, and describes
// them. The Lease is yielded after the last of a wave.
func (r *Runner) Land(first Landing) []report.Step {
	landings := []Landing{first}
	for len(r.results) > 0 {
		landings = append(landings, <-r.results)
	}
	var seen apply.Seen
	var rows []report.Step
	for _, l := range landings {
		delete(r.flights, l.id)
		r.holds.note(&l.Result)
		seen.Addresses, seen.Servers = append(seen.Addresses, l.Seen.Addresses...), append(seen.Servers, l.Seen.Servers...)
		seen.Gone, seen.AllowLists = append(seen.Gone, l.Seen.Gone...), append(seen.AllowLists, l.Seen.AllowLists...)
		if l.Step.Cuts() && (l.Err == nil || l.Cut) {
			r.proved[l.Step.Pool] = l.Err == nil
		}
		if l.Err != nil && l.Step.Action != plan.SetReverse && (l.Step.Action != plan.Mark || errors.Is(l.Err, apply.ErrStale)) {
			// What went wrong may have changed more than the step's own reads show.
			r.Refresh()
		}
		rows = append(rows, describe(&l.Result))
	}
	r.view.learn(seen)
	r.yield()
	return rows
}

func describe(result *apply.Result) report.Step {
	row := diagnose.Steps([]plan.Step{result.Step})[0]
	if row.Status = report.Done; result.Err == nil {
		return row
	}
	switch row.Error = result.Err.Error(); {
	case result.RolledBack:
		row.Status = report.RolledBack
	case result.Harmless(), errors.Is(result.Err, context.Canceled) && !result.Cut:
		row.Status = report.Skipped
	default:
		row.Status = report.Failed
	}
	return row
}

// Drain waits for every running step.
func (r *Runner) Drain() (rows []report.Step) {
	for r.Busy() {
		rows = append(rows, r.Land(<-r.results)...)
	}
	return rows
}
