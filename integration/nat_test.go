//go:build linux && !race

package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/integration/internal/lab"
)

var kinds = []lab.NAT{public, lab.FullCone, lab.AddressRestricted, lab.PortRestricted, lab.Symmetric, lab.UDPBlocked}

// TestLabGrid plays each of the 21 pairs of kinds. With -v it prints the grid
// of docs/connecting.md.
func TestLabGrid(t *testing.T) {
	t.Parallel()
	cells := make([][]string, len(kinds))
	t.Cleanup(func() { t.Log(gridTable(cells)) })
	for row, hostNAT := range kinds {
		cells[row] = make([]string, len(kinds))
		for column := row; column < len(kinds); column++ {
			t.Run(fmt.Sprint(hostNAT, "+", kinds[column]), func(t *testing.T) {
				cells[row][column] = playPair(newWorld(t, lab.IPv4), hostNAT, kinds[column])
			})
		}
	}
}

// playPair holds a pair to the best path that it can have, and names that.
func playPair(w *world, hostNAT, guestNAT lab.NAT) string {
	there := w.behind(guestNAT)
	w.host(w.behind(hostNAT))
	began := time.Now()
	guest := w.join(there)
	switch {
	case guestNAT == lab.UDPBlocked:
		w.reports(guest, "relay-tcp", "udp_blocked")
		w.play()
	case hostNAT == lab.Symmetric:
		w.playRelayed("symmetric_nats")
	default:
		w.awaitDirect()
		took := time.Since(began)
		w.playDirect()
		return fmt.Sprintf("direct, %.1f s", took.Seconds())
	}
	return w.path(guest).Path
}

func gridTable(cells [][]string) string {
	var table strings.Builder
	table.WriteString("\n| Host \\ guest |")
	for _, kind := range kinds {
		fmt.Fprintf(&table, " %s |", kind)
	}
	table.WriteString("\n|---|" + strings.Repeat("---|", len(kinds)))
	for row, kind := range kinds {
		fmt.Fprintf(&table, "\n| %s | %s |", kind, strings.Join(cells[row], " | "))
	}
	return table.String()
}

func TestLabDirectPaths(t *testing.T) {
	t.Parallel()
	type network func(*world) (host, guest *lab.Host)
	routers := func(a, b lab.Config) network {
		return func(w *world) (_, _ *lab.Host) { return w.Router(a).Host(), w.Router(b).Host() }
	}
	home, symmetric, tracking := lab.Config{}, lab.Config{NAT: lab.Symmetric}, lab.Config{TracksUnsolicited: true}
	for name, build := range map[string]network{
		"symmetric host":       routers(symmetric, home),
		"host's router tracks": routers(tracking, home),
		"both routers track":   routers(tracking, tracking),
		"double NAT": func(w *world) (_, _ *lab.Host) {
			return w.Router(home).Router(home).Host(), w.Router(home).Router(home).Host()
		},
		"double NAT that tracks": func(w *world) (_, _ *lab.Host) {
			return w.Router(tracking).Router(tracking).Host(), w.Router(tracking).Host()
		},
		"symmetric carrier NAT": func(w *world) (_, _ *lab.Host) {
			return w.Router(home).Host(), w.Router(symmetric).Router(home).Host()
		},
		"one router, no hairpin": func(w *world) (_, _ *lab.Host) {
			router := w.Router(symmetric)
			return router.Host(), router.Host()
		},
		"one router that blocks UDP": func(w *world) (_, _ *lab.Host) {
			router := w.Router(lab.Config{NAT: lab.UDPBlocked})
			return router.Host(), router.Host()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lab.IPv4)
			host, guest := build(w)
			w.host(host)
			w.join(guest)
			w.playDirect()
		})
	}
}

func TestLabIPv6(t *testing.T) {
	t.Parallel()
	both := lab.Config{NAT: lab.Symmetric, Family: lab.DualStack}
	for name, c := range map[string]struct {
		node   lab.Family
		router lab.Config
	}{
		"alone":                              {lab.IPv6, lab.Config{Family: lab.IPv6}},
		"beside symmetric IPv4":              {lab.DualStack, both},
		"beside symmetric IPv4, not at node": {lab.IPv4, both},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.node)
			w.host(w.Router(c.router).Host())
			w.join(w.Router(c.router).Host())
			w.playDirect()
		})
	}
	t.Run("against IPv4 alone", func(t *testing.T) {
		w := newWorld(t, lab.DualStack)
		w.host(w.behind(lab.PortRestricted))
		w.address = nodeAt(w.node.Addr6)
		w.join(w.Router(lab.Config{Family: lab.IPv6}).Host())
		w.playRelayed("no_answer")
	})
}

func TestLabNarrowPathsWithoutICMP(t *testing.T) {
	t.Parallel()
	for name, router := range map[string]lab.Config{
		"IPv4":          {},
		"IPv6":          {Family: lab.IPv6},
		"relay":         {NAT: lab.Symmetric},
		"TCP over IPv4": {NAT: lab.UDPBlocked},
		"TCP over IPv6": {NAT: lab.UDPBlocked, Family: lab.IPv6},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, router.Family)
			here, there := w.Router(router).Host(), w.Router(router).Host()
			here.Narrow(1280)
			there.Narrow(1280)
			w.host(here)
			guest := w.join(there)
			if router.NAT == "" {
				w.playDirect()
			} else {
				w.play()
			}
			w.leave(guest)
		})
	}
}

func TestLabLobbyOutlastsItsMappings(t *testing.T) {
	t.Parallel()
	for _, nat := range []lab.NAT{lab.PortRestricted, lab.Symmetric} {
		t.Run(string(nat), func(t *testing.T) {
			const lifetime = 3 * time.Second
			w := newWorld(t, lab.IPv4)
			w.host(w.Router(lab.Config{NAT: nat, Lifetime: lifetime}).Host())
			there := w.Router(lab.Config{Lifetime: lifetime}).Host()
			w.idle(3 * lifetime)
			w.join(there)
			w.playDirect()
		})
	}
}

func TestLabHostServesALANByInvitation(t *testing.T) {
	t.Parallel()
	for name, family := range map[string]lab.Family{"IPv4": lab.IPv4, "IPv6": lab.IPv6} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := &world{Lab: lab.New(t), t: t}
			router := w.Router(lab.Config{Family: family})
			w.host(router.Host())
			guest := w.join(router.Host())
			w.awaitDirect()
			w.play()
			w.leave(guest)
		})
	}
}

// A NAT drops an answer that comes from another address than the one asked.
func TestLabNodeWithTwoAddresses(t *testing.T) {
	w := newWorld(t, lab.IPv4)
	w.host(w.behind(lab.Symmetric))
	w.address = nodeAt(w.node.AddAddress())
	w.join(w.behind(lab.Symmetric))
	w.play()
	for _, p := range w.players {
		w.until("the relay over UDP", func() bool { return w.path(p).Path == "relay" })
	}
}
