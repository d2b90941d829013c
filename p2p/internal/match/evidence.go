package match

import "time"

// evidence is our copy of the first state of a desync, kept for a report. The game lets its own copy
// go long before the host has polled everyone and the loser has asked for the right state.
type evidence struct {
	held    bool
	frame   int
	state   []byte
	audited int // the roster's last verdict when the state was taken
	taken   time.Duration
}

// keep takes a state, unless an earlier one is held that still awaits the same verdict.
func (e *evidence) keep(now time.Duration, audited, frame int, state []byte) {
	if !e.held || e.audited != audited || frame < e.frame {
		*e = evidence{held: true, frame: frame, state: state, audited: audited, taken: now}
	}
}

// of returns the state of a frame, if that is the one which is held.
func (e *evidence) of(frame int) (state []byte, held bool) {
	return e.state, e.held && e.frame == frame
}

// expire frees a state that nobody will ask for any more.
func (e *evidence) expire(now time.Duration) {
	if e.held && now-e.taken > transferPatience {
		*e = evidence{}
	}
}
