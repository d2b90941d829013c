package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// table runs the games of one match in turn, on the test's goroutine.
type table struct {
	t       *testing.T
	players []*sidecar
}

// until runs every player's game until a condition holds.
func (tb table) until(what string, done func() bool) {
	tb.t.Helper()
	ticks := time.NewTicker(time.Second / 60)
	defer ticks.Stop()
	for deadline := time.Now().Add(patience); !done(); <-ticks.C {
		if time.Now().After(deadline) {
			tb.t.Fatalf("waited %v for %s%s", patience, what, tb.describe())
		}
		for _, p := range tb.players {
			if _, err := p.advance(); err != nil {
				tb.t.Fatalf("waiting for %s: %v; the events were %q", what, err, p.events)
			}
		}
	}
}

func (tb table) untilEach(what string, done func(*sidecar) bool) {
	tb.t.Helper()
	tb.until(what, func() bool { return !slices.ContainsFunc(tb.players, func(p *sidecar) bool { return !done(p) }) })
}

// untilEvent waits for all to get an event, and forgets it so that it can be awaited again.
func (tb table) untilEvent(event string) {
	tb.t.Helper()
	tb.untilEach("the event "+event, func(p *sidecar) bool { return slices.Contains(p.events, event) })
	for _, p := range tb.players {
		p.events = slices.DeleteFunc(p.events, func(e string) bool { return e == event })
	}
}

func (tb table) describe() string {
	var text strings.Builder
	for i, p := range tb.players {
		fmt.Fprintf(&text, "\nplayer %d: confirmed %d, %+v, events %q", i, p.confirmed, p.stats(tb.t), p.events)
	}
	return text.String()
}

// play sees the match go on, and all games agree. A state sums up all before it, so
// the newest that each has confirmed stands for them.
func (tb table) play() {
	tb.t.Helper()
	goal := 0
	for _, p := range tb.players {
		goal = max(goal, p.confirmed+proof)
	}
	tb.untilEach("more frames to be confirmed", func(p *sidecar) bool { return p.confirmed >= goal })
	for _, p := range tb.players {
		if state, ok := p.saved[goal]; !ok || state != tb.players[0].saved[goal] {
			tb.t.Fatalf("state %d differs, or was never saved%s", goal, tb.describe())
		}
	}
}

// join seats a player, while the others' games go on.
func (tb *table) join(p *sidecar, code string) (seats []int) {
	tb.t.Helper()
	return tb.joinWith(p, code, params{})
}

func (tb *table) joinWith(p *sidecar, code string, with params) (seats []int) {
	tb.t.Helper()
	with["game"], with["code"] = game, code
	var room struct{ Seats []int }
	joined := make(chan error, 1)
	go func() { joined <- p.call("join", with, &room) }()
	tb.until("the answer to join", func() bool { return len(joined) > 0 })
	if err := <-joined; err != nil {
		tb.t.Fatalf("join: %v%s", err, tb.describe())
	}
	tb.players, p.seats = append(tb.players, p), room.Seats
	return room.Seats
}

// open has a player host a room, with these parameters.
func open(t *testing.T, host *sidecar, with params) (_ *table, code string) {
	t.Helper()
	var room struct{ Code string }
	with["game"] = game
	host.must(t, "host", with, &room)
	return &table{t: t, players: []*sidecar{host}}, room.Code
}

// gather has the first player host under these rules and the others join, and sees them play.
func gather(t *testing.T, rules params, players ...*sidecar) (_ *table, code string) {
	t.Helper()
	rules["players"] = len(players)
	tb, code := open(t, players[0], rules)
	for _, p := range players[1:] {
		tb.join(p, code)
	}
	tb.play()
	return tb, code
}

func (tb *table) kill(seat int) {
	tb.t.Helper()
	victim := tb.players[seat]
	if err := victim.cmd.Process.Kill(); err != nil {
		tb.t.Fatal(err)
	}
	_ = victim.cmd.Wait() // it was killed
	tb.players = slices.Delete(tb.players, seat, seat+1)
}
