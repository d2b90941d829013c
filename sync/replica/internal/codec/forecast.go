package codec

import "math"

// A forecast has a symbol for each number in a window around the first model's centre, and
// then an escape symbol, which says that the number follows whole.
const (
	window = 1 << 14
	escape = certain >> 9
	// mass is the probability that the curves share out. Each symbol gets 2 on top of its share, so that rounding can
	// neither empty it nor reorder the bounds.
	mass = certain - 2*window - escape
)

// curve is Student's t with two degrees of freedom, whose tails are heavy and
// whose integral needs only a square root.
type curve struct {
	centre, spread, weight float64
	share                  float64 // how much it adds to the probability of the symbol last measured
}

// forecast is the distribution of one number, a mixture of curves.
type forecast struct {
	curves   [modelCount]curve
	total    float64 // of the weights
	first    int64   // the number that symbol 0 stands for
	from, to uint32  // the bounds of the symbol last measured
}

// measure finds the bounds of symbol i. A symbol's upper bound and the next
// one's lower come from the same operations, and so are equal.
func (p *forecast) measure(i int64) {
	x, parts := float64(p.first+i), mass/2/p.total
	var under, over float64
	for k := range modelCount {
		v := &p.curves[k]
		square, weight := float64(v.spread*v.spread), v.weight*parts
		left, right := x-0.5-v.centre, x+0.5-v.centre
		left = float64(left / math.Sqrt(square+float64(left*left)) * weight)
		right = float64(right / math.Sqrt(square+float64(right*right)) * weight)
		under, over, v.share = under+left, over+right, right-left
	}
	p.from, p.to = uint32(int64(under+mass/2)+2*i), uint32(int64(over+mass/2)+2*i+2)
	switch i {
	case 0:
		p.from = 0
	case window:
		p.to = certain
	}
}

// code codes n and returns it, and leaves its symbol measured.
func (p *forecast) code(c *coder, f *field, n int32) int32 {
	p.first = f.clamp(p.curves[0].centre) - window/2
	i := int64(n) - p.first
	c.ready()
	if c.reading() {
		i = p.search(c, f)
	} else {
		if i < 0 || i > window {
			i = window
		}
		p.measure(i)
	}
	c.take(p.from, p.to)
	number := p.first + i
	if i == window {
		number = f.lo + int64(c.raw(uint32(int64(n)-f.lo), f.width))
	}
	if c.reading() {
		number = f.checkRange(c.r, number)
	}
	return int32(number)
}

// search finds the symbol being read, in widening strides from the centre of
// the heaviest curve and then by halves.
func (p *forecast) search(c *coder, f *field) int64 {
	best := &p.curves[0]
	for k := range modelCount {
		if p.curves[k].weight > best.weight {
			best = &p.curves[k]
		}
	}
	lo, hi := int64(0), int64(window)
	i, stride := f.clamp(math.Floor(best.centre+0.5))-p.first, 1+int64(min(best.spread, window))
	for ; ; stride *= 2 {
		if i < lo || i > hi {
			i, stride = (lo+hi)/2, window
		}
		p.measure(i)
		switch {
		case lo < i && c.below(p.from):
			hi, i = i-1, i-stride
		case i < hi && !c.below(p.to):
			lo, i = i+1, i+stride
		default:
			return i
		}
	}
}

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
