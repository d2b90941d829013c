// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

var (
	severed  = p2p.Conditions{Loss: 1}
	delayOf2 = p2p.Rules{InputDelay: 2}
)

// duel is a table of two.
type duel struct {
	*table
	a, b *player
}

// newDuel gives the options to the guest only.
func newDuel(t *testing.T, seed uint64, host, guest p2ptest.Machine, o p2p.Options) duel {
	t.Helper()
	d := duel{table: &table{Network: p2ptest.New(seed, clean), t: t}}
	d.a = d.host(host, options, delayOf2)
	d.Run(time.Duration(seed) * 1300 * time.Microsecond) // another phase of the two ticks
	d.b = d.join(guest, o)
	d.untilPlaying(d.a, d.b)
	return d
}

func directDuel(t *testing.T, seed uint64) duel {
	t.Helper()
	d := newDuel(t, seed, p2ptest.Machine{}, p2ptest.Machine{}, options)
	d.reaches(p2p.Direct, "", time.Second)
	d.Run(3*time.Second + time.Duration(seed)*7*ms)
	return d
}

// reaches waits for both sides to report a path and a reason.
func (d duel) reaches(path p2p.Path, reason string, limit time.Duration) {
	d.t.Helper()
	for end := d.Now() + limit; ; d.Run(20 * ms) {
		x, y := d.a.Stats().Peers[0], d.b.Stats().Peers[0]
		if x.Path == path && y.Path == path && x.Reason == reason && y.Reason == reason {
			return
		}
		if d.Now() >= end {
			d.t.Fatalf("after %v the paths are %s (%s) and %s (%s), want %s (%s)", limit, x.Path, x.Reason, y.Path, y.Reason, path, reason)
		}
	}
}

// stalls returns the most frames that either side lost while f ran.
func (d duel) stalls(f func()) int {
	a, b := d.a.Stats().Stalls, d.b.Stats().Stalls
	f()
	return max(d.a.Stats().Stalls-a, d.b.Stats().Stalls-b)
}

func TestCutAndRepairedPathStallsFewFrames(t *testing.T) {
	for name, limit := range map[string]int{"both ways": 0, "one way": 4} {
		t.Run(name, func(t *testing.T) {
			worst := 0
			for seed := range uint64(60) {
				d := directDuel(t, seed)
				from, to := d.players[seed%2].Peer, d.players[1-seed%2].Peer
				worst = max(worst, d.stalls(func() {
					if d.Shape(from, to, severed); name == "both ways" {
						d.Shape(to, from, severed)
					}
					d.reaches(p2p.Relay, "direct_failed", time.Second)
					d.Run(2 * time.Second)
					d.Shape(from, to, clean)
					d.Shape(to, from, clean)
					d.reaches(p2p.Direct, "", 2*time.Second)
					d.Run(time.Second)
				}))
			}
			if t.Logf("at most %d stalled frames", worst); worst > limit {
				t.Errorf("want at most %d", limit)
			}
		})
	}
}

func TestPathThatAnswersProbesAndDropsInputsIsAbandoned(t *testing.T) {
	d := directDuel(t, 1)
	d.DropLarger(58)
	d.reaches(p2p.Relay, "direct_failed", 5*time.Second)
	d.advances(1195, 20*time.Second, d.a, d.b)
	d.reaches(p2p.Relay, "direct_failed", 0)
}

func TestEachNetworkGetsItsPathAndItsReason(t *testing.T) {
	type machine = p2ptest.Machine
	symmetric := machine{NAT: p2ptest.Symmetric}
	for name, c := range map[string]struct {
		host, guest machine
		options     p2p.Options
		path        p2p.Path
		reason      string
	}{
		"routers that track early probes": {host: machine{Tracking: true}, guest: machine{Tracking: true}, path: p2p.Direct},
		"the host's UDP is blocked":       {host: machine{NAT: p2ptest.UDPBlocked}, path: p2p.RelayTCP, reason: "udp_blocked"},
		"the guest's UDP is blocked":      {guest: machine{NAT: p2ptest.UDPBlocked}, path: p2p.RelayTCP, reason: "udp_blocked"},
		"one symmetric NAT":               {guest: symmetric, path: p2p.Direct},
		"no probing":                      {guest: symmetric, options: p2p.Options{NoProbing: true}, path: p2p.Relay, reason: "probing_off"},
		"two symmetric NATs":              {host: symmetric, guest: symmetric, options: p2p.Options{STUN: []string{"stun.test:3478"}}, path: p2p.Relay, reason: "symmetric_nats"},
		"port mapping":                    {host: symmetric, guest: symmetric, options: p2p.Options{PortMapping: true}, path: p2p.Direct},
		"IPv6":                            {host: machine{NAT: p2ptest.Symmetric, IPv6: true}, guest: machine{NAT: p2ptest.Symmetric, IPv6: true}, path: p2p.Direct},
		"relay only":                      {options: p2p.Options{RelayOnly: true}, path: p2p.Relay, reason: "relay_only"},
	} {
		t.Run(name, func(t *testing.T) {
			c.options.Game = options.Game
			d := newDuel(t, 1, c.host, c.guest, c.options)
			d.advances(890, 15*time.Second, d.a, d.b)
			d.reaches(c.path, c.reason, 0)
			there, _ := d.Sent(d.a.Peer, d.b.Peer)
			if back, _ := d.Sent(d.b.Peer, d.a.Peer); c.options.RelayOnly && there+back > 0 {
				t.Errorf("%d and %d packets went directly", there, back)
			}
		})
	}
}

func TestOneRouterThatDoesNotHairpin(t *testing.T) {
	d := duel{table: &table{Network: p2ptest.New(1, clean), t: t}}
	d.a = d.host(p2ptest.Machine{NAT: p2ptest.Symmetric}, options, delayOf2)
	d.b = d.join(p2ptest.Machine{Beside: d.a.Peer}, options)
	d.reaches(p2p.Direct, "", time.Second)
	if rtt := d.a.Stats().Peers[0].RTT; rtt > 2*ms {
		t.Errorf("a round trip of %v on a LAN", rtt)
	}
}

func TestIdleLobbyOutlastsItsMappings(t *testing.T) {
	for _, nat := range []p2ptest.NAT{p2ptest.PortRestricted, p2ptest.Symmetric, p2ptest.UDPBlocked} {
		tb := &table{Network: p2ptest.New(1, clean), t: t}
		a := tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 3})
		tb.Run(2 * time.Minute)
		b := tb.join(p2ptest.Machine{NAT: nat}, options)
		tb.Run(15 * time.Second)
		changes := len(a.saw(p2p.PathChanged))
		if tb.Run(3 * time.Minute); len(a.saw(p2p.PathChanged)) != changes {
			t.Errorf("NAT %v: the path changed: %+v", nat, a.saw(p2p.PathChanged))
		}
		tb.untilPlaying(tb.join(p2ptest.Machine{}, options), a, b)
		tb.advances(110, 2*time.Second, tb.players...)
	}
}

func TestChangeOfNetworkKeepsTheMatch(t *testing.T) {
	for name, c := range map[string]struct {
		change func(d duel)
		path   p2p.Path
		reason string
		stalls int
	}{
		"a new address":     {func(d duel) { d.b.Renumber() }, p2p.Direct, "", 10},
		"a rebound mapping": {func(d duel) { d.a.Rebind() }, p2p.Direct, "", 10},
		"onto one LAN":      {func(d duel) { d.b.MoveTo(d.a.Peer) }, p2p.Direct, "", 10},
		"UDP stops":         {func(d duel) { d.b.BlockUDP(true) }, p2p.RelayTCP, "udp_blocked", 70},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(8) {
				d := directDuel(t, seed)
				stalls := d.stalls(func() {
					c.change(d)
					d.Run(3 * time.Second)
				})
				if d.reaches(c.path, c.reason, 0); stalls > c.stalls {
					t.Errorf("seed %d: %d stalled frames, want at most %d", seed, stalls, c.stalls)
				}
				if c.path == p2p.Direct {
					d.Shape(d.a.Peer, nil, severed)
				}
				d.advances(115, 2*time.Second, d.a, d.b)
			}
		})
	}
}

func TestFasterRelayWinsWithoutAStall(t *testing.T) {
	d := directDuel(t, 1)
	if stalls := d.stalls(func() {
		d.Shape(d.a.Peer, d.b.Peer, p2p.Conditions{Delay: 80 * ms})
		d.Shape(d.b.Peer, d.a.Peer, p2p.Conditions{Delay: 80 * ms})
		d.reaches(p2p.Relay, "relay_faster", 20*time.Second)
	}); stalls > 0 {
		t.Errorf("%d stalled frames", stalls)
	}
}
