// Package watch is the controller: the passes of `reconcile`, driven by events.
package watch

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/ipctl/ipctl/internal/apply"
	"github.com/ipctl/ipctl/internal/cluster"
	"github.com/ipctl/ipctl/internal/config"
	"github.com/ipctl/ipctl/internal/finding"
	"github.com/ipctl/ipctl/internal/metrics"
	"github.com/ipctl/ipctl/internal/pass"
	"github.com/ipctl/ipctl/internal/plan"
	"github.com/ipctl/ipctl/internal/report"
)

const (
	// DefaultResync costs 120 requests an hour for 100 nodes on Hetzner, whose budget is 3,600.
	DefaultResync = 2 * time.Minute
	// tick is how often a config file and the health of the watches are looked at.
	tick = time.Second
	// handoverPause gives a standby time to take the leader's Lease.
	handoverPause = 2 * time.Second
)

// Controller keeps the pools in their wanted state while it leads.
type Controller struct {
	Cluster *cluster.Client
	// Configure gives the current config, from the one stored in the cluster or from elsewhere.
	Configure func(stored []byte, found bool) (config.Config, error)
	// NewSource connects a config to its cloud.
	NewSource func(config.Config) *pass.Source
	Veto      func(*plan.Plan) error
	Timing    apply.Timing
	// Resync is how often the cloud is listed, to find changes made by hand.
	Resync   time.Duration
	Suppress []finding.Suppression
	Log      *slog.Logger
	Metrics  *metrics.Metrics
	// MetricsFile, when set, is rewritten after each pass.
	MetricsFile string
	// Emit receives a report whenever steps were taken or the findings changed.
	Emit func(*report.Report)

	config    config.Config
	cache     *cluster.Cache
	stopCache context.CancelFunc
	wake      chan struct{}
	// trouble is why the controller cannot do its work; nil when it can.
	trouble    atomic.Pointer[error]
	said       map[string]string
	handedOver time.Time
}

// Run works until ctx ends, and then finishes or undoes the steps in flight. It
// fails only if the first config is bad; it waits out everything else.
func (c *Controller) Run(ctx context.Context) error {
	c.wake, c.said = make(chan struct{}, 1), map[string]string{}
	c.Metrics.SetLeader(false)
	if err := c.firstConfig(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	c.follow(ctx)
	defer func() { c.stopCache() }()
	for ctx.Err() == nil {
		lease := c.campaign(ctx)
		if lease == nil {
			break
		}
		c.Log.Info("leading", "context", c.Cluster.Context())
		c.Metrics.SetLeader(true)
		handover := newTerm(c, lease).run(ctx)
		lease.Release()
		c.Metrics.SetLeader(false)
		if handover {
			sleep(ctx, handoverPause)
		}
	}
	c.Log.Info("stopped; every address stays where it is")
	return nil
}

// Ready is nil when the controller can do its work, as leader or standby.
func (c *Controller) Ready() error {
	if err := c.trouble.Load(); err != nil {
		return *err
	}
	return errors.New("starting")
}

func (c *Controller) firstConfig(ctx context.Context) error {
	for failures := 1; ctx.Err() == nil; failures++ {
		stored, found, err := c.Cluster.Config(ctx)
		config, configErr := c.Configure(stored, found)
		// A config from a file or flags needs no API server.
		if err == nil || configErr == nil {
			c.config = config
			return configErr
		}
		c.setTrouble(err)
		sleep(ctx, min(pass.Backoff(failures), 10*time.Second))
	}
	return nil
}

// follow mirrors what the config depends on.
func (c *Controller) follow(ctx context.Context) {
	if c.stopCache != nil {
		c.stopCache()
	}
	ctx, c.stopCache = context.WithCancel(ctx)
	c.cache = c.Cluster.Watch(ctx, pass.Needs(c.config.Policy), func() {
		select {
		case c.wake <- struct{}{}:
		default: // one wake-up is pending, and covers this change too
		}
	})
}

// synced waits briefly for the mirror, and reports whether it can be planned from.
func (c *Controller) synced(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, tick)
	defer cancel()
	_ = c.cache.WaitSynced(ctx) // a denied watch shows as a gap
	return ctx.Err() == nil
}

// reload takes up a changed config, and reports whether there was one. A bad one changes nothing.
func (c *Controller) reload(ctx context.Context) bool {
	if !c.synced(ctx) {
		return false
	}
	next, err := c.Configure(c.cache.Config())
	c.sayOnce("config", "the new config is bad; keeping the last good one", err)
	if err != nil || reflect.DeepEqual(next, c.config) {
		return false
	}
	refollow := !reflect.DeepEqual(pass.Needs(next.Policy), pass.Needs(c.config.Policy))
	c.config = next
	c.Log.Info("reloaded the config", "source", next.Source)
	if refollow {
		c.follow(ctx)
	}
	return true
}

// campaign waits for the leader's Lease, and returns nil if ctx ends first. A
// standby keeps its mirror and config current, so that it can take over at once.
func (c *Controller) campaign(ctx context.Context) *cluster.Lock {
	won := make(chan *cluster.Lock)
	var refused atomic.Pointer[error]
	go func() {
		defer close(won)
		for failures := 1; ctx.Err() == nil; failures++ {
			lease, err := c.Cluster.Lock(ctx, cluster.LeaderLease, func(holder string) {
				refused.Store(nil)
				c.Log.Info("standing by", "leader", holder)
			})
			if err == nil {
				won <- lease
				return
			}
			refused.Store(&err)
			sleep(ctx, min(pass.Backoff(failures), 5*time.Second))
		}
	}()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case lease := <-won:
			return lease
		case <-ticker.C:
			if ctx.Err() != nil {
				continue
			}
			c.reload(ctx)
			if err := refused.Load(); err != nil && c.cache.Err() == nil {
				c.setTrouble(*err)
			} else {
				c.setTrouble(c.cache.Err())
			}
		}
	}
}

func (c *Controller) setTrouble(err error) {
	if last := c.trouble.Swap(&err); err == nil && last != nil && *last != nil {
		c.Log.Info("working again")
	}
	c.sayOnce("trouble", "cannot work; changing nothing until this passes", err)
}

// sayOnce logs an error when it differs from the last one on this topic.
func (c *Controller) sayOnce(topic, message string, err error) {
	switch {
	case err == nil:
		delete(c.said, topic)
	case c.said[topic] != err.Error():
		c.said[topic] = err.Error()
		c.Log.Error(message, "cause", err.Error())
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
