package path

const (
	windowWords = 32
	// windowSize is how far behind the newest a packet may be and still count.
	// The ring's last word is the one being recycled.
	windowSize = (windowWords - 1) * 64
)

// window remembers which counters have been seen, in a ring of bits.
type window struct {
	next uint64 // one above the highest seen
	seen [windowWords]uint64
}

// add notes n. It reports whether n is new and recent enough to be sure of
// that, and whether it is the highest so far.
func (rt *window) add(n uint64) (fresh, newest bool) {
	newest = n >= rt.next
	if newest {
		first := (rt.next + 63) / 64
		for i := first; i <= n/64 && i < first+windowWords; i++ {
			rt.seen[i%windowWords] = 0
		}
		rt.next = n + 1
	} else if rt.next-n > windowSize {
		return false, false
	}
	word, bit := &rt.seen[n/64%windowWords], uint64(1)<<(n%64)
	fresh = *word&bit == 0
	*word |= bit
	return fresh, newest
}
