package agent

import (
	"errors"
	"slices"
	"syscall"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// kernelEvents tells that links, addresses or default routes have changed.
type kernelEvents struct {
	socket  *nl.NetlinkSocket
	changed chan struct{}
	failed  chan error
}

func watchKernel() (*kernelEvents, error) {
	socket, err := nl.Subscribe(unix.NETLINK_ROUTE, unix.RTNLGRP_LINK,
		unix.RTNLGRP_IPV4_IFADDR, unix.RTNLGRP_IPV6_IFADDR, unix.RTNLGRP_IPV4_ROUTE, unix.RTNLGRP_IPV6_ROUTE)
	if err != nil {
		return nil, err
	}
	e := &kernelEvents{socket: socket, changed: make(chan struct{}, 1), failed: make(chan error, 1)}
	go e.receive()
	return e, nil
}

func (e *kernelEvents) receive() {
	for {
		messages, _, err := e.socket.Receive()
		overflowed := errors.Is(err, unix.ENOBUFS) // events were lost, so something changed
		if err != nil && !overflowed {
			e.failed <- err
			return
		}
		if overflowed || slices.ContainsFunc(messages, matters) {
			select {
			case e.changed <- struct{}{}:
			default:
			}
		}
	}
}

// matters leaves out the routes to pods and other nodes, which change all day.
func matters(m syscall.NetlinkMessage) bool {
	route := m.Header.Type == unix.RTM_NEWROUTE || m.Header.Type == unix.RTM_DELROUTE
	return !route || len(m.Data) < unix.SizeofRtMsg || nl.DeserializeRtMsg(m.Data).Dst_len == 0
}

func (e *kernelEvents) close() { e.socket.Close() }
