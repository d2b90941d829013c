package record

import (
	"cmp"
	"math"
	"slices"

	"github.com/tandem/tandem/internal/replay"
)

const (
	// A keyframe is due keyEvery seconds after the last. It waits for a frame that the game has to save anyway, but no
	// longer than a second. So two gaps together are at most keyPromise seconds, and every other keyframe can go.
	keyEvery, keyPromise = 4, 10
	// maxKeyBytes bounds all keyframes together, but for the newest. Each counts as at least keyOverhead.
	maxKeyBytes, keyOverhead = 256 << 20, 4 << 10
)

// keyframe is a state that a playback has passed through, and all that it needs to go on from there.
type keyframe struct {
	match, frame int
	state        []byte
	mark         replay.Mark
	seats        []*replay.Player
	diverged     bool
}

func (k *keyframe) bytes() int { return cap(k.state) + keyOverhead }

// keyframes are those that a seek can begin from, in order.
type keyframes struct {
	list         []*keyframe
	bytes, limit int
	rate         int // frames a second
}

// count is how many lie at or before a frame.
func (ks *keyframes) count(match, frame int) int {
	i, _ := slices.BinarySearchFunc(ks.list, frame+1, func(k *keyframe, frame int) int {
		return cmp.Or(cmp.Compare(k.match, match), cmp.Compare(k.frame, frame))
	})
	return i
}

// before returns the last of a match at or before a frame, or nil.
func (ks *keyframes) before(match, frame int) *keyframe {
	if i := ks.count(match, frame); i > 0 && ks.list[i-1].match == match {
		return ks.list[i-1]
	}
	return nil
}

// near reports whether one lies at a frame, or so soon after it that another is not worth its memory.
func (ks *keyframes) near(match, frame int) bool {
	return ks.count(match, frame+ks.rate) > ks.count(match, frame-1)
}

func (ks *keyframes) add(k *keyframe) {
	ks.list = slices.Insert(ks.list, ks.count(k.match, k.frame), k)
	ks.bytes += k.bytes()
	for ks.bytes > ks.limit && len(ks.list) > 1 {
		i := ks.leastMissed(k)
		ks.bytes -= ks.list[i].bytes()
		ks.list = slices.Delete(ks.list, i, i+1)
	}
}

// leastMissed chooses one to forget: one of another match, or one whose neighbours are within keyPromise of each other,
// or else the one that leaves the smallest gap for its distance from the newest. Short seeks thus stay cheap.
func (ks *keyframes) leastMissed(newest *keyframe) (found int) {
	least := math.Inf(1)
	for i, k := range ks.list {
		from, to := 0, k.frame+keyPromise*ks.rate
		if i > 0 && ks.list[i-1].match == k.match {
			from = ks.list[i-1].frame
		}
		if i+1 < len(ks.list) && ks.list[i+1].match == k.match {
			to = ks.list[i+1].frame
		}
		distance := math.Abs(float64(k.frame - newest.frame))
		cost := float64(to-from) / distance
		switch {
		case k == newest:
			continue
		case k.match != newest.match:
			return i
		case to-from <= keyPromise*ks.rate:
			cost = -distance
		}
		if cost < least {
			found, least = i, cost
		}
	}
	return found
}
