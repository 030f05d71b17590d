package watch

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/ipctl/ipctl/internal/diagnose"
	"github.com/ipctl/ipctl/internal/finding"
	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/plan"
	"github.com/ipctl/ipctl/internal/report"
)

const (
	// eventQueue bounds the Events that wait to be written. More are dropped: they repeat the log.
	eventQueue   = 1000
	eventTimeout = 5 * time.Second
)

// announcer tells of steps and findings, each once: in the log, as Events, in the metrics and as reports.
type announcer struct {
	*Controller
	// plan is the latest, which is reported on the next tick so that no failover waits for a report.
	plan    *plan.Plan
	elapsed time.Duration
	failed  bool
	fresh   bool
	steps   []report.Step

	reported bool
	findings map[finding.Finding]bool
	waiting  map[string]bool
	// skipped holds the errors already logged of steps that keep being put off.
	skipped map[string]string

	events  chan event
	written chan struct{}
}

type event struct {
	node            inventory.Node
	warning         bool
	reason, message string
}

func newAnnouncer(c *Controller) *announcer {
	a := &announcer{Controller: c, events: make(chan event, eventQueue), written: make(chan struct{}), skipped: map[string]string{}}
	go func() {
		defer close(a.written)
		for e := range a.events {
			ctx, cancel := context.WithTimeout(context.Background(), eventTimeout)
			if err := c.Cluster.Event(ctx, e.node, e.warning, e.reason, e.message); err != nil {
				c.Log.Debug("cannot record an Event", "cause", err.Error())
			}
			cancel()
		}
	}()
	return a
}

func (a *announcer) close() {
	a.flush()
	close(a.events)
	select {
	case <-a.written:
	case <-time.After(tick):
	}
}

func (a *announcer) event(node string, warning bool, reason, message string) {
	if a.plan == nil || a.plan.Node(node) == nil {
		return
	}
	select {
	case a.events <- event{*a.plan.Node(node).Node, warning, reason, message}:
	default:
	}
}

func (a *announcer) saw(p *plan.Plan, elapsed time.Duration, err error) {
	a.plan, a.elapsed, a.failed, a.fresh = p, elapsed, err != nil, true
}

func (a *announcer) took(steps []report.Step) {
	a.steps = append(a.steps, steps...)
	for _, s := range steps {
		attrs := []any{"action", s.Action, "node", s.Node, "step", s.Detail}
		switch {
		case s.Status == report.Done:
			delete(a.skipped, s.Detail)
			a.Log.Info("done", attrs...)
			if s.Action != string(plan.Mark) {
				a.event(s.Node, false, camel(s.Action), s.Detail)
				a.event(s.From, false, camel(s.Action), s.Detail)
			}
		case a.skipped[s.Detail] == s.Error:
		case s.Status == report.Skipped:
			a.Log.Info("put off", append(attrs, "cause", s.Error)...)
		default:
			a.Log.Error(string(s.Status), append(attrs, "cause", s.Error)...)
			a.event(s.Node, true, camel(s.Action)+"Failed", s.Detail+": "+s.Error)
		}
		if s.Error != "" {
			if len(a.skipped) > eventQueue {
				clear(a.skipped)
			}
			a.skipped[s.Detail] = s.Error
		}
	}
}

// flush reports on the latest plan, if there is a new one.
func (a *announcer) flush() {
	if a.plan == nil || !a.fresh && len(a.steps) == 0 {
		return
	}
	r := diagnose.Report(a.plan, diagnose.Options{Suppress: a.Suppress})
	r.Steps, a.steps, a.fresh = a.steps, nil, false
	for _, s := range r.Steps {
		a.failed = a.failed || s.Status == report.Failed || s.Status == report.RolledBack
	}
	r.Complete = r.Complete && !a.failed
	a.Metrics.Observe(r, a.elapsed)
	if a.MetricsFile != "" {
		a.sayOnce("metrics file", "cannot write the metrics file", a.Metrics.WriteFile(a.MetricsFile))
	}
	if changed := a.tellFindings(r); changed || len(r.Steps) > 0 || !a.reported {
		a.reported = true
		a.Emit(r)
	}
	a.tellWaiting()
}

func (a *announcer) tellFindings(r *report.Report) (changed bool) {
	levels := map[finding.Severity]slog.Level{finding.Error: slog.LevelError, finding.Warning: slog.LevelWarn}
	current := make(map[finding.Finding]bool, len(r.Findings))
	for _, f := range r.Findings {
		if current[f] = true; a.findings[f] {
			continue
		}
		changed = true
		a.Log.Log(context.Background(), levels[f.Severity], f.Message, "code", f.Code, "fix", f.Fix)
		a.event(f.Node, f.Severity != finding.Info, camel(string(f.Code)), f.Message)
	}
	changed = changed || len(current) != len(a.findings)
	a.findings = current
	return changed
}

// tellWaiting says on each node that waits for an address why none fits.
func (a *announcer) tellWaiting() {
	current := map[string]bool{}
	for _, pool := range a.plan.Pools {
		tallies := map[string]string{}
		for _, m := range pool.Members {
			if !m.Waiting() {
				continue
			}
			key, place := m.UID+pool.Name, fmt.Sprint(m.Server.Reach, m.Server.Project)
			if current[key] = true; a.waiting[key] {
				continue
			}
			if tallies[place] == "" {
				tallies[place] = diagnose.Tally(a.plan, m)
			}
			a.event(m.Name, !pool.AllowShortage, "WaitingForAddress", "no address of pool "+pool.Name+" is free for this node. "+tallies[place])
		}
	}
	a.waiting = current
}

// camel turns "node-private" into "NodePrivate", as Event reasons are spelt.
func camel(code string) string {
	words := strings.Split(code, "-")
	for i, w := range words {
		if words[i] = strings.ToUpper(w); w != "cidr" && w != "dns" && w != "api" {
			words[i] = words[i][:1] + w[1:]
		}
	}
	return strings.Join(words, "")
}
