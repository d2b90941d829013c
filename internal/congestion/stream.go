package congestion

import "time"

// repairTrips is how many round trips a stream may take to notice a lost segment, repair it, and clear its backlog.
const repairTrips = 2

// stream filters the round trips of a route that runs over TCP. There a lost segment holds up all that follow it,
// which looks like a queue but does not last. So a window stops growing at once, but is cut only by the least of
// the recent round trips.
type stream struct {
	least, before time.Duration // of the present period, and of the last
	ends          time.Duration // the present period
	held          bool          // the last round trip was well above the least
}

func (s *stream) filter(now, trip time.Duration) time.Duration {
	if s.ends == 0 {
		s.least = trip
	}
	if now >= s.ends {
		s.ends = now + repairTrips*min(s.least, trip)
		s.before, s.least = s.least, trip
	}
	s.least = min(s.least, trip)
	least := min(s.least, s.before)
	s.held = trip-least > target/2
	return least
}
