package fixed

import "math/bits"

// Vec2 is a point or a direction in a plane. Each product in its methods is rounded as by Num.Mul.
type Vec2 struct{ X, Y Num }

// Add returns the sum.
func (a Vec2) Add(b Vec2) Vec2 { return Vec2{a.X + b.X, a.Y + b.Y} }

// Sub returns the way from b to a.
func (a Vec2) Sub(b Vec2) Vec2 { return Vec2{a.X - b.X, a.Y - b.Y} }

// Scale multiplies both parts.
func (a Vec2) Scale(k Num) Vec2 { return Vec2{a.X.Mul(k), a.Y.Mul(k)} }

// Dot returns the dot product.
func (a Vec2) Dot(b Vec2) Num { return a.X.Mul(b.X) + a.Y.Mul(b.Y) }

// Cross is positive if b lies anticlockwise of a, with Y upwards.
func (a Vec2) Cross(b Vec2) Num { return a.X.Mul(b.Y) - a.Y.Mul(b.X) }

// Len returns the length, less than a step too low. The squares that it sums cannot overflow.
func (a Vec2) Len() Num { return Vec3{X: a.X, Y: a.Y}.Len() }

// Unit returns a with a length of 1, or zero for zero. Each part is within two steps if a is at least as long.
func (a Vec2) Unit() Vec2 {
	u := Vec3{X: a.X, Y: a.Y}.Unit()
	return Vec2{u.X, u.Y}
}

// Angle is Atan2 of its parts.
func (a Vec2) Angle() Num { return Atan2(a.Y, a.X) }

// Rotate turns a from the X axis towards the Y axis, by an angle in radians.
func (a Vec2) Rotate(angle Num) Vec2 {
	sin, cos := angle.Sin(), angle.Cos()
	return Vec2{a.X.Mul(cos) - a.Y.Mul(sin), a.X.Mul(sin) + a.Y.Mul(cos)}
}

// Vec3 is Vec2 in space.
type Vec3 struct{ X, Y, Z Num }

// Add returns the sum.
func (a Vec3) Add(b Vec3) Vec3 { return Vec3{a.X + b.X, a.Y + b.Y, a.Z + b.Z} }

// Sub returns the way from b to a.
func (a Vec3) Sub(b Vec3) Vec3 { return Vec3{a.X - b.X, a.Y - b.Y, a.Z - b.Z} }

// Scale multiplies all parts.
func (a Vec3) Scale(k Num) Vec3 { return Vec3{a.X.Mul(k), a.Y.Mul(k), a.Z.Mul(k)} }

// Dot returns the dot product.
func (a Vec3) Dot(b Vec3) Num { return a.X.Mul(b.X) + a.Y.Mul(b.Y) + a.Z.Mul(b.Z) }

// Cross returns the cross product.
func (a Vec3) Cross(b Vec3) Vec3 {
	return Vec3{a.Y.Mul(b.Z) - a.Z.Mul(b.Y), a.Z.Mul(b.X) - a.X.Mul(b.Z), a.X.Mul(b.Y) - a.Y.Mul(b.X)}
}

// Len is as for a Vec2.
func (a Vec3) Len() Num { return signed(a.length(), false) }

// Unit is as for a Vec2.
func (a Vec3) Unit() Vec3 {
	length := a.length()
	return Vec3{a.X.over(length, false), a.Y.over(length, false), a.Z.over(length, false)}
}

func (a Vec3) length() uint64 {
	var hi, lo uint64
	for _, part := range [...]Num{a.X, a.Y, a.Z} {
		h, l := bits.Mul64(part.size(), part.size())
		sum, carry := bits.Add64(lo, l, 0)
		hi = hi + h + carry
		lo = sum
	}
	return root(hi, lo)
}
