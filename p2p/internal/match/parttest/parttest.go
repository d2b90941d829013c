// Package parttest gives a test one part of a match by itself: a real roster whose members' logs reach each
// other at once, and a network that only records what is sent. Only tests import it.
package parttest

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
	"github.com/tandem/tandem/p2p/internal/match/liveness"
)

// Sent is a message that the part has sent or posted.
type Sent struct {
	To wire.ID
	control.Envelope
}

// Fixture is all that a part needs, as one member has it.
type Fixture struct {
	Room    roster.Copy
	Status  game.Status
	Out     control.Sender
	Events  event.Queue
	Monitor *liveness.Monitor
	// Dialled and HungUp list the streams that the part has asked for, and closed.
	Dialled, HungUp []wire.ID

	t      testing.TB
	logs   map[wire.ID]*roster.Log
	now    time.Duration // of the logs alone
	flight []func()
	sent   []Sent
}

// Identity is that of the member with an ID.
func Identity(id wire.ID) wire.Identity { return wire.Identity{byte(id)} }

// New returns the member self of a lobby with four seats. The members have the IDs from 1, which is the host's.
func New(t testing.TB, self, members wire.ID) *Fixture {
	f := &Fixture{t: t, logs: map[wire.ID]*roster.Log{}, Status: game.Status{Tick: &game.Tick{}}}
	f.Room.Self.ID, f.Out = self, control.Sender{Streams: f, Datagrams: f}
	f.Monitor = liveness.NewMonitor(&f.Room, f.Game)
	rules := roster.Rules{
		Rules: rollback.Rules{TickRate: 50, Window: 8}, Players: 4, MinPlayers: 1, LoadTimeout: time.Minute,
		Topology: roster.Auto, AbsentAfter: 500 * time.Millisecond, Timeout: 5 * time.Second,
	}
	first := roster.NewRoster(rules, roster.Key{Seed: make([]byte, 32)}, 1, Identity(1), make([]roster.Profile, 1), nil)
	f.logs[1] = f.must(roster.Found(f.config(1), first))
	for id := wire.ID(2); id <= members; id++ {
		f.Commit(roster.Command{Join: &roster.Join{ID: id, Identity: Identity(id), Players: make([]roster.Profile, 1)}})
		snapshot, _ := f.logs[1].Snapshot() // Restore fails if this has
		f.logs[id] = f.must(roster.Restore(f.config(id), snapshot))
	}
	f.Commit(roster.Command{Barrier: &roster.Barrier{Ballot: roster.Ballot{Term: f.logs[1].Term()}, Host: 1}})
	return f
}

func (f *Fixture) must(log *roster.Log, err error) *roster.Log {
	if err != nil {
		f.t.Fatal(err)
	}
	return log
}

func (f *Fixture) config(from wire.ID) roster.Config {
	return roster.Config{Self: from, Changed: func(*roster.Roster) {}, Send: func(to wire.ID, message []byte) {
		if log := f.logs[to]; log != nil {
			f.flight = append(f.flight, func() { _ = log.Receive(0, from, message, false) })
		}
	}}
}

// Commit has the host propose a command, and then calls Settle.
func (f *Fixture) Commit(c roster.Command) {
	_, err := f.logs[1].Propose(c)
	f.must(nil, err)
	f.Settle()
}

// Settle lets the logs agree on what has been proposed, and brings Room and Monitor up to date.
func (f *Fixture) Settle() {
	for range 8 {
		f.now += control.Interval
		f.logs[1].Tick(f.now)
		for len(f.flight) > 0 {
			deliver := f.flight[0]
			f.flight = f.flight[1:]
			deliver()
		}
	}
	if log := f.logs[f.Room.Self.ID]; log != nil {
		r := log.Roster()
		f.Room.Log = log
		f.Room.Adopt(r, r.Member(f.Room.Self.ID))
		for other := range f.Room.Others() {
			f.Monitor.Follow(0, other)
		}
	}
}

// Start begins a match, with a session that sends nothing.
func (f *Fixture) Start() {
	f.Commit(roster.Command{Start: &roster.Start{}})
	self := f.Room.Self.ID
	session, err := rollback.New(rollback.Config{Rules: f.Room.Rules.Rules, Self: int(self), View: f.Room.View(self), Send: func(int, []byte) {}})
	f.must(nil, err)
	f.Status.Session, f.Status.Running = session, true
}

// Game returns Status.
func (f *Fixture) Game() game.Status { return f.Status }

// Take returns what has been sent since the last call.
func (f *Fixture) Take() (sent []Sent) {
	sent, f.sent = f.sent, nil
	return sent
}

// Post implements control.Streams.
func (f *Fixture) Post(to wire.ID, message []byte) {
	e, err := control.Parse(message)
	f.must(nil, err)
	f.sent = append(f.sent, Sent{to, e})
}

// Dial implements control.Streams.
func (f *Fixture) Dial(to wire.ID, _ wire.Identity) { f.Dialled = append(f.Dialled, to) }

// Hangup implements control.Streams.
func (f *Fixture) Hangup(id wire.ID) { f.HungUp = append(f.HungUp, id) }

// Send implements control.Datagrams.
func (f *Fixture) Send(_ time.Duration, to wire.ID, _ path.Channel, payload []byte) {
	f.Post(to, payload)
}
