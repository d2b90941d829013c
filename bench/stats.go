package main

import (
	"cmp"
	"slices"
	"time"
)

func median[T cmp.Ordered](values []T) T {
	slices.Sort(values)
	return values[len(values)/2]
}

// quantile is in microseconds.
func quantile(times []time.Duration, q float64) float64 {
	slices.Sort(times)
	return float64(times[int(q*float64(len(times)-1))]) / float64(time.Microsecond)
}

// p95 is the 95th percentile, in milliseconds.
func p95(times []time.Duration) float64 { return quantile(times, 0.95) / 1000 }

func meanAndP99(values []float64) (mean, p99 float64) {
	if len(values) == 0 {
		return 0, 0
	}
	slices.Sort(values)
	for _, v := range values {
		mean += v
	}
	return mean / float64(len(values)), values[len(values)*99/100]
}
