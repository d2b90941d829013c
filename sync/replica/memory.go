package replica

import "github.com/tandem/tandem/sync/replica/internal/codec"

// Each peer's entities may take Config.Memory at every other. Their owner counts what a copy of each
// will cost, and refuses to go beyond its share of that. The receiver counts too, and adds the past
// values that it keeps for decoding and drawing. The rest is for messages and packets under way.

// These are percentages of Config.Memory.
const (
	giftShare  = 45 // beyond this an owner refuses gives, so that others cannot keep it from spawning
	spawnShare = 62 // beyond this an owner spawns nothing, so that what it has spawned can be set
	ownShare   = 64 // its entities do not grow beyond this
	linkShare  = 68 // it defines no more than this to a receiver, whose despawns may lag
	shedTo     = 70 // shedding stops here
	shedFrom   = 75 // beyond this a receiver gives up past values
	blameShare = 90 // beyond this, with those given up, the owner is blamed

	entityBytes = 1200 // of a copy's bookkeeping, as measured on 64 bits
	listedBytes = 16   // for each peer in Allow or Deny
)

// memoryLimit is Config.Memory.
type memoryLimit int

func (m memoryLimit) share(percent int) int { return int(m) / 100 * percent }

// footprint is how many bytes a copy with this value takes. It has four slices of the numbers, which
// share the blobs. The allocator rounds each up by at most a quarter.
func footprint(v codec.Value) int {
	return entityBytes + 15*len(v.Ints) + 80*len(v.Blobs) + size(v)*5/4
}

// sampleBytes is what one more past value takes, without the contents of its blobs.
func sampleBytes(v codec.Value) int { return 64 + 5*len(v.Ints) + 20*len(v.Blobs) }

func (s *Settings) footprint() int { return listedBytes * (len(s.Allow) + len(s.Deny)) }

func (e *entity) footprint() int { return footprint(e.value) + e.group.footprint() }
