package conduit

const (
	// overhead is charged for the bookkeeping of each message.
	overhead = 160
	// reserve is what a lane may hold whatever the others do.
	reserve = 256 << 10
)

// usage is the bytes that each lane holds. Beyond their reserves, the game's lanes share room for one message of the
// largest size. Structure has as much to itself, since the others may be waiting for it. The receiver holds only
// reliable messages that the sender still counts, so an honest sender never exceeds its room.
type usage [lanes]int

func (u usage) admits(lane Lane, size int) bool {
	u[lane] += size + overhead
	if lane == Structure {
		return u[lane]-reserve <= MaxMessage
	}
	excess := 0
	for _, held := range u[Ordered:] {
		excess += max(held-reserve, 0)
	}
	return excess <= MaxMessage
}

func (u *usage) charge(lane Lane, size int) { u[lane] += size + overhead }
func (u *usage) refund(lane Lane, size int) { u[lane] -= size + overhead }
