package fixed

import (
	"math"
	"math/bits"
	"strconv"
)

// Num is a number in 2^32nds.
type Num int64

const fractionBits = 32

// Some numbers.
const (
	One  Num = 1 << fractionBits
	Half     = One / 2
	Pi   Num = 13493037705
	Max  Num = math.MaxInt64
	Min      = -Max
)

// Int returns a whole number.
func Int(n int) Num { return Ratio(n, 1) }

// Ratio returns a fraction, such as Ratio(981, 100) for 9.81, to the nearest step.
func Ratio(a, b int) Num { return Num(a).Div(Num(b)) }

// FromFloat returns the nearest Num, or 0 for NaN. That is the same everywhere for the same float, so it suits
// constants and numbers read from a file, and not the results of float arithmetic.
func FromFloat(x float64) Num {
	steps := math.Round(math.Ldexp(math.Abs(x), fractionBits))
	switch {
	case math.IsNaN(x):
		return 0
	case steps >= math.MaxInt64:
		return signed(math.MaxUint64, x < 0)
	}
	return signed(uint64(steps), x < 0)
}

// Float is for drawing.
func (a Num) Float() float64 { return math.Ldexp(float64(a), -fractionBits) }

// Floor returns the greatest whole number that is not above a.
func (a Num) Floor() int { return int(a >> fractionBits) }

// Round returns the nearest whole number, and the greater of two.
func (a Num) Round() int { return int((a>>(fractionBits-1) + 1) >> 1) }

func (a Num) String() string { return strconv.FormatFloat(a.Float(), 'f', -1, 64) }

// Abs returns a without its sign.
func (a Num) Abs() Num { return signed(a.size(), false) }

func (a Num) size() uint64 {
	if a < 0 {
		return -uint64(a)
	}
	return uint64(a)
}

func signed(size uint64, negative bool) Num {
	n := Num(min(size, uint64(Max)))
	if negative {
		return -n
	}
	return n
}

// Mul returns a times b, to the nearest step. Halves round away from zero, so a mirrored game plays alike.
func (a Num) Mul(b Num) Num {
	hi, lo := bits.Mul64(a.size(), b.size())
	lo, carry := bits.Add64(lo, uint64(Half), 0)
	hi += carry
	size := hi<<fractionBits | lo>>fractionBits
	if hi>>fractionBits != 0 {
		size = math.MaxUint64
	}
	return signed(size, a < 0 != (b < 0))
}

// Div returns a over b, rounded as by Mul. Over zero it is Max, Min or 0, by the sign of a.
func (a Num) Div(b Num) Num { return a.over(b.size(), b < 0) }

func (a Num) over(divisor uint64, negative bool) Num {
	lo, carry := bits.Add64(a.size()<<fractionBits, divisor/2, 0)
	hi := a.size()>>fractionBits + carry
	size := uint64(math.MaxUint64)
	if hi < divisor {
		size, _ = bits.Div64(hi, lo, divisor)
	} else if a == 0 {
		size = 0
	}
	return signed(size, a < 0 != negative)
}

// Sqrt returns the square root, less than a step too low. That of a negative number is 0.
func (a Num) Sqrt() Num {
	size := uint64(max(a, 0))
	return Num(root(size>>fractionBits, size<<fractionBits))
}

// root returns the floor of the square root of a number of 128 bits, which is at most 3·2^126.
func root(hi, lo uint64) uint64 {
	// Processors may differ in this first guess, but not in where the exact steps take it.
	x := uint64(math.Sqrt(math.Ldexp(float64(hi), 64)+float64(lo))/2) * 2
	if x > hi {
		q, _ := bits.Div64(hi, lo, x)
		x = x/2 + q/2
	}
	above := func(x uint64) bool {
		h, l := bits.Mul64(x, x)
		return h > hi || h == hi && l > lo
	}
	for above(x) {
		x--
	}
	for !above(x + 1) {
		x++
	}
	return x
}
