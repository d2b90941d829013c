package replica

import (
	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// history is an entity's recent values, in the order of their ticks. It is a ring whose
// samples keep their memory, so a steady entity does not allocate.
type history struct {
	ring        []sample // its length is 0 or a power of two
	head, count int
	blobBytes   int // that the ring's samples keep alive
}

type sample struct {
	codec.Sample
	seq       uint32 // of the packet that brought it; 0 for a definition
	blobBytes int32  // in the blobs that it does not share with the sample before
}

func (h *history) at(i int) *sample { return &h.ring[(h.head+i)&(len(h.ring)-1)] }

func (h *history) newest() *sample { return h.at(h.count - 1) }

func (h *history) dropOldest() { h.head, h.count = (h.head+1)&(len(h.ring)-1), h.count-1 }

// add copies a value in, unless there is one of that tick.
func (h *history) add(tick int, seq uint32, v codec.Value) {
	i := h.before(tick) + 1
	if i > 0 && h.at(i-1).Tick == tick {
		return
	}
	if h.count == len(h.ring) {
		ring := make([]sample, max(1, 2*h.count))
		for j := range h.count {
			ring[j] = *h.at(j)
		}
		h.ring, h.head = ring, 0
	}
	h.count++
	for j := h.count - 1; j > i; j-- {
		*h.at(j), *h.at(j - 1) = *h.at(j - 1), *h.at(j)
	}
	s := h.at(i)
	s.Tick, s.seq = tick, seq
	assign(&s.Value, v)
	if len(v.Blobs) > 0 && len(h.ring) > 1 {
		h.countBlobs(i)
	}
}

func (h *history) countBlobs(i int) {
	s, bytes := h.at(i), 0
	for j, blob := range s.Blobs {
		if i == 0 || j >= len(h.at(i-1).Blobs) || h.at(i - 1).Blobs[j] != blob {
			bytes += len(blob)
		}
	}
	h.blobBytes += bytes - int(s.blobBytes)
	s.blobBytes = int32(bytes)
}

// growth is about how many bytes the history holds beyond a single sample.
func (h *history) growth() int {
	if len(h.ring) <= 1 {
		return 0
	}
	return (len(h.ring)-1)*sampleBytes(h.at(0).Value) + h.blobBytes
}

// shrink frees all but the newest sample.
func (h *history) shrink() {
	if h.count > 0 {
		newest := *h.newest()
		newest.blobBytes = 0
		*h = history{ring: []sample{newest}, count: 1}
	}
}

// before returns the index of the newest sample of this tick or an earlier one, or -1.
func (h *history) before(tick int) int {
	i := h.count - 1
	for i >= 0 && h.at(i).Tick > tick {
		i--
	}
	return i
}

// dropFrom drops the samples of this tick and later.
func (h *history) dropFrom(tick int) { h.count = h.before(tick-1) + 1 }

// keepFrom drops the samples that a later one has replaced by this tick.
func (h *history) keepFrom(tick int) {
	for h.count > 1 && h.at(1).Tick <= tick {
		h.dropOldest()
	}
}
