package browser

import "time"

const (
	// A channel is suspect once so many datagrams in a row, over so long, have had nothing in return. The far end
	// answers ICE even after it has restarted, so the browser would never notice.
	suspectSends, suspectAfter = 8, 1500 * time.Millisecond
	// After quickTries channels in a row have failed to open, the next waits for slowRetry. A browser allows
	// a page only some hundreds between two collections of garbage.
	quickTries, quickRetry, slowRetry = 3, 250 * time.Millisecond, 20 * time.Second
	// idleLimit is how long a line may go unused.
	idleLimit = 20 * time.Second
)

// health decides when the line to one address needs a new channel.
type health struct {
	used       time.Duration // in either direction
	unanswered int
	since      time.Duration // when the first of those was sent
	failures   int
	retryAt    time.Duration
}

func (h *health) sent(now time.Duration) {
	if h.unanswered == 0 {
		h.since = now
	}
	h.used = now
	h.unanswered++
}

func (h *health) heard(now time.Duration) { *h = health{used: now} }

func (h *health) failed(now time.Duration) {
	h.failures++
	h.retryAt = now + quickRetry
	if h.failures >= quickTries {
		h.retryAt = now + slowRetry
	}
}

// wantsChannel is asked while none is opening.
func (h *health) wantsChannel(now time.Duration, hasOpen bool) bool {
	return now >= h.retryAt && (!hasOpen || h.unanswered >= suspectSends && now-h.since >= suspectAfter)
}

func (h *health) idle(now time.Duration) bool { return now-h.used >= idleLimit }
