package native

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/driver"
)

// stunLookup is how long a player waits for servers that the match can do without.
const stunLookup = time.Second

func parseListen(s string) (netip.AddrPort, error) {
	if s == "" {
		return netip.AddrPort{}, nil
	}
	host, portText, splitErr := net.SplitHostPort(s)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if host == "localhost" {
		host = "127.0.0.1"
	}
	ip, ipErr := netip.ParseAddr(host)
	if splitErr != nil || portErr != nil || ipErr != nil && host != "" {
		return netip.AddrPort{}, fmt.Errorf("%w listen address %q: write IP:PORT or :PORT", lockstep.ErrInvalid, s)
	}
	return netip.AddrPortFrom(ip.Unmap(), uint16(port)), nil
}

func anywhere(a netip.AddrPort) bool { return !a.Addr().IsValid() || a.Addr().IsUnspecified() }

func parseNodes(s string) ([]signalling.Address, error) {
	nodes, err := signalling.ParseAddresses(s)
	if err != nil {
		return nil, fmt.Errorf("%w rendezvous address: %w", lockstep.ErrInvalid, err)
	}
	return nodes, nil
}

// stunServers checks the list, and returns those that may be asked.
func stunServers(c driver.Config) (servers []signalling.Address, err error) {
	if len(c.STUN) > signalling.MaxSTUN {
		return nil, fmt.Errorf("%w options: there are %d STUN servers; name at most %d", lockstep.ErrInvalid, len(c.STUN), signalling.MaxSTUN)
	}
	for _, text := range c.STUN {
		server, err := signalling.ParseSTUN(text)
		if err != nil {
			return nil, fmt.Errorf("%w options: %w", lockstep.ErrInvalid, err)
		}
		if !c.RelayOnly {
			servers = append(servers, server)
		}
	}
	return servers, nil
}

// resolveFirst returns the node whose name is the first to be looked up, and its addresses.
func resolveFirst(ctx context.Context, nodes []signalling.Address) (first signalling.Address, addrs []netip.AddrPort, err error) {
	ctx, found := context.WithCancel(ctx)
	defer found()
	var lookups guard.Group
	var once sync.Once
	errs := make([]error, len(nodes))
	for i, node := range nodes {
		lookups.Go(func() {
			var resolved []netip.AddrPort
			resolved, errs[i] = socket.Resolve(ctx, node.Host, node.Port)
			if errs[i] == nil {
				once.Do(func() { first, addrs = node, resolved })
				found()
			}
		})
	}
	lookups.Wait()
	if addrs == nil {
		return first, nil, errors.Join(errs...)
	}
	return first, addrs, nil
}

// resolveSTUN gives one address for each server that has one.
func resolveSTUN(ctx context.Context, servers []signalling.Address, logger *slog.Logger) []netip.AddrPort {
	ctx, cancel := context.WithTimeout(ctx, stunLookup)
	defer cancel()
	found := make([]netip.AddrPort, len(servers))
	var lookups guard.Group
	for i, server := range servers {
		lookups.Go(func() {
			if addrs, err := socket.Resolve(ctx, server.Host, server.Port); err == nil {
				found[i] = addrs[0]
			} else {
				logger.Warn("going on without a STUN server", "error", err)
			}
		})
	}
	lookups.Wait()
	return slices.DeleteFunc(found, func(a netip.AddrPort) bool { return !a.IsValid() })
}

// reachable keeps the addresses of the families that a socket at listen has, if there are any.
func reachable(addrs []netip.AddrPort, listen netip.AddrPort) []netip.AddrPort {
	same := slices.DeleteFunc(slices.Clone(addrs), func(a netip.AddrPort) bool { return a.Addr().Is4() != listen.Addr().Is4() })
	if anywhere(listen) || len(same) == 0 {
		return addrs
	}
	return same
}

// plain gives the addresses that DNS64 has made up as the IPv4 ones from which the socket hears them.
func (e *endpoint) plain(addrs []netip.AddrPort) []netip.AddrPort {
	return socket.Translate(addrs, e.socket.NAT64().To4)
}

// Resolve implements driver.Resolver.
func (e *endpoint) Resolve(node signalling.Address, done func(time.Duration, []netip.AddrPort, error)) {
	if e.Life.Err() != nil {
		return
	}
	e.Tasks.Go(func() {
		ctx, cancel := context.WithTimeout(e.Life, driver.SilenceLimit)
		defer cancel()
		addrs, err := socket.Resolve(ctx, node.Host, node.Port)
		if e.Life.Err() == nil {
			e.Locked(func(now time.Duration) { done(now, e.plain(reachable(addrs, e.socket.LocalAddr())), err) })
		}
	})
}

// SameNode reports whether two addresses evidently name one node. It may ask DNS about our name, and with
// lookUp about theirs too.
func SameNode(ctx context.Context, ours, theirs signalling.Address, lookUp bool) bool {
	if same, sure := ours.SameNode(theirs); sure {
		return same
	}
	if _, err := netip.ParseAddr(theirs.Host); err != nil && !lookUp {
		return false
	}
	ourIPs, _ := socket.LookUp(ctx, ours.Host) // a name without addresses is like no other
	theirIPs, _ := socket.LookUp(ctx, theirs.Host)
	return slices.ContainsFunc(ourIPs, func(ip netip.Addr) bool {
		return slices.ContainsFunc(theirIPs, func(same netip.Addr) bool { return same.Unmap() == ip.Unmap() })
	})
}
