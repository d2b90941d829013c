//go:build !race

package p2ptest_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/tokenwire"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// What a member has been told, or has asked for, must not be held against it or stop the room.

func (r *room) nobodyLeft() {
	r.t.Helper()
	for _, m := range r.members {
		if events := m.saw(p2p.Left, p2p.Dismissed); len(events) > 0 {
			r.t.Fatalf("peer %d saw %+v", m.Room.Peer(), events)
		}
	}
}

func TestAGuestIsNotBlamedForTheTickThatItsHostGaveIt(t *testing.T) {
	r := newRoom(t, setups["entities"], 0)
	victim := r.members[1]
	forger{r.rogue, victim}.operations(tokenwire.MaxTick, 1, func(*wire.BitWriter) {})
	r.Run(2 * time.Second)
	if r.nobodyLeft(); victim.World().Tick() <= tokenwire.MaxTick {
		t.Errorf("it is only at tick %d", victim.World().Tick())
	}
}

func TestAGuestIsNotBlamedForTheFrameThatItsHostGaveIt(t *testing.T) {
	const last = 1<<29 - 1
	r := newRoom(t, setups["entities"], 0)
	victim := r.members[1]
	f := forger{r.rogue, victim}
	var w wire.BitWriter
	w.Uint(f.version(), 2)
	w.Bits(0, 16)
	w.Uint(last, 8)
	w.Bool(true)
	w.Int(0, 5)
	w.Bits(0, 17)                          // a stamp, and no echo
	r.rogue.Freeze(300 * time.Millisecond) // so that nothing true follows at once
	r.Run(50 * time.Millisecond)
	for range 3 { // fewer would pass for jitter
		f.send(inputChannel, w.Finish())
	}
	r.Run(2 * time.Second)
	if r.nobodyLeft(); victim.tick.Frame <= last {
		t.Errorf("it is only at frame %d", victim.tick.Frame)
	}
}

func TestAnOldHostsOverlongReasonDoesNotStopTheNext(t *testing.T) {
	r := newRoom(t, p2p.Rules{Players: 5}, 0)
	stay := r.members[1:4]
	for _, m := range stay {
		forger{r.rogue, m}.say(`{"Remove":{"ID":%d,"Text":"%sé"}}`, r.members[4].Machine().ID(), strings.Repeat("a", roster.MaxReason-1))
	}
	r.Run(100 * time.Millisecond)
	r.rogue.Kill()
	r.Run(5 * time.Second)
	r.playOn(stay)
}

func TestTheLargestWishDoesNotStopTheLog(t *testing.T) {
	r := &room{Network: p2ptest.New(1, p2p.Conditions{Delay: 20 * time.Millisecond}), t: t}
	o := r.options()
	peer, err := r.Host(p2ptest.Machine{}, o, p2p.Rules{Players: 64, MinPlayers: 2, NoRollback: true, TickRate: tickRate})
	host := r.play(peer, o, err)
	guest, err := r.Join(p2ptest.Machine{}, r.options(), host.Code())
	if err != nil {
		t.Fatal(err)
	}
	guest.Loop(func() time.Duration {
		if _, err := guest.Advance(nil); err != nil {
			t.Fatal(err)
		}
		return time.Second / tickRate
	})
	for range 62 { // JSON takes six bytes for each of these
		if err := guest.AddPlayer(p2p.Player{Name: strings.Repeat("<", roster.MaxName), Data: make([]byte, roster.MaxData)}); err != nil {
			t.Fatal(err)
		}
	}
	r.RunUntil(func() bool { return len(guest.Lobby().Players) == 64 }, 10*time.Second)
	if err := guest.SetReady(true); err != nil {
		t.Fatal(err)
	}
	r.Run(time.Second)
	players := host.Lobby().Players
	if len(players) != 64 || slices.ContainsFunc(players[1:], func(p p2p.SeatedPlayer) bool { return !p.Ready }) {
		t.Errorf("there are %d players, and not all the guest's are ready", len(players))
	}
}
