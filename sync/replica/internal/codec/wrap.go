package codec

import "math"

// wrapped brings a number of steps into the range of a field that wraps.
func (f *field) wrapped(steps float64) float64 {
	period := float64(f.hi - f.lo)
	return steps - period*math.Floor((steps-float64(f.lo))/period)
}

// way is the steps from one number of a field to another: the shorter way, if it wraps.
func (f *field) way(from, to int32) float64 {
	steps := float64(to) - float64(from)
	if f.Wrap {
		return math.Remainder(steps, float64(f.hi-f.lo))
	}
	return steps
}

// roundWrapped quantises any finite number for a field that wraps.
func (f *field) roundWrapped(x float64) int32 {
	turn := math.Mod(x-f.Min, f.Max-f.Min)
	if turn < 0 {
		turn += f.Max - f.Min
	}
	steps := int64(math.RoundToEven((f.Min + turn) * f.scale))
	if steps >= f.hi {
		return int32(f.lo)
	}
	return int32(steps)
}
