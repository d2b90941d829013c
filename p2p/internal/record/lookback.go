package record

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// LookBack keeps the last seconds of a live match in memory. It asks the game for a state now and then, to play them from.
type LookBack struct {
	header   replay.Header
	rules    roster.Rules
	keep     int // frames
	interval int // frames between states

	past      replay.Past
	numbers   numbering
	ticks     tickOnly
	confirmed int
	asked     []*replay.Start // whose states the game has been asked to share
}

// NewLookBack keeps so much of each match.
func NewLookBack(c Config, rules roster.Rules, keep time.Duration) *LookBack {
	l := &LookBack{header: replay.Header{Game: c.Game, Rules: replay.StoreRules(rules), Schema: c.Schema}, rules: rules, keep: int(keep / rules.Period())}
	l.header.Rules.Ready = false // the game has loaded this match already
	l.interval = max(rules.TickRate, min(l.keep/4, keyEvery*rules.TickRate))
	return l
}

// Ready fails if the game owes a state.
func (l *LookBack) Ready() error {
	if len(l.asked) > 0 {
		return rollback.MissingState(l.asked[0].Frame)
	}
	return nil
}

// Follow notes the requests of a tick, and may add to them.
func (l *LookBack) Follow(tick *game.Tick, current *roster.Roster) {
	match, requests := l.numbers.follow(tick, current), tick.Requests
	if l.rules.NoRollback {
		requests = l.ticks.requests(tick, current, match)
	}
	added := 0
	for i := range requests {
		switch request := &requests[i]; {
		case request.Do == lockstep.DoStep:
			l.past.Step(&request.Step)
		case request.State != nil:
			l.begin(current, request.Frame).State = slices.Clone(request.State) // the game may save over its own
		case request.Do == lockstep.DoSave && (request.Frame == 0 || l.due(request.Frame)):
			l.asked = append(l.asked, l.add(current, request.Frame))
			share(tick, i+added)
			added++
		}
	}
	if l.rules.NoRollback && len(requests) > 0 && l.due(tick.Frame) {
		l.add(current, tick.Frame).State = []byte{}
	}
	// The last match is kept until the next begins, so that its end can be shown.
	if !tick.Started || tick.Ended {
		return
	}
	l.confirmed = tick.Confirmed
	if l.rules.NoRollback {
		l.confirmed = l.ticks.frame
	}
	l.past.Trim(l.confirmed-l.keep, l.confirmed)
}

func (l *LookBack) due(frame int) bool {
	newest := l.past.Newest()
	return newest != nil && frame >= newest.Frame+l.interval
}

func (l *LookBack) begin(current *roster.Roster, frame int) *replay.Start {
	start := startAt(current, l.numbers.of(current), frame)
	l.past.Begin(start)
	return start
}

func (l *LookBack) add(current *roster.Roster, frame int) *replay.Start {
	if frame == 0 {
		return l.begin(current, 0)
	}
	// A spectator may still be stepping a match that the roster has left behind.
	start := *l.past.Newest()
	if l.numbers.of(current) == start.Match {
		start.Players = playersAt(current, frame)
	}
	start.Frame, start.State = frame, nil
	l.past.Add(&start)
	return &start
}

// Shared takes a state if it has asked for it, and reports whether it has.
func (l *LookBack) Shared(frame int, state []byte) bool {
	if len(l.asked) == 0 || l.asked[0].Frame != frame {
		return false
	}
	l.asked[0].State = notNil(state)
	l.asked = slices.Delete(l.asked, 0, 1)
	return true
}

// Scene notes a scene.
func (l *LookBack) Scene(s replay.Scene) { l.past.Scene(s) }

// Play returns a playback that begins so long before the last confirmed frame, or as early as it can.
func (l *LookBack) Play(length time.Duration) (*Playback, error) {
	from := l.confirmed - min(int(length/l.rules.Period()), l.keep)
	reader, err := l.past.Clip(l.header, from, l.confirmed)
	if err != nil {
		return nil, err
	}
	if reader == nil || len(reader.Matches) == 0 {
		return nil, fmt.Errorf("%w: nothing has been played yet", lockstep.ErrUsage)
	}
	p, clip := NewPlayback(reader, 1), &reader.Matches[0]
	clip.First = min(max(clip.First, from), clip.Last)
	return p, p.Seek(clip.First)
}
