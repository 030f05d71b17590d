package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// resync retries what failed, should the kernel have nothing more to announce.
	resync = 30 * time.Second
	// settle gathers a burst of kernel events, and paces a fight with a network manager.
	settle = 100 * time.Millisecond
)

// Run keeps the latest value from wanted on the interface, until ctx ends. It
// changes nothing before the first value or on its way out, and removes only
// addresses that an agent added. It returns an error for what waiting cannot
// mend, such as a missing capability, and logs and retries the rest.
func Run(ctx context.Context, wanted <-chan []netip.Prefix, o Options) error {
	if o.Interface != "" {
		if _, err := linkIndex(o.Interface); err != nil {
			return err
		}
	}
	events, err := watchKernel()
	if err != nil {
		return fmt.Errorf("watching the network through netlink: %w", err)
	}
	defer events.close()

	k := keeper{iface: o.Interface, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler))}
	var due <-chan time.Time
	var latest []netip.Prefix
	for told, soon := false, false; ; {
		select {
		case <-ctx.Done():
		case err := <-events.failed:
			return fmt.Errorf("watching the network through netlink: %w", err)
		case <-events.changed:
			if told && !soon {
				due, soon = time.After(settle), true
			}
			continue
		case value, open := <-wanted:
			if !open {
				wanted = nil
				continue
			}
			latest, told = value, true
		case <-due:
		}
		select {
		case <-ctx.Done(): // wins over whatever else was ready
			return nil
		default:
		}
		if err := k.report(k.sync(latest)); err != nil {
			return err
		}
		due, soon = time.After(resync), false
	}
}

// report logs the problems that the last pass did not have, and returns one that is fatal.
func (k *keeper) report(problems []error) error {
	current := map[string]bool{}
	for _, problem := range problems {
		if errors.Is(problem, unix.EPERM) {
			return fmt.Errorf("%w; the agent needs the NET_ADMIN capability and the host's network", problem)
		}
		message := problem.Error()
		if !k.said[message] && !current[message] {
			k.log.Warn("cannot configure the wanted addresses yet", "error", message)
		}
		current[message] = true
	}
	k.said = current
	return nil
}
