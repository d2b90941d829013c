package record

import (
	"testing"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// The match may end first, and the replay would then lack it, with all the messages that were filmed under its number.
func TestAFilmWaitsUntilTheReplayHasALateJoinersMatch(t *testing.T) {
	room := &roster.Roster{Rules: roster.Rules{NoRollback: true}}
	film, recorded := NewFilm(nil), new(tickOnly)
	for _, catchingUp := range []bool{true, false, true} {
		var tick game.Tick
		tick.Started, tick.CatchingUp, tick.Frame = true, catchingUp, 96
		film.Follow(&tick, room)
		recorded.requests(&tick, room, 0)
		if film.rolling != recorded.started {
			t.Errorf("catching up %v: the film rolls %v, and the replay has the match %v", catchingUp, film.rolling, recorded.started)
		}
	}
}
