package replica

import (
	"math"
	"slices"
)

// maxJumps is more than lie between the moment that is drawn and the present.
const maxJumps = 32

// jumps is an entity's last teleports. Values are unreliable, so each comes with a definition, which no later
// value can overtake.
type jumps struct {
	ticks []int // the first in each new place, in order
	told  int   // the last of them, as receivers see it
	fresh bool  // a copy's last has yet to be compared with our prediction
	// behindDraft says that a copy has teleported while our draft was drawn in its place.
	behindDraft bool
}

// Teleport says that an entity's values of this tick are jumped to, not moved to: it is never drawn on the way, and
// no correction is blended across. Call it beside Set, for one of our entities or in a predicted step.
func (w *World) Teleport(id Entity) error {
	w = w.home(id)
	e, err := w.known(id)
	if err != nil {
		return err
	}
	shown := e.current()
	switch {
	case shown.group.guess:
		shown.jump(shown.played + 1)
	case !shown.ours():
		_, err = w.owned(id)
		return err
	default:
		next := w.clock.flushed + 1
		if w.clock.inStep != 0 {
			shown.jump(w.clock.inStep)
		} else {
			shown.jump(next)
		}
		shown.jumps.told = next
		w.outbox.redefine(shown)
	}
	e.stopFade()
	return nil
}

func (e *entity) jump(tick int) {
	if e.changing().jumps == nil {
		e.jumps = &jumps{}
	}
	j := e.jumps
	if i, found := slices.BinarySearch(j.ticks, tick); !found {
		j.ticks = slices.Insert(j.ticks, i, tick)
		j.ticks = j.ticks[max(0, len(j.ticks)-maxJumps):]
	}
}

func (e *entity) hasJumped() bool { return e.change != nil && e.jumps != nil }

// onlyJumps is the change for a copy of an entity that is only to be drawn or written, or nil.
func (e *entity) onlyJumps() *change {
	if !e.hasJumped() {
		return nil
	}
	return &change{jumps: e.jumps}
}

// lastJump is the tick of the last teleport, as a definition gives it, or 0.
func (e *entity) lastJump() int {
	if !e.hasJumped() {
		return 0
	}
	return e.jumps.told
}

// takeJump notes the teleport that a definition names, if it is a new one.
func (e *entity) takeJump(tick int) {
	if tick > e.lastJump() {
		e.jump(tick)
		e.jumps.told, e.jumps.fresh = tick, true
		e.jumps.behindDraft = e.draft != nil
		e.stopFade()
	}
}

func (e *entity) stopFade() {
	if e.change != nil {
		e.fade.shape = nil
	}
}

// snapsFromDraft ends the fade of a copy that has teleported behind our draft, and reports whether it has. The end
// of that draft asks, once.
func (e *entity) snapsFromDraft() bool {
	if !e.hasJumped() || !e.jumps.behindDraft {
		return false
	}
	e.jumps.behindDraft = false
	e.stopFade()
	return true
}

// jumpAhead reports whether a teleport lies between where a copy is drawn and its newest value, or our draft of it.
func (e *entity) jumpAhead() bool {
	if e.change != nil && e.draft != nil && e.draft.hasJumped() {
		return true
	}
	return e.hasJumped() && !e.ours() && e.jumpBetween(int(max(0, e.group.drawnAt())), math.MaxInt32) != 0
}

// jumpBetween returns the last tick after one, and up to another, in which an entity has teleported, or 0.
func (e *entity) jumpBetween(after, upTo int) int {
	if !e.hasJumped() {
		return 0
	}
	if i, _ := slices.BinarySearch(e.jumps.ticks, upTo+1); i > 0 && e.jumps.ticks[i-1] > after {
		return e.jumps.ticks[i-1]
	}
	return 0
}

// correctedByJump reports whether a teleport, its owner's or one that we had guessed, may be why a prediction was wrong.
func (e *entity) correctedByJump() bool {
	return e.jumps != nil && e.jumps.fresh || e.guess.jumpBetween(e.group.checked-restAfter, e.guess.played) != 0
}
