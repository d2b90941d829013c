package replica

import (
	"fmt"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// Each peer's entities may take Config.Memory at every other. Their owner counts what a copy of each
// will cost, and refuses to go beyond its share of that. The receiver counts too, and adds the past
// values that it keeps for decoding and drawing. The rest is for messages and packets under way.

// These are percentages of Config.Memory.
const (
	giftShare  = 45 // beyond this it takes none that others offer, so that they cannot keep it from spawning
	spawnShare = 62 // beyond this an owner spawns nothing, so that what it has spawned can be set
	ownShare   = 64 // its entities do not grow beyond this
	linkShare  = 68 // it defines no more than this to a receiver, whose despawns may lag
	shedTo     = 70
	shedFrom   = 75 // beyond this a receiver gives up past values
	blameShare = 90 // no honest owner makes it hold this without them

	entityBytes = 1200 // of a copy's bookkeeping, as measured on 64 bits
	listedBytes = 16   // for each peer in Allow or Deny
)

func (w *World) share(percent int) int { return w.memoryLimit / 100 * percent }

// footprint is how many bytes a copy with this value takes. It has four slices of the numbers, which
// share the blobs. The allocator rounds each up by at most a quarter.
func footprint(v codec.Value) int {
	return entityBytes + 15*len(v.Ints) + 80*len(v.Blobs) + size(v)*5/4
}

// sampleBytes is what one more past value takes, without the contents of its blobs.
func sampleBytes(v codec.Value) int { return 64 + 5*len(v.Ints) + 20*len(v.Blobs) }

func (s *Settings) footprint() int { return listedBytes * (len(s.Allow) + len(s.Deny)) }

// roomToOwn returns an error of this kind if our entities cannot take so many more bytes.
func (w *World) roomToOwn(bytes, percent int, kind error) error {
	if bytes <= 0 || w.ownBytes+bytes <= w.share(percent) {
		return nil
	}
	return fmt.Errorf("%w: this peer's entities would take more than the %d MiB that the room lets them hold at another; despawn some, or raise the room's entity memory",
		kind, w.memoryLimit>>20)
}

// charge sets what one of our entities counts for.
func (w *World) charge(e *entity, bytes int) {
	w.ownBytes += bytes - e.charge
	e.charge = bytes
}

func (e *entity) footprint() int { return footprint(e.value) + e.group.footprint() }

// resized follows a change of one of our entity's blobs. Receivers keep the value that it was defined
// with, so it counts as smaller only once it has been defined again.
func (w *World) resized(e *entity) {
	switch bytes := e.footprint(); {
	case bytes > e.charge:
		w.charge(e, bytes)
	case 2*bytes < e.charge:
		w.redefine(e)
	}
}

// quota is how much of its memory a receiver has given to our definitions.
type quota struct {
	bySlot   []int32
	bytes    int
	withheld bitset // the slots that did not fit
}

func (q *quota) of(slot int) int {
	if slot < len(q.bySlot) {
		return int(q.bySlot[slot])
	}
	return 0
}

func (q *quota) set(slot, bytes int) {
	for slot >= len(q.bySlot) {
		q.bySlot = append(q.bySlot, 0)
	}
	q.bytes += bytes - int(q.bySlot[slot])
	q.bySlot[slot] = int32(bytes)
}

// fits reports whether a receiver has room for a group. It can lack that if we have inherited more than
// we could have spawned. The group is then hidden from it, and tried again by retryWithheld.
func (w *World) fits(l *link, g *group) bool {
	more := 0
	for _, e := range g.members {
		more += max(0, e.charge-l.quota.of(e.slot))
	}
	if l.quota.bytes+more <= w.share(linkShare) {
		return true
	}
	l.quota.withheld.add(g.members[0].slot)
	return false
}

func (l *link) retryWithheld() {
	for slot := range l.quota.withheld.all() {
		l.review(slot)
	}
	l.quota.withheld = nil
}
