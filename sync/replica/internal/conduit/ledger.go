package conduit

const (
	// overhead is charged for the bookkeeping of each message.
	overhead = 160
	// reserve is what a lane may hold whatever the others do.
	reserve = 256 << 10
)

// ledger is the bytes that each lane holds. Beyond their reserves, the lanes for
// the game's messages share room for one of the largest. Structure has as much to
// itself, since the others may be waiting for it.
//
// The receiver's reliable messages are always some of those that the sender is
// charged for, so an honest sender never overruns the receiver's ledger.
type ledger [lanes]int

func (l ledger) admits(lane Lane, size int) bool {
	l[lane] += size + overhead
	if lane == Structure {
		return l[lane]-reserve <= MaxMessage
	}
	excess := 0
	for _, held := range l[Ordered:] {
		excess += max(held-reserve, 0)
	}
	return excess <= MaxMessage
}

func (l *ledger) charge(lane Lane, size int) { l[lane] += size + overhead }
func (l *ledger) refund(lane Lane, size int) { l[lane] -= size + overhead }
