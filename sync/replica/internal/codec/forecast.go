package codec

import "math"

// A forecast has a symbol for each number in a window around its heaviest curve's centre, and
// then an escape symbol, which says that the number follows whole.
const (
	window = 1 << 14
	escape = certain >> 9
	// mass is the probability that the curves share out. Each symbol gets 2 on top of its share, so that rounding can
	// neither empty it nor reorder the bounds.
	mass = certain - 2*window - escape
)

// curve is a bell with heavy tails, like Student's t with four degrees of freedom, whose integral needs only a square root.
type curve struct {
	centre   float64
	variance float64 // about five times the bell's
	weight   float64 // half of its part of mass
	share    float64 // how much it adds to the probability of the symbol last measured
}

// integral is the curve's area from its centre to x.
func (v *curve) integral(x float64) float64 {
	x -= v.centre
	u := x / math.Sqrt(v.variance+float64(x*x))
	rest := 1 - float64(u*u)
	return float64(u * v.weight * (1 + float64(rest*(0.5+float64(0.25*rest)))))
}

// forecast is the distribution of one number, a mixture of curves.
type forecast []curve

// measure returns the bounds of symbol i, where symbol 0 stands for the number first. A symbol's upper bound and the
// next one's lower come from the same operations, and so are equal.
func (p forecast) measure(first, i int64) (from, to uint32) {
	x := float64(first + i)
	var under, over float64
	for k := range p {
		v := &p[k]
		left, right := v.integral(x-0.5), v.integral(x+0.5)
		under += left
		over += right
		v.share = right - left
	}
	from, to = uint32(int64(under+mass/2)+2*i), uint32(int64(over+mass/2)+2*i+2)
	switch i {
	case 0:
		from = 0
	case window:
		to = certain
	}
	return from, to
}

// code codes n, and returns it and its probability. It leaves its symbol measured.
func (p forecast) code(c *coder, f *field, n int32) (_ int32, odds uint32) {
	best := &p[0]
	for k := 1; k < len(p); k++ {
		if p[k].weight > best.weight {
			best = &p[k]
		}
	}
	first := f.clamp(best.centre) - window/2
	i := int64(n) - first
	var from, to uint32
	c.ready()
	if c.reading() {
		i, from, to = p.search(c, f, first, best)
	} else {
		if i < 0 || i > window {
			i = window
		}
		from, to = p.measure(first, i)
	}
	c.take(from, to)
	number := first + i
	if i == window {
		number = f.lo + int64(c.raw(uint32(int64(n)-f.lo), f.width))
	}
	if c.reading() {
		number = f.checkRange(c.r, number)
	}
	return int32(number), to - from
}

// search finds the symbol being read, in widening strides from the centre of
// the heaviest curve and then by halves.
func (p forecast) search(c *coder, f *field, first int64, best *curve) (i int64, from, to uint32) {
	lo, hi := int64(0), int64(window)
	i = f.nearest(best.centre) - first
	for stride := 1 + int64(min(math.Sqrt(best.variance)/2, window)); ; stride *= 2 {
		if i < lo || i > hi {
			i, stride = (lo+hi)/2, window
		}
		from, to = p.measure(first, i)
		switch {
		case lo < i && c.below(from):
			hi, i = i-1, i-stride
		case i < hi && !c.below(to):
			lo, i = i+1, i+stride
		default:
			return i, from, to
		}
	}
}

// nearest returns the number in f's range that is nearest to x.
func (f *field) nearest(x float64) int64 { return f.clamp(math.Floor(x + 0.5)) }

// clamp returns a number in f's range that is near x.
func (f *field) clamp(x float64) int64 {
	switch {
	case x < float64(f.lo):
		return f.lo
	case x > float64(f.hi):
		return f.hi
	}
	return int64(x)
}
