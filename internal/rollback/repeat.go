package rollback

import (
	"time"

	"github.com/tandem/tandem/internal/delta"
)

// A peer repeats its own inputs until they are acknowledged. A host cannot afford that for everyone's, since the
// cost grows with the round trip. It repeats a final frame in a few packets, and in more for a receiver that
// reports bursts of loss. One that is left with a gap even so is sent all that it has not acknowledged.
const (
	// leastCopies leaves one gap in a million packets at 1% loss.
	leastCopies, mostCopies = 3, 32
	// repeatBytes of frames are sent whatever their age, since they cost about as much as the packet's headers.
	repeatBytes = 64
	// A burst of n packets earns n² copies, since longer ones will follow, for (n-1)² times burstMemory.
	// Two lost in a row are mostly chance, and soon forgotten. longestBurst earns all the copies.
	burstMemory, longestBurst = 3 * time.Second, 6

	serialBits = 6
)

// repeater is the host's memory of the final frames that it has sent a receiver.
type repeater struct {
	ends  [mostCopies]int // of the last packets, as a ring
	count int
}

// from notes a packet with the frames up to end, and returns the first that has not been in so many before it.
func (p *repeater) from(end, copies int) int {
	p.count++
	p.ends[p.count%mostCopies] = end
	if copies >= mostCopies || copies > p.count {
		return 0
	}
	return min(p.ends[(p.count-copies)%mostCopies], end-1) // the last frame shows a gap, even if no more follow
}

// firstFinal returns where the final frames for r begin, given their end.
func (s *outbound) firstFinal(r *remote, end int) int {
	from := r.repeater.from(end, max(leastCopies, r.burst*r.burst))
	if s.needsAll(r) || r != &s.crowd.remote && !s.serves(r) {
		return r.settled
	}
	return max(r.settled, min(from, s.ledger.reach(r.settled, end, repeatBytes)))
}

// reach returns the earliest frame, from first on, from which those up to end take about so many bytes.
func (l *ledger) reach(first, end, bytes int) int {
	room := 8 * bytes
	for f := end - 1; f >= first; f-- {
		for seat := range l.final {
			switch final := &l.final[seat]; {
			case !final.has(f - 1): // ring.code would cache a code against an input that has gone
			case final.code(f) != 0:
				_, width := final.code(f).Bits()
				room -= int(width)
			default:
				room -= delta.Bound(final.at(f-1), final.at(f))
			}
		}
		if room < 0 {
			return f + 1
		}
	}
	return first
}

// losses is what we have missed of the host's packets.
type losses struct {
	gapEnd int // final frames have come that begin here, and were of no use without those before

	serial   uint32 // of its newest packet
	numbered bool
	burst    int // the most that were lately lost in a row, if that has used up the copies
	until    time.Duration
}

// note takes the serial of a packet, which has one only while the host serves.
func (l *losses) note(now time.Duration, serial uint32, numbered bool) {
	const span = 1 << serialBits
	lost := 0
	if numbered && l.numbered {
		lost = int((serial - l.serial - 1) % span)
	}
	if lost >= span*3/4 { // it has been overtaken
		if span-1-lost >= leastCopies { // as happens once, when a link moves to a faster route
			l.until = min(l.until, now+burstMemory)
		}
		return
	}
	if now >= l.until {
		l.burst = 0
	}
	if lost >= max(l.burst, leastCopies-1) {
		l.burst = min(lost, longestBurst)
		l.until = now + time.Duration((l.burst-1)*(l.burst-1))*burstMemory
	}
	l.serial, l.numbered = serial, numbered
}
