package p2p_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/pads"
	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

const ms = time.Millisecond

var (
	options = p2p.Options{Game: "test/1"}
	clean   = p2p.Conditions{Delay: 25 * ms}
	lossy   = p2p.Conditions{Delay: 50 * ms, Jitter: 10 * ms, Loss: 0.05}
	inputs  = pads.Generate(1, 3000)
)

// table is a room on a simulated network, under a referee.
type table struct {
	*p2ptest.Network
	t         testing.TB
	referee   referee.Referee
	players   []*player
	corrupted bool
	padding   []byte // of the games' states
	summing   bool   // the games have a checksum of their own
}

type player struct {
	*p2ptest.Peer
	game   *referee.Game
	tick   p2p.Tick
	events []p2p.Event
	ends   []int // the last state of each match
	served bool  // now or earlier
}

// newTable seats so many players at home, and returns once they play.
func newTable(t testing.TB, seed uint64, c p2p.Conditions, rules p2p.Rules) *table {
	t.Helper()
	tb := &table{Network: p2ptest.New(seed, c), t: t}
	tb.host(p2ptest.Machine{}, options, rules)
	for len(tb.players) < tb.players[0].Rules().Players {
		tb.join(p2ptest.Machine{}, options)
	}
	tb.untilPlaying(tb.players...)
	return tb
}

func (tb *table) host(m p2ptest.Machine, o p2p.Options, rules p2p.Rules) *player {
	tb.t.Helper()
	return tb.seat(tb.Host(m, o, rules))
}

func (tb *table) join(m p2ptest.Machine, o p2p.Options) *player {
	tb.t.Helper()
	return tb.seat(tb.Join(m, o, tb.players[0].Code()))
}

func (tb *table) seat(peer *p2ptest.Peer, err error) *player {
	tb.t.Helper()
	if err != nil {
		tb.t.Fatal(err)
	}
	p := &player{Peer: peer, game: tb.referee.NewGame()}
	p.game.Epoch, p.game.Padding = p.Epoch, tb.padding
	tb.players = append(tb.players, p)
	seats, window := p.Seats(), max(p.Rules().Window, 0)
	taken := 0
	var game p2p.Game = p.game
	if tb.summing {
		game = referee.Summing{Game: p.game}
	}
	p.Play(game, inputs.Input, func(tick p2p.Tick) {
		if tick.InputFrame >= 0 {
			for _, seat := range seats {
				p.game.Gave(seat, tick.InputFrame, inputs.Input(seat, taken))
			}
			taken++
		}
		p.tick, p.events = tick, append(p.events, tick.Events...)
		for _, e := range tick.Events {
			if seats = p.Seats(); e.Type == p2p.Finished {
				p.ends = append(p.ends, p.game.Frame())
				p.game.Reset()
			}
		}
		if err := p.game.Check(tick.Frame, tick.Confirmed, window); err != nil {
			tb.t.Fatalf("seats %v at %v: %v", seats, tb.Now(), err)
		}
		if p.served = p.served || len(tick.Events) > 0 && (p.Stats().Topology == p2p.Served || len(p.saw(p2p.TopologyChanged)) > 0); !p.served && p.game.Missed > 0 {
			tb.t.Fatalf("seats %v at %v: an input was changed in a mesh", seats, tb.Now())
		}
		if i := slices.IndexFunc(tick.Events, func(e p2p.Event) bool { return e.Type == p2p.Desync }); i >= 0 && !tb.corrupted {
			tb.t.Fatalf("seats %v at %v: false %+v", seats, tb.Now(), tick.Events[i])
		}
	})
	return p
}

// enter plays with no checks of frames, which a match without rollback would fail.
func (tb *table) enter(peer *p2ptest.Peer, err error) *player {
	tb.t.Helper()
	if err != nil {
		tb.t.Fatal(err)
	}
	p := &player{Peer: peer}
	p.Play(tb.referee.NewGame(), inputs.Input, func(tick p2p.Tick) { p.events = append(p.events, tick.Events...) })
	return p
}

func (tb *table) until(what string, limit time.Duration, done func() bool) {
	tb.t.Helper()
	if !tb.RunUntil(done, limit) {
		tb.t.Fatalf("not %s within %v", what, limit)
	}
}

func (tb *table) untilPlaying(players ...*player) {
	tb.t.Helper()
	for _, p := range players {
		tb.until("playing", 20*time.Second, func() bool { return p.tick.Status == p2p.Playing })
	}
}

// advances demands that each of these players confirm so many frames in a time.
func (tb *table) advances(frames int, d time.Duration, players ...*player) {
	tb.t.Helper()
	var before []int
	for _, p := range players {
		before = append(before, p.tick.Confirmed)
	}
	tb.Run(d)
	for i, p := range players {
		if got := p.tick.Confirmed - before[i]; got < frames || p.Err() != nil {
			tb.t.Fatalf("seats %v confirmed %d frames in %v, want %d; status %v, error %v", p.Seats(), got, d, frames, p.tick.Status, p.Err())
		}
	}
}

func (p *player) saw(kind p2p.EventType) []p2p.Event {
	return slices.DeleteFunc(slices.Clone(p.events), func(e p2p.Event) bool { return e.Type != kind })
}

func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

// duelWithState has a free seat, and a state that takes long to send.
func duelWithState(t *testing.T, c p2p.Conditions, padding []byte) *table {
	tb := &table{Network: p2ptest.New(1, c), t: t, padding: padding}
	tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 3, MinPlayers: 2, SaveConfirmedOnly: true, Timeout: 30 * time.Second})
	tb.join(p2ptest.Machine{}, options)
	tb.untilPlaying(tb.players...)
	tb.Run(3 * time.Second)
	return tb
}
