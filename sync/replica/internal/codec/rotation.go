package codec

import "math"

// Prediction uses much of this, so each product that meets a sum
// is rounded by a conversion: Go may otherwise fuse the two on some processors.

func (q Quat) dot(p Quat) float64 {
	return float64(q.X*p.X) + float64(q.Y*p.Y) + float64(q.Z*p.Z) + float64(q.W*p.W)
}

func (q Quat) times(k float64) Quat {
	return Quat{float64(q.X * k), float64(q.Y * k), float64(q.Z * k), float64(q.W * k)}
}

func (q Quat) plus(p Quat) Quat { return Quat{q.X + p.X, q.Y + p.Y, q.Z + p.Z, q.W + p.W} }

func (q Quat) unit() Quat {
	square := q.dot(q)
	if square == 0 {
		return Quat{W: 1}
	}
	return q.times(1 / math.Sqrt(square))
}

// others lists the parts that are kept when each is the largest.
var others = [4][3]uint8{{1, 2, 3}, {0, 2, 3}, {0, 1, 3}, {0, 1, 2}}

func largestOf(parts *[4]float64) (index int32) {
	top := math.Abs(parts[0])
	for i := int32(1); i < 4; i++ {
		if size := math.Abs(parts[i]); size > top {
			index, top = i, size
		}
	}
	return index
}

// A rotation is four ints: a header, and the three parts other than the largest, as points on a grid
// from -1/√2 to 1/√2. The header holds the index of the largest part, and says which grid.
const (
	headerBits  = 3
	largestMask = 3
	// packedGrid is that of a PackedQuat. It has 2^bits points, so 0 falls between two of them.
	packedGrid = 0
	// centredGrid has one point fewer, so that a part which is 0 stays 0. A Quat is stored on it.
	centredGrid = 4
)

// grid is where 0 lies on one of them, in steps, and the size of a step.
type grid struct{ middle, step float64 }

func gridAround(middle float64) grid { return grid{middle, math.Sqrt2 / 2 / middle} }

// middle is that of the grid that a header names.
func (f *field) middle(header int32) float64 { return f.grids[header/centredGrid&1].middle }

// gridFor chooses the centred grid, unless q is exactly a point of the other. A peer that reads a
// PackedQuat as a Quat, and sets it again, thus leaves it as it was.
func (f *field) gridFor(q Quat) int32 {
	parts := [4]float64{q.X, q.Y, q.Z, q.W}
	middle := f.middle(packedGrid)
	for _, part := range &others[largestOf(&parts)] {
		steps := float64(parts[part]*middle*math.Sqrt2) + middle
		if math.Abs(steps-math.RoundToEven(steps)) > 1e-9 {
			return centredGrid
		}
	}
	return packedGrid
}

// pack stores a quaternion of length 1 on one of the two grids.
func (f *field) pack(dst []int32, q Quat, grid int32) {
	parts := [4]float64{q.X, q.Y, q.Z, q.W}
	largest, middle := largestOf(&parts), f.middle(grid)
	scale := math.Copysign(middle*math.Sqrt2, parts[largest])
	dst[0] = grid | largest
	for i, part := range &others[largest] {
		steps := float64(parts[part]*scale) + middle
		dst[1+i] = int32(min(max(steps+0.5, 0), 2*middle))
	}
}

// packed returns a rotation as a PackedQuat: the very one that was stored, or else the nearest.
func (f *field) packed(src []int32) PackedQuat {
	ints := [4]int32(src)
	if ints[0]&centredGrid != 0 {
		f.pack(ints[:], f.unpack(src).unit(), packedGrid)
	}
	return PackedQuat{uint8(ints[0]), uint16(ints[1]), uint16(ints[2]), uint16(ints[3])}
}

// unpack returns a quaternion of length 1, or a longer one if no rotation packs to src.
func (f *field) unpack(src []int32) Quat {
	var q [4]float64
	f.unpackParts(&q, src)
	return Quat{q[0], q[1], q[2], q[3]}
}

func (f *field) unpackParts(q *[4]float64, src []int32) {
	_ = src[3]
	grid, largest := &f.grids[src[0]/centredGrid&1], src[0]&largestMask
	a := float64((float64(src[1]) - grid.middle) * grid.step)
	b := float64((float64(src[2]) - grid.middle) * grid.step)
	c := float64((float64(src[3]) - grid.middle) * grid.step)
	kept := &others[largest]
	q[kept[0]&3], q[kept[1]&3], q[kept[2]&3], q[largest] = a, b, c, 0
	if rest := 1 - float64(a*a) - float64(b*b) - float64(c*c); rest > 0 {
		q[largest] = math.Sqrt(rest)
	}
}

func slerp(from, to Quat, t float64) Quat {
	if from.dot(to) < 0 {
		to = to.times(-1)
	}
	angle := math.Acos(min(from.dot(to), 1))
	if angle < 1e-6 {
		return to
	}
	return from.times(math.Sin((1 - t) * angle)).plus(to.times(math.Sin(t * angle))).unit()
}

func (q Quat) inverse() Quat { return Quat{-q.X, -q.Y, -q.Z, q.W} }

func (q Quat) mul(p Quat) Quat {
	return Quat{
		float64(q.W*p.X) + float64(q.X*p.W) + float64(q.Y*p.Z) - float64(q.Z*p.Y),
		float64(q.W*p.Y) + float64(q.Y*p.W) + float64(q.Z*p.X) - float64(q.X*p.Z),
		float64(q.W*p.Z) + float64(q.Z*p.W) + float64(q.X*p.Y) - float64(q.Y*p.X),
		float64(q.W*p.W) - float64(q.X*p.X) - float64(q.Y*p.Y) - float64(q.Z*p.Z),
	}
}
