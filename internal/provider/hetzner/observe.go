package hetzner

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync"

	"github.com/ipctl/ipctl/internal/inventory"
	"github.com/ipctl/ipctl/internal/provider"
)

// Observe reads the project's Floating IPs and servers side by side.
func (c *client) Observe(ctx context.Context, _ provider.Query) inventory.Cloud {
	var l lists
	var addressErr, serverErr error
	var reads sync.WaitGroup
	reads.Go(func() { l.floating, addressErr = list[floatingIP](ctx, c, "floating_ips") })
	reads.Go(func() { l.servers, serverErr = list[server](ctx, c, "servers") })
	reads.Wait()

	d := l.convert()
	if addressErr != nil {
		d.Gaps = append(d.Gaps, gapOf(inventory.SubjectAddresses, addressErr))
	} else {
		c.known.replace(d.Addresses)
	}
	if serverErr != nil {
		d.Gaps = append(d.Gaps, gapOf(inventory.SubjectServers, serverErr))
	}
	return inventory.Cloud{Provider: Driver{}.Name(), Project: "of " + c.source, Addresses: d.Addresses, Servers: d.Servers, Gaps: d.Gaps}
}

// LookAlikes lists Primary IPs and the IPs of Load Balancers.
func (c *client) LookAlikes(ctx context.Context, _ provider.Query) ([]inventory.Address, inventory.Gaps) {
	var l lists
	var errs [2]error
	var reads sync.WaitGroup
	reads.Go(func() { l.primaries, errs[0] = list[primaryIP](ctx, c, "primary_ips") })
	reads.Go(func() { l.balancers, errs[1] = list[loadBalancer](ctx, c, "load_balancers") })
	reads.Wait()

	d := l.convert()
	for _, err := range errs {
		if err != nil {
			return d.Addresses, append(d.Gaps, gapOf(inventory.SubjectLookAlikes, err))
		}
	}
	return d.Addresses, d.Gaps
}

// Address reads one Floating IP.
func (c *client) Address(ctx context.Context, a inventory.Address) (inventory.Address, error) {
	n, err := floatingID(a)
	if err != nil {
		return inventory.Address{}, err
	}
	var f floatingIP
	if _, err := c.get(ctx, fmt.Sprint("/floating_ips/", n), "floating_ip", &f); err != nil {
		return inventory.Address{}, fmt.Errorf("reading Floating IP %d: %w", n, err)
	}
	fresh, ok := f.convert()
	if !ok {
		return inventory.Address{}, fmt.Errorf("reading Floating IP %d: %s", n, notTheAPI)
	}
	c.known.add(fresh)
	return fresh, nil
}

// Server reads one server. A Floating IP on it that was never seen costs one more request.
func (c *client) Server(ctx context.Context, s inventory.Server) (inventory.Server, error) {
	n, err := serverID(s)
	if err != nil {
		return inventory.Server{}, err
	}
	var read server
	if _, err := c.get(ctx, fmt.Sprint("/servers/", n), "server", &read); err != nil {
		return inventory.Server{}, fmt.Errorf("reading server %d: %w", n, err)
	}
	ips := map[id]netip.Addr{}
	for _, floating := range read.Public.Floating {
		if ips[floating], err = c.ipOf(ctx, inventory.AddressID(floating)); err != nil && !errors.Is(err, provider.ErrNotFound) {
			return inventory.Server{}, err
		}
	}
	fresh, ok := read.convert(ips)
	if !ok || read.ID == "" {
		return inventory.Server{}, fmt.Errorf("reading server %d: %s", n, notTheAPI)
	}
	return fresh, nil
}

func (c *client) ipOf(ctx context.Context, id inventory.AddressID) (netip.Addr, error) {
	if ip, ok := c.known.get(id); ok {
		return ip, nil
	}
	a, err := c.Address(ctx, inventory.Address{ID: id})
	return a.IP, err
}

func floatingID(a inventory.Address) (int64, error) {
	if n, ok := number(a.ID); ok {
		return n, nil
	}
	return 0, fmt.Errorf("%w: %q is not the ID of a Floating IP", provider.ErrNotFound, a.ID)
}

func serverID(s inventory.Server) (int64, error) {
	if s.Unsupported != "" {
		return 0, fmt.Errorf("%w: server %q: %s", provider.ErrUnsupported, s.ID, s.Unsupported)
	}
	if n, ok := number(s.ID); ok {
		return n, nil
	}
	return 0, fmt.Errorf("%w: %q is not the ID of a Hetzner Cloud server", provider.ErrNotFound, s.ID)
}

// knownIPs remembers the IP of each Floating IP's ID, which never changes.
type knownIPs struct {
	mu  sync.Mutex
	ips map[inventory.AddressID]netip.Addr
}

func (k *knownIPs) replace(all []inventory.Address) {
	ips := make(map[inventory.AddressID]netip.Addr, len(all))
	for i := range all {
		ips[all[i].ID] = all[i].IP
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ips = ips
}

func (k *knownIPs) add(a inventory.Address) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ips == nil {
		k.ips = map[inventory.AddressID]netip.Addr{}
	}
	k.ips[a.ID] = a.IP
}

func (k *knownIPs) get(id inventory.AddressID) (netip.Addr, bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	ip, ok := k.ips[id]
	return ip, ok
}
