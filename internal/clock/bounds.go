package clock

import (
	"math"
	"time"
)

// Never is later than any time, and LongAgo earlier. The time since LongAgo does not overflow.
const (
	Never   = time.Duration(math.MaxInt64)
	LongAgo = -Never / 2
)
