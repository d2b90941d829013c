package wire

const (
	windowWords = 32
	// windowSize is how far behind the newest a packet may be and still count.
	// The ring's last word is the one being recycled.
	windowSize = (windowWords - 1) * 64
)

// ReplayWindow remembers which counters have been seen, in a ring of bits.
type ReplayWindow struct {
	next uint64 // one above the highest seen
	seen [windowWords]uint64
}

// Add notes n. It reports whether n is new and recent enough to be sure of
// that, and whether it is the highest so far.
func (w *ReplayWindow) Add(n uint64) (fresh, newest bool) {
	newest = n >= w.next
	if newest {
		first := (w.next + 63) / 64
		for i := first; i <= n/64 && i < first+windowWords; i++ {
			w.seen[i%windowWords] = 0
		}
		w.next = n + 1
	} else if w.next-n > windowSize {
		return false, false
	}
	word, bit := &w.seen[n/64%windowWords], uint64(1)<<(n%64)
	fresh = *word&bit == 0
	*word |= bit
	return fresh, newest
}

// Next is one above the highest counter so far.
func (w *ReplayWindow) Next() uint64 { return w.next }
