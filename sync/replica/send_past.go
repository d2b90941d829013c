package replica

import (
	"math"
	"math/bits"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// pastValues is the values that one of our entities has had lately, by the tick of each change. They are its receivers'
// baselines. A sender reads a few for every entity in every tick, so they lie in one block of memory, and those of an
// entity that keeps changing are found without a search.
type pastValues struct {
	cells []int32  // a ring of samples, each its tick and its ints
	blobs []string // of the same samples

	head, count, size int16 // in samples; size is 0 or a power of two
	intsEach          int32
	blobsEach         int32
	// There is a sample of every tick from unbroken to newest, unless it has been dropped.
	unbroken, newest int32
}

func (p *pastValues) len() int { return int(p.count) }

func (p *pastValues) reset() { p.count = 0 }

func (p *pastValues) place(i int) int { return (int(p.head) + i) & int(p.size-1) }

// tick is that of sample i, counting from the oldest.
func (p *pastValues) tick(i int) int {
	if tick := int(p.newest) - (p.len() - 1 - i); tick >= int(p.unbroken) {
		return tick
	}
	return int(*p.cell(i))
}

// cell is where sample i begins, with its tick.
func (p *pastValues) cell(i int) *int32 { return &p.cells[p.place(i)*int(p.intsEach+1)] }

// value is that of sample i. It shares the ring's memory.
func (p *pastValues) value(i int) codec.Value {
	at := p.place(i)
	ints := int(p.intsEach)
	blobs := int(p.blobsEach)
	return codec.Value{Ints: p.cells[at*(ints+1)+1:][:ints:ints], Blobs: p.blobs[at*blobs:][:blobs:blobs]}
}

// oldest is the tick of the first sample, or later than any if there is none.
func (p *pastValues) oldest() int {
	if p.count == 0 {
		return math.MaxInt32
	}
	return p.tick(0)
}

// before returns the index of the newest sample of this tick or an earlier one, or -1.
func (p *pastValues) before(tick int) int {
	i := p.len() - 1 - max(int(p.newest)-max(tick, int(p.unbroken)), 0)
	for tick < int(p.unbroken) && i >= 0 && int(*p.cell(i)) > tick {
		i--
	}
	return max(i, -1)
}

// chosen returns, in buffer, the baselines that codec.Choose has chosen, counting back from a tick.
func (p *pastValues) chosen(buffer *[codec.MaxPast]codec.Sample, newest int, chosen uint32) []codec.Sample {
	n, ints := 0, int(p.intsEach)
	for ; chosen != 0; chosen &= chosen - 1 {
		s, tick := &buffer[n], newest-bits.TrailingZeros32(chosen)
		i := p.before(tick)
		s.Tick = tick
		s.Ints = p.cells[p.place(i)*(ints+1)+1:][:ints]
		if p.blobsEach > 0 {
			s.Blobs = p.value(i).Blobs
		}
		n++
	}
	return buffer[:n]
}

// keepFrom drops the samples that a later one has replaced by this tick, and any more that leave no room for another.
func (p *pastValues) keepFrom(tick int) {
	for p.count > 1 && p.tick(1) <= tick || p.count == maxPast {
		p.head = int16(p.place(1))
		p.count--
	}
}

// add copies a value in, unless there is one of that tick or a later one.
func (p *pastValues) add(tick int, v codec.Value) {
	if len(v.Ints) != int(p.intsEach) || len(v.Blobs) != int(p.blobsEach) {
		*p = pastValues{intsEach: int32(len(v.Ints)), blobsEach: int32(len(v.Blobs))}
	}
	if p.count > 0 && tick <= int(p.newest) {
		return
	}
	if p.count == p.size {
		p.grow()
	}
	if p.count == 0 || tick != int(p.newest)+1 {
		p.unbroken = int32(tick)
	}
	p.put(p.len(), tick, v)
	p.newest, p.count = int32(tick), p.count+1
}

func (p *pastValues) put(i, tick int, v codec.Value) {
	*p.cell(i) = int32(tick)
	to := p.value(i)
	copy(to.Ints, v.Ints)
	if len(v.Blobs) > 0 {
		copy(to.Blobs, v.Blobs)
	}
}

func (p *pastValues) grow() {
	old := *p
	p.head, p.size = 0, max(1, 2*p.size)
	p.cells, p.blobs = make([]int32, int32(p.size)*(p.intsEach+1)), make([]string, int32(p.size)*p.blobsEach)
	for i := range old.len() {
		p.put(i, old.tick(i), old.value(i))
	}
}
