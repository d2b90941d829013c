package codec

import "github.com/tandem/tandem/internal/wire"

// Ground is what a sender has noticed of its bodies: that they fall along one axis, and land at one level. A Survey
// finds it. It is only a hint to the forecast, so any Ground codes any values exactly. The zero one says nothing.
type Ground struct {
	axis    uint8
	rebound uint8 // the share of its speed with which a body leaves the ground, in shareUnits
	slip    uint8 // the share of its speed along the ground that it keeps at each touch, less a half, in halves of those
	pull    int32 // the acceleration, in steps a tick squared, in pullUnits
	level   int32
}

const (
	shareBits = 5
	shareUnit = 1.0 / (1<<shareBits - 1)
	pullUnit  = 1.0 / 32
	// These bound the size of a Ground that a Survey gives.
	mostPull, mostLevel = 1 << 15, 1 << 22
)

// Known reports whether g says anything.
func (g Ground) Known() bool { return g.pull != 0 }

// Write writes a Ground that is known.
func (g Ground) Write(w *wire.BitWriter) {
	w.Bits(uint32(g.axis), 2)
	w.Int(int(g.pull), 8)
	w.Int(int(g.level), 8)
	w.Bits(uint32(g.rebound), shareBits)
	w.Bits(uint32(g.slip), shareBits)
}

// ReadGround reads what Write wrote.
func ReadGround(r *wire.BitReader) Ground {
	return Ground{axis: uint8(r.Bits(2)), pull: int32(r.Int(8)), level: int32(r.Int(8)), rebound: uint8(r.Bits(shareBits)), slip: uint8(r.Bits(shareBits))}
}
