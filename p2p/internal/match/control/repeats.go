package control

import (
	"maps"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tandem/tandem/internal/wire"
)

// thinnedInterval lets every third repeat of a message through, so that a heartbeat's word outlasts one loss.
const thinnedInterval = Interval * 5 / 2

// repeats holds back messages that have just been sent, while our line is flooded. A flood delays the answers that
// would end the repeats, which alone can then keep a thin line full.
type repeats struct {
	thinned bool
	sent    map[repeat]time.Duration // within about thinnedInterval
}

type repeat struct {
	to   wire.ID
	hash uint64
}

// ThinRepeats says whether messages are to be repeated less often. Call it every Interval.
func (s *Sender) ThinRepeats(now time.Duration, thinned bool) {
	s.repeats.thinned = thinned
	maps.DeleteFunc(s.repeats.sent, func(_ repeat, at time.Duration) bool { return now-at >= thinnedInterval })
}

// admit reports whether to send a message now, and assumes that the caller does.
func (r *repeats) admit(now time.Duration, to wire.ID, message []byte) bool {
	if !r.thinned {
		return true
	}
	key := repeat{to, xxhash.Sum64(message)}
	if at, ok := r.sent[key]; ok && now-at < thinnedInterval {
		return false
	}
	if r.sent == nil {
		r.sent = map[repeat]time.Duration{}
	}
	r.sent[key] = now
	return true
}
