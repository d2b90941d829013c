package arena

import "math/bits"

// Unit is a fighter's radius, and the fixed-point 1 of all lengths.
const Unit = 1 << 10

// Vector is a position from the floor's centre, a direction, or a velocity a
// frame. Y points up.
type Vector struct{ X, Y int32 }

func (v Vector) plus(w Vector) Vector  { return Vector{v.X + w.X, v.Y + w.Y} }
func (v Vector) minus(w Vector) Vector { return Vector{v.X - w.X, v.Y - w.Y} }

// times scales by num/den. It rounds towards zero, which favours no direction.
func (v Vector) times(num, den int64) Vector {
	return Vector{int32(int64(v.X) * num / den), int32(int64(v.Y) * num / den)}
}

// resized points the same way with another length. Zero stays zero.
func (v Vector) resized(length int64) Vector {
	return v.times(length, max(v.length(), 1))
}

func (v Vector) dot(w Vector) int64 {
	return int64(v.X)*int64(w.X) + int64(v.Y)*int64(w.Y)
}

// within is length() < distance, without the root.
func (v Vector) within(distance int64) bool {
	return uint64(v.dot(v)) < uint64(distance*distance)
}

// length rounds down. Newton's method, started above the root, falls until it
// gets there.
func (v Vector) length() int64 {
	square := uint64(v.dot(v))
	if square == 0 {
		return 0
	}
	root := uint64(1) << ((bits.Len64(square) + 1) / 2)
	for next := (root + square/root) / 2; next < root; next = (root + square/root) / 2 {
		root = next
	}
	return int64(root)
}
