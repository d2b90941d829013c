//go:build linux && !race

package integration

import (
	"flag"
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/integration/internal/lab"
)

// The lab's tests are left out under the race detector, which would not watch
// the programs that they run.

const nodePort = 7654

func init() {
	prepareLab = func() {
		lab.Privilege()
		// These tests mostly wait, so more than one a core may run. A flag still wins.
		testing.Init()
		_ = flag.Set("test.parallel", "8")
	}
}

// world is a lab with a node, in which players meet and play.
type world struct {
	*lab.Lab
	t       *testing.T
	node    *lab.Host
	process *exec.Cmd // of the node
	address string    // of the node, as new players are told it
	code    string
	players []*player // those in the room
}

type player struct {
	*sidecar
	on *lab.Host
}

// newWorld makes the test parallel. Its node runs with no settings.
func newWorld(t *testing.T, family lab.Family) *world {
	t.Helper()
	t.Parallel()
	return newSerialWorld(t, family)
}

func newSerialWorld(t *testing.T, family lab.Family) *world {
	t.Helper()
	w := &world{Lab: lab.New(t), t: t}
	w.node = w.Host(family)
	_, w.process = startNodeOn(t, w.node)
	w.address = nodeAt(w.node.Addr4)
	if family == lab.IPv6 {
		w.address = nodeAt(w.node.Addr6)
	}
	return w
}

func nodeAt(addr netip.Addr) string { return netip.AddrPortFrom(addr, nodePort).String() }

// public stands beside the kinds of NAT, for a host that has none.
const public lab.NAT = "public"

// behind adds a site with one host.
func (w *world) behind(nat lab.NAT) *lab.Host {
	w.t.Helper()
	if nat == public {
		return w.Host(lab.IPv4)
	}
	return w.Router(lab.Config{NAT: nat}).Host()
}

func (w *world) start(on *lab.Host, flags ...string) *player {
	w.t.Helper()
	if w.address != "" {
		flags = append([]string{"--rendezvous", w.address}, flags...)
	}
	return &player{startSidecarOn(w.t, on, flags...), on}
}

// startExample starts a game that listens on every address.
func startExample(t *testing.T, m machine, command []string, args ...string) *example {
	t.Helper()
	e := newExample(t, command, args...)
	e.Args = e.Args[:len(command)+len(args)]
	return e.startOn(m)
}

// host opens a room of two seats. Its timeout outlasts every wait, so that a
// player leaves only by saying so.
func (w *world) host(on *lab.Host, flags ...string) *player {
	w.t.Helper()
	return w.hostWith(w.start(on, flags...))
}

func (w *world) hostWith(p *player) *player {
	w.t.Helper()
	var room struct{ Code string }
	if err := p.call("host", params{"game": game, "players": 2, "timeout_ms": 2 * patience.Milliseconds()}, &room); err != nil {
		w.t.Fatal("host: ", err)
	}
	w.code, w.players = room.Code, []*player{p}
	return p
}

// join takes the second seat, and waits until the match runs.
func (w *world) join(on *lab.Host, flags ...string) *player {
	w.t.Helper()
	return w.joinWith(w.start(on, flags...))
}

func (w *world) joinWith(p *player) *player {
	w.t.Helper()
	if err := p.call("join", params{"game": game, "code": w.code}, nil); err != nil {
		w.t.Fatal("join: ", err)
	}
	w.players = append(w.players, p)
	w.until("the match to start", func() bool { return w.confirmed() > 0 })
	return p
}

func (w *world) table() table {
	tb := table{t: w.t}
	for _, p := range w.players {
		tb.players = append(tb.players, p.sidecar)
	}
	return tb
}

func (w *world) until(what string, done func() bool) {
	w.t.Helper()
	w.table().until(what, done)
}

// idle runs the games for a time.
func (w *world) idle(d time.Duration) {
	w.t.Helper()
	end := time.Now().Add(d)
	w.until("time to pass", func() bool { return time.Now().After(end) })
}

func (w *world) confirmed() int { return min(w.players[0].confirmed, w.players[1].confirmed) }

func (w *world) play() {
	w.t.Helper()
	w.table().play()
}

// path is how a player reaches the other.
func (w *world) path(p *player) peerStats {
	w.t.Helper()
	peers := p.peers(w.t)
	if len(peers) != 1 {
		w.t.Fatalf("the other player is gone; the events were %q", p.events)
	}
	return peers[0]
}

// reports waits until a player's statistics give a path and a reason.
func (w *world) reports(p *player, path, reason string) {
	w.t.Helper()
	w.until(fmt.Sprintf("the path %q with the reason %q", path, reason), func() bool {
		got := w.path(p)
		return got.Path == path && got.Reason == reason
	})
}

func (w *world) awaitDirect() {
	w.t.Helper()
	for _, p := range w.players {
		w.reports(p, "direct", "")
	}
}

// playDirect sees the players report a direct path, and proves it: the match
// goes on while nothing from the node arrives.
func (w *world) playDirect() {
	w.t.Helper()
	w.awaitDirect()
	for _, site := range slices.Compact([]*lab.Site{w.players[0].on.Site, w.players[1].on.Site}) {
		heal := w.Cut(w.node.Site, site)
		defer heal()
	}
	w.play()
}

// playRelayed sees both players give this reason for using the relay, and the match go on.
func (w *world) playRelayed(reason string) {
	w.t.Helper()
	for _, p := range w.players {
		w.reports(p, "relay", reason)
	}
	w.play()
}

// leave has a player say goodbye, and sees the other hear it.
func (w *world) leave(p *player) {
	w.t.Helper()
	if err := p.call("leave", nil, nil); err != nil {
		w.t.Fatal("leave: ", err)
	}
	w.players = slices.DeleteFunc(w.players, func(other *player) bool { return other == p })
	w.until("the goodbye", func() bool { return slices.Contains(w.players[0].events, "left quit") })
}
