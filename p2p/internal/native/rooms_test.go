package native_test

import (
	"crypto/ed25519"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p"
)

// patience is only ever used up by a test that fails.
const patience = 25 * time.Second

// world is a node and its players, whose games all step while the test waits.
type world struct {
	t       *testing.T
	node    *rendezvous.Node
	players []*player
}

// player is relay-only, and reaches the node through a cable that a test can cut.
type player struct {
	*p2p.Room
	options p2p.Options
	game    p2p.Game
	tick    p2p.Tick
	events  []p2p.Event

	unplugged, parted atomic.Bool // it reaches nobody; it reaches only the node
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t}
	node, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: "127.0.0.1:0"})
	w.check(err)
	t.Cleanup(func() { _ = node.Close() })
	w.node = node
	return w
}

func (w *world) newPlayer() *player {
	p := &player{game: new(referee.Referee).NewGame()}
	var (
		mu    sync.Mutex
		cable *socket.Listener
		home  wire.Addr
	)
	mu.Lock()
	defer mu.Unlock()
	node := wire.Addr{AddrPort: w.node.Addr()}
	cable, err := socket.Serve(netip.MustParseAddrPort("127.0.0.1:0"), wire.ConnLimits{Conns: 9, PerSource: 9}, func(from wire.Addr, datagram []byte) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case p.unplugged.Load() || p.parted.Load() && datagram[0] == wire.KindRelayed:
		case from == node:
			cable.Send(home, datagram)
		default:
			home = from
			cable.Send(node, datagram)
		}
	})
	w.check(err)
	w.t.Cleanup(func() { _ = cable.Close() })
	_, key, _ := ed25519.GenerateKey(nil)
	p.options = p2p.Options{Game: "test/1", Rendezvous: cable.LocalAddr().String(), RelayOnly: true, Identity: key}
	return p
}

func (w *world) enter(p *player, pending *p2p.Pending) (err error) {
	w.until("an answer", func() bool {
		p.Room, err = pending.Poll()
		return p.Room != nil || err != nil
	})
	if err == nil {
		w.players = append(w.players, p)
		w.t.Cleanup(func() { _ = p.Close() })
	}
	return err
}

func (w *world) join(p *player, code string) error {
	return w.enter(p, p2p.BeginJoin(w.t.Context(), p.options, code))
}

// room returns a host and its guests, once they and the node know each other.
func (w *world) room(rules p2p.Rules, guests int) []*player {
	host := w.newPlayer()
	w.check(w.enter(host, p2p.BeginHost(w.t.Context(), host.options, rules)))
	for range guests {
		w.check(w.join(w.newPlayer(), host.Code()))
	}
	w.until("all have met", func() bool {
		return w.node.Stats().Members == 1+guests &&
			!slices.ContainsFunc(w.players, func(p *player) bool { return len(p.Stats().Peers) < guests })
	})
	return slices.Clone(w.players)
}

func (w *world) leave(p *player) {
	w.players = slices.DeleteFunc(w.players, func(q *player) bool { return q == p })
	if !p.unplugged.Load() { // or else the others would stand still while it waits for answers
		w.check(p.Close())
	}
}

func (w *world) until(what string, done func() bool) {
	w.t.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > patience {
			for _, p := range w.players {
				w.t.Logf("peer %d: %+v after %+v", p.Peer(), p.tick, p.events)
			}
			w.t.Fatalf("never: %s", what)
		}
		for _, p := range w.players {
			if p.tick.Status != p2p.Ended {
				tick, err := p.Advance(p.game, []byte{1})
				w.check(err)
				p.tick, p.events = tick, append(p.events, tick.Events...)
			}
		}
	}
}

func (w *world) playOn() {
	w.t.Helper()
	goal := 0
	for _, p := range w.players {
		goal = max(goal, p.tick.Confirmed+20)
	}
	w.until("all play on", func() bool {
		return !slices.ContainsFunc(w.players, func(p *player) bool { return p.tick.Confirmed < goal })
	})
}

func TestTheCodeWorksAfterTheHostHasLeft(t *testing.T) {
	w := newWorld(t)
	players := w.room(p2p.Rules{Players: 4}, 2)
	code := players[0].Code()
	w.leave(players[0])
	w.check(w.join(w.newPlayer(), code))
	w.check(w.join(w.newPlayer(), code))
	w.playOn()
}

func TestACrashedHostFindsTheSurvivor(t *testing.T) {
	for name, timeout := range map[string]time.Duration{"that waits": time.Minute, "that has gone on alone": time.Second} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			players := w.room(p2p.Rules{Timeout: timeout}, 1)
			host, survivor, code := players[0], players[1], players[0].Code()
			w.playOn()
			host.unplugged.Store(true)
			if w.leave(host); timeout == time.Second {
				w.playOn()
			}
			again := w.newPlayer()
			again.options.Identity = host.options.Identity
			w.check(w.join(again, code))
			w.playOn()
			if !slices.Equal(again.Seats(), []int{0}) || survivor.Code() != code {
				t.Errorf("the seats are %v, and the code went from %s to %s", again.Seats(), code, survivor.Code())
			}
		})
	}
}

func TestOneSideOfASplitKeepsTheCode(t *testing.T) {
	w := newWorld(t)
	players := w.room(p2p.Rules{Players: 3, Timeout: time.Second}, 2)
	code, loner := players[0].Code(), players[2]
	w.playOn()
	loner.parted.Store(true)
	w.until("a new code", func() bool { return loner.Code() != code && w.node.Stats().Rooms == 2 })
	if players[0].Code() != code {
		t.Error("the majority lost its code")
	}
	loner.parted.Store(false)
	for code, others := range map[string]int{code: 2, loner.Code(): 1} {
		p := w.newPlayer()
		if w.check(w.join(p, code)); len(p.Stats().Peers) != others {
			t.Errorf("%s leads to %+v", code, p.Stats().Peers)
		}
	}
}

func TestAMatchThatLostTheCodeInAnOutageGetsAnother(t *testing.T) {
	w := newWorld(t)
	players := w.room(p2p.Rules{Players: 3, Timeout: time.Second}, 1)
	host, guest, code := players[0], players[1], players[0].Code()
	host.unplugged.Store(true)
	w.until("the host is evicted", func() bool { return w.node.Stats().Members == 1 })
	host.unplugged.Store(false)
	w.until("a new code", func() bool { return host.Code() != code })
	if guest.Code() != code {
		t.Error("the guest gave the code up")
	}
}

func TestAMemberHearsOfANewCodeLate(t *testing.T) {
	w := newWorld(t)
	players := w.room(p2p.Rules{Players: 3, Timeout: time.Minute}, 2)
	host, late, old := players[0], players[2], players[0].Code()
	w.playOn()
	late.parted.Store(true)
	w.check(host.NewCode())
	w.until("the host has moved", func() bool { return w.node.Stats().Rooms == 2 })
	late.parted.Store(false)
	w.until("all have moved", func() bool { return w.node.Stats().Rooms == 1 && late.Code() == host.Code() })
	w.playOn()
	if err := w.join(w.newPlayer(), old); !errors.Is(err, p2p.ErrNoRoom) {
		t.Errorf("the old code: %v", err)
	}
}

func TestARemovedPeerGivesUpItsEntry(t *testing.T) {
	w := newWorld(t)
	players := w.room(p2p.Rules{Players: 4}, 2)
	w.check(players[0].Remove(players[2].Peer(), "bye"))
	w.until("its entry ends", func() bool { return w.node.Stats().Members == 2 })
}

func TestAGoodbyeOutlastsTheEmulator(t *testing.T) {
	w := newWorld(t)
	host, guest := w.room(p2p.Rules{Players: 3, Timeout: time.Minute}, 0)[0], w.newPlayer()
	guest.options.Emulate = p2p.Conditions{Delay: 200 * time.Millisecond, Reorder: 0.5}
	w.check(w.join(guest, host.Code()))
	w.leave(guest)
	w.until("the host hears", func() bool {
		return slices.ContainsFunc(host.events, func(e p2p.Event) bool { return e.Type == p2p.Left && e.Reason == "quit" })
	})
}
