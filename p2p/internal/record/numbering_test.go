package record

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

func TestStartsAndScenesGetANewNumberWhereAMergedRoomRepeatsOne(t *testing.T) {
	room := &roster.Roster{Rules: roster.Rules{NoRollback: true}}
	room.Rules.TickRate = 10
	film, steps := NewFilm(nil), NewLookBack(Config{}, room.Rules, time.Second)
	follow := func(tick game.Tick) {
		steps.Follow(&tick, room)
		film.Follow(&tick, room)
	}
	for _, c := range []struct {
		what     string
		round    int
		seed     uint64
		finishes bool
		want     int
	}{
		{"a late joiner's first match", 2, 7, false, 2},
		{"the same, entered again", 2, 7, true, 2},
		{"the next", 3, 8, false, 3},
		{"another of that number", 3, 9, true, 4},
		{"one that had finished", 3, 9, false, 5},
		{"an earlier one", 2, 7, true, 6},
		{"the one after that", 3, 1, false, 7},
	} {
		room.Round, room.Seed = c.round, c.seed
		var playing, between game.Tick
		playing.Started = true
		follow(playing)
		if start := steps.past.Newest(); start.Match != c.want || film.match != c.want {
			t.Errorf("%s has a start in match %d and scenes in match %d, want %d", c.what, start.Match, film.match, c.want)
		}
		if c.finishes {
			between.Events = []event.Event{{Type: event.Finished}}
		}
		follow(between)
	}
}
