package demo

import (
	"errors"
	"fmt"
	"maps"
	"sync"
)

// ErrDiverged means that the players disagree on a confirmed frame.
var ErrDiverged = errors.New("the players are out of sync")

const (
	// maxAhead bounds the digests that wait for a slower player's. It is far more
	// frames than a player can be absent without having left.
	maxAhead = 4096
	// maxRevoked is how many of a player's newest confirmed frames may yet be replaced, because the
	// others have gone on without it. Such a player stalls after well under half as many.
	maxRevoked = 120
)

// referee compares the players' digests, a frame at a time, and forgets them.
type referee struct {
	frames int           // in the match; later ones are not judged
	done   chan struct{} // closed once all agree on all of them

	mu      sync.Mutex
	agreed  int            // frames so far
	records []record       // by seat
	last    map[int]uint64 // by seat, of the newest frame compared; none for a seat that skipped it
	verdict error
}

// record is what one player has confirmed.
type record struct {
	next    int            // the frame that its next digest is of
	digests map[int]uint64 // by frame, from referee.agreed on; none for those that it skipped
}

func newReferee(players, frames int) *referee {
	r := &referee{frames: frames, done: make(chan struct{}), records: make([]record, players), last: map[int]uint64{}}
	for seat := range r.records {
		r.records[seat].digests = map[int]uint64{}
	}
	return r
}

// confirm takes a seat's digests of the frames that it has newly confirmed.
func (r *referee) confirm(seat int, digests []uint64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.verdict != nil || r.agreed == r.frames {
		return r.verdict
	}
	record := &r.records[seat]
	if len(record.digests)+len(digests) > maxAhead {
		return fmt.Errorf("it confirmed over %d frames that another player has not", maxAhead)
	}
	for _, digest := range digests {
		if record.next >= r.agreed {
			record.digests[record.next] = digest
		}
		record.next++
	}
	for r.agreed < r.frames && r.allIn() && r.compare() {
		for _, record := range r.records {
			delete(record.digests, r.agreed)
		}
		r.agreed++
	}
	if r.agreed == r.frames {
		close(r.done)
	}
	return r.verdict
}

// restart notes that a seat has loaded another's state of this frame. That takes back
// its newest digests.
func (r *referee) restart(seat, frame int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	record := &r.records[seat]
	from := min(frame, record.next-maxRevoked)
	maps.DeleteFunc(record.digests, func(f int, _ uint64) bool { return f >= from })
	record.next = frame
}

func (r *referee) allIn() bool {
	for _, record := range r.records {
		if record.next <= r.agreed {
			return false
		}
	}
	return true
}

// compare reports whether the players agree on the next frame. If not, the verdict
// waits until none of them could still take its digest back.
func (r *referee) compare() bool {
	clear(r.last)
	first, other, final := -1, -1, true
	for seat, record := range r.records {
		digest, ok := record.digests[r.agreed]
		if !ok {
			continue
		}
		r.last[seat] = digest
		final = final && record.next-maxRevoked > r.agreed
		if first < 0 {
			first = seat
		} else if other < 0 && digest != r.last[first] {
			other = seat
		}
	}
	if other >= 0 && final {
		r.verdict = fmt.Errorf("%w: seats %d and %d differ after frame %d", ErrDiverged, first, other, r.agreed)
	}
	return other < 0
}

// status returns the number of frames agreed, and by seat the digests of the
// newest frame compared.
func (r *referee) status() (frames int, digests map[int]uint64, verdict error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.agreed, maps.Clone(r.last), r.verdict
}
