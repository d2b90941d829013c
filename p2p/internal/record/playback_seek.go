package record

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match/event"
)

// goal is where a seek is going.
type goal struct {
	match, frame int
	entered      bool // the reader has been put in that match
	placed       bool // the game has been put in the state to step from
}

// Matches describes what there is to play.
func (p *Playback) Matches() []replay.Match { return p.reader.Matches }

// number is that of the match that is being played, or was last.
func (p *Playback) number() int {
	if len(p.Matches()) == 0 {
		return 0
	}
	return p.Matches()[p.present()].Number
}

// present is the index of that match.
func (p *Playback) present() int {
	if p.goal != nil {
		return p.goal.match
	}
	return p.match
}

// find returns the index of a match, or -1. Of several with one number it chooses the first that
// has the frame, and otherwise the longest.
func (p *Playback) find(number, frame int) int {
	found := -1
	for i, m := range p.Matches() {
		switch {
		case m.Number != number:
		case m.First <= frame && frame <= m.Last:
			return i
		case found < 0 || m.Last > p.Matches()[found].Last:
			found = i
		}
	}
	return found
}

// Seek makes the next calls of Advance go to a frame of the present match. It takes a playback back from its end.
func (p *Playback) Seek(frame int) error {
	if len(p.Matches()) == 0 {
		return fmt.Errorf("%w frame %d: the replay holds no match", lockstep.ErrInvalid, frame)
	}
	return p.setGoal(p.present(), frame)
}

// SeekMatch is Seek in the match that has a number.
func (p *Playback) SeekMatch(match, frame int) error {
	i := p.find(match, frame)
	if i < 0 {
		return fmt.Errorf("%w match %d: the replay does not hold it", lockstep.ErrInvalid, match)
	}
	return p.setGoal(i, frame)
}

func (p *Playback) setGoal(i, frame int) error {
	m := &p.Matches()[i]
	if frame < 0 || frame > m.Last {
		return fmt.Errorf("%w frame %d: the replay holds frames %d to %d of match %d", lockstep.ErrInvalid, frame, m.First, m.Last, m.Number)
	}
	p.goal = &goal{match: i, frame: max(frame, m.First)}
	p.singles = 0
	p.ended = nil
	return nil
}

// SingleStep holds the playback, and lets it play one frame more.
func (p *Playback) SingleStep() {
	_ = p.Hold(0, true) // it cannot fail
	p.singles = min(p.singles+1, maxBatch)
}

// SetSpeed keeps the share of the present frame that has passed.
func (p *Playback) SetSpeed(now time.Duration, speed float64) {
	period := time.Duration(float64(p.rules.Period()) / speed)
	if p.life.Playing && p.due > now {
		p.due = now + time.Duration(float64(p.due-now)*float64(period)/float64(p.period))
	}
	p.period = period
}

// seek does one call's share of the way to the goal.
func (p *Playback) seek(now time.Duration) {
	g := p.goal
	if p.match != g.match && (p.life.Playing || p.life.Loading) {
		p.tell(event.LobbyChanged, -1)
		p.closeMatch()
		return
	}
	// What has not been played yet is never skipped, even where the file has a state, so that there are keyframes to go back to.
	known := min(g.frame, p.reached[g.match])
	if !p.life.Playing {
		if !g.entered {
			g.entered = true
			p.goTo(p.reader.StartFor(g.match, known))
		}
		p.proceed(now) // which loads the match
		return
	}
	if !g.placed {
		g.placed = true
		p.place(known)
	}
	if p.atReload(g.frame) && len(p.requests) == 0 { // a load is always a call's first request
		p.load(now)
	}
	for n := 0; n < maxBatch && p.frame < g.frame && p.atStep(); n++ {
		p.step(true)
	}
	if !p.atReload(g.frame) && (p.frame >= g.frame || !p.atStep()) {
		p.goal = nil
		p.due = now + p.period
		p.sought = true
		p.afresh = true
		p.events = p.seats.tell(p.events)
		p.reader.Scenes().Rewind(p.number(), p.frame)
	}
}

// atReload reports whether the next entry is a state of this match that lies on the way to a frame.
func (p *Playback) atReload(frame int) bool {
	s := p.head.Start
	return p.err == nil && s != nil && p.head.Index == p.match && (p.frame < frame || s.Frame == p.frame)
}

// place goes to the state from which the fewest steps lead to a frame, unless that is the present one.
func (p *Playback) place(frame int) {
	start := p.reader.StartFor(p.match, frame)
	key := p.keys.before(p.match, frame)
	if key != nil && key.frame <= start.Frame {
		key = nil
	}
	switch {
	case start.Frame <= p.frame && p.frame <= max(frame, start.Frame) && (key == nil || key.frame <= p.frame):
	case key != nil:
		p.goTo(key.mark)
		copy(p.seats.now, key.seats)
		p.loadState(key.frame, slices.Clone(key.state)) // the game may save over it
		p.diverged = key.diverged
	default:
		p.goTo(start)
		p.frame = start.Frame
	}
}

func (p *Playback) goTo(mark replay.Mark) {
	p.err = p.reader.GoTo(mark)
	if p.err == nil {
		p.pop()
	}
}

// keyDue reports whether to keep the present state, which the game may have to save anyway.
func (p *Playback) keyDue(saved bool) bool {
	last := p.loadedAt
	if key := p.keys.before(p.match, p.frame); key != nil {
		last = max(last, key.frame)
	}
	wait := keyEvery * p.rules.TickRate
	if !saved {
		wait += p.rules.TickRate
	}
	return p.frame-last >= wait && !p.keys.near(p.match, p.frame)
}

// takeKey keeps the present state, which the game is about to be asked for if there is one.
func (p *Playback) takeKey() {
	key := &keyframe{match: p.match, frame: p.frame, mark: p.mark, seats: slices.Clone(p.seats.now)}
	p.loadedAt = p.frame
	if p.rules.NoRollback {
		p.keys.add(key)
		return
	}
	p.asked = append(p.asked, key)
	p.requests = append(p.requests, lockstep.Request{Do: lockstep.DoShare, Step: lockstep.Step{Frame: p.frame}})
}

// Shared takes the state of a keyframe.
func (p *Playback) Shared(_ time.Duration, frame int, state []byte) error {
	if len(p.asked) == 0 || p.asked[0].frame != frame {
		return rollback.UnwantedState(frame)
	}
	key := p.asked[0]
	key.state, key.diverged = notNil(state), p.diverged
	p.asked = slices.Delete(p.asked, 0, 1)
	p.keys.add(key)
	return nil
}
