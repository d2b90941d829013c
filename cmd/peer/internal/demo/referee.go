package demo

import (
	"errors"
	"fmt"
	"slices"
	"sync"
)

// ErrDiverged means that the players disagree on a confirmed frame.
var ErrDiverged = errors.New("the players are out of sync")

// maxAhead bounds the digests that wait for a slower player's. Confirming a
// frame takes everyone's input, so a sound match needs only a few dozen.
const maxAhead = 4096

// referee compares the players' digests, a frame at a time, and forgets them.
type referee struct {
	frames int           // in the match; later ones are not judged
	done   chan struct{} // closed once all agree on all of them

	mu      sync.Mutex
	agreed  int        // frames so far
	waiting [][]uint64 // by seat, from frame agreed on
	last    []uint64   // by seat, of the newest frame compared
	verdict error
}

func newReferee(players, frames int) *referee {
	return &referee{frames: frames, done: make(chan struct{}), waiting: make([][]uint64, players), last: make([]uint64, players)}
}

// confirm takes a seat's digests of the frames that it has newly confirmed.
func (r *referee) confirm(seat int, digests []uint64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.verdict != nil || r.agreed == r.frames {
		return r.verdict
	}
	if len(r.waiting[seat])+len(digests) > maxAhead {
		return fmt.Errorf("it confirmed over %d frames that another player has not", maxAhead)
	}
	r.waiting[seat] = append(r.waiting[seat], digests...)
	for r.verdict == nil && r.agreed < r.frames && r.allIn() {
		r.compare()
	}
	if r.agreed == r.frames {
		close(r.done)
	}
	return r.verdict
}

func (r *referee) allIn() bool {
	for _, digests := range r.waiting {
		if len(digests) == 0 {
			return false
		}
	}
	return true
}

func (r *referee) compare() {
	for seat, digests := range r.waiting {
		r.last[seat], r.waiting[seat] = digests[0], digests[1:]
		if r.verdict == nil && r.last[seat] != r.last[0] {
			r.verdict = fmt.Errorf("%w: seats 0 and %d differ after frame %d", ErrDiverged, seat, r.agreed)
		}
	}
	if r.verdict == nil {
		r.agreed++
	}
}

// standing returns the number of frames agreed, and by seat the digests of the
// newest frame compared.
func (r *referee) standing() (frames int, digests []uint64, verdict error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.agreed, slices.Clone(r.last), r.verdict
}
