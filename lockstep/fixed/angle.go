package fixed

import "math/bits"

// The series here are summed in 2^62nds, so that only the last rounding matters.
const (
	fineBits     = 62
	fineOne      = 1 << fineBits
	fineHalfPi   = 7244019458077122842
	fineTanPi8   = 1910222894239003202 // the tangent of π/8
	turnsARadian = 2935890503282001226 // in 2^64ths
)

func fineMul(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi<<(64-fineBits) | lo>>fineBits
}

// fineDiv needs a dividend that is no greater than the divisor.
func fineDiv(a, b uint64) uint64 {
	q, _ := bits.Div64(a>>(64-fineBits), a<<fineBits, b)
	return q
}

func coarse(fine uint64, negative bool) Num {
	const dropped = fineBits - fractionBits
	return signed((fine+1<<(dropped-1))>>dropped, negative)
}

// turns is the size of an angle in 2^64ths of a turn, without its whole turns.
func (a Num) turns() uint64 {
	hi, lo := bits.Mul64(a.size(), turnsARadian)
	return hi<<fractionBits | lo>>fractionBits
}

// Sin returns the sine of an angle in radians. It is within a step for angles up to a million, and within three for any.
func (a Num) Sin() Num { return sine(a.turns(), a < 0) }

// Cos returns the cosine, with the error of Sin.
func (a Num) Cos() Num { return sine(a.turns()+fineOne, false) }

func sine(turns uint64, negative bool) Num {
	quadrant, part := turns>>fineBits, turns%fineOne
	if quadrant%2 == 1 {
		part = fineOne - part
	}
	x := fineMul(part, fineHalfPi)
	square, sum := fineMul(x, x), uint64(fineOne)
	for n := uint64(17); n > 1; n -= 2 { // Taylor's series, by Horner's rule
		sum = fineOne - fineMul(square, sum)/(n*(n-1))
	}
	return coarse(fineMul(x, sum), quadrant >= 2 != negative)
}

// Atan2 returns the angle of the point (x, y), from -Pi to Pi, to within a step. That of the origin is 0.
func Atan2(y, x Num) Num {
	if x == 0 && y == 0 {
		return 0
	}
	angle := arctangent(fineDiv(min(x.size(), y.size()), max(x.size(), y.size())))
	if y.size() > x.size() {
		angle = fineHalfPi - angle
	}
	if x < 0 {
		angle = 2*fineHalfPi - angle
	}
	return coarse(angle, y < 0)
}

// arctangent takes a tangent from 0 to 1.
func arctangent(t uint64) uint64 {
	if t > fineTanPi8 { // the series would converge slowly
		return fineHalfPi/2 - gregory(fineDiv(fineOne-t, fineOne+t))
	}
	return gregory(t)
}

// gregory sums the arctangent's series.
func gregory(t uint64) uint64 {
	square, sum := fineMul(t, t), uint64(0)
	for n := 29; n > 0; n -= 2 {
		sum = fineOne/uint64(n) - fineMul(square, sum)
	}
	return fineMul(t, sum)
}
