package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/provider"
)

// recover follows a failed way forward. It reports whether every node is whole again.
func (x *swap) recover(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, x.Timing.Restore)
	defer cancel()
	if x.read(ctx, true) == nil && x.to != nil && x.holds(x.to) && !x.address.Pending {
		// The address is in place and serving. Undoing that would drop connections again.
		if err := x.finish(ctx); err != nil {
			x.Err = fmt.Errorf("%s is attached, but the swap is not finished: %w", x.address.IP, err)
			return false
		}
		x.Err = nil
		return true
	}
	if err := x.undo(ctx); err != nil {
		x.Cut, x.Err = true, fmt.Errorf("%w; the rollback failed too: %w", x.Err, err)
		return false
	}
	x.RolledBack = x.Cut
	return true
}

func (x *swap) undo(ctx context.Context) error {
	return errors.Join(x.reconnect(ctx, x.to, x.displaced), x.reconnect(ctx, x.from, x.address, x.putBack))
}

// settle finishes or undoes what another run began.
func (x *swap) settle(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, x.Timing.Restore)
	defer cancel()
	x.wrote = true
	if err := x.read(ctx, true); err != nil && !errors.Is(err, ErrStale) {
		return err
	}
	if x.to == nil {
		return x.reconnect(ctx, x.from, x.putBack)
	}
	// For a node that is already cut off, going on is as quick as going back.
	err := x.reconnect(ctx, x.to, x.address, x.displaced)
	if x.address != nil && x.holds(x.to) {
		return errors.Join(err, x.finish(ctx))
	}
	return errors.Join(err, x.reconnect(ctx, x.from, x.putBack))
}

// reconnect gives a server that is owed a public IP the first of the addresses
// that it can still have, or else an ephemeral one.
func (x *swap) reconnect(ctx context.Context, s *side, addresses ...*inventory.Address) error {
	if s == nil || !s.Online {
		return nil
	}
	connected := func() bool {
		_, online := s.server.Outbound(x.family)
		return online || s.gone || s.server.Stopped
	}
	if !x.readAt.IsZero() && connected() {
		return nil
	}
	for _, a := range addresses {
		if a != nil && a.Holder.Free() && x.attach(ctx, a, nil, s) == nil {
			return nil
		}
	}
	// An ephemeral IP takes nothing from anyone, so this goes ahead without the Lease, and without a read if need be.
	for try, refusals := 0, 0; ; try++ {
		if x.readServer(ctx, s) == nil && connected() {
			return nil
		}
		x.readAt = time.Time{}
		err := x.Cloud.Apply(ctx, x.change(provider.AddEphemeral, nil, s))
		if err == nil {
			_ = x.read(ctx, true) // only so that the caller's view is current
			return nil
		}
		if provider.Definite(err) && !errors.Is(err, provider.ErrBusy) {
			refusals++
		}
		if refusals == tries/2 || errors.Is(err, provider.ErrUnsupported) || !x.pause(ctx, try) {
			if s.Optional {
				return nil
			}
			return fmt.Errorf("%s has no public IP: %w", s.Name(), err)
		}
	}
}
