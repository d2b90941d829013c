package directory

import (
	"maps"
	"time"
)

// allowance is a rate: burst tokens at once, and then one in each period.
type allowance struct {
	period time.Duration
	burst  int
}

// bucket is a token bucket, kept as the time at which it is full again.
type bucket time.Duration

// wait is how long it takes until the bucket has a token.
func (a allowance) wait(now time.Duration, b bucket) time.Duration {
	return max(0, time.Duration(b)-now-time.Duration(a.burst-1)*a.period)
}

// less returns the bucket with a token fewer, which may leave it in debt.
func (a allowance) less(now time.Duration, b bucket) bucket {
	return max(b, bucket(now)) + bucket(a.period)
}

// allowances gives each address, or each address in each room, a token bucket.
type allowances[K comparable] struct {
	allowance
	buckets map[K]bucket
}

func newAllowances[K comparable](period time.Duration, burst int) allowances[K] {
	return allowances[K]{allowance{period, burst}, map[K]bucket{}}
}

func (a allowances[K]) spent(now time.Duration, source K) bool {
	return a.wait(now, a.buckets[source]) > 0
}

// charge spends a token, and runs into debt if there is none: many requests may have found the same
// last token while they waited for the other nodes. An address that there is no room to remember goes
// free, since each connection has a limit too, and turning everyone away would be worse.
func (a allowances[K]) charge(now time.Duration, source K) {
	if b, known := a.buckets[source]; known || len(a.buckets) < maxSources {
		a.buckets[source] = a.less(now, b)
	}
}

// forget drops the buckets that have filled up again.
func (a allowances[K]) forget(now time.Duration) {
	maps.DeleteFunc(a.buckets, func(_ K, b bucket) bool { return time.Duration(b) <= now })
}
