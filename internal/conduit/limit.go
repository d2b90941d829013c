package conduit

// limit is the room that a transport with a congestion control of its own has given.
type limit struct {
	given bool
	room  int
	lead  int // the recent bytes of chunks, less those of tails
}

// Limit says how many bytes the transport will take before the next call. One packet may overdraw that. From the
// first call on, the Conduit leaves congestion to the transport, and keeps only to its Budget.
func (c *Conduit) Limit(room int) { c.limit.given, c.limit.room = true, room }

func (l *limit) spend(size, chunkBytes, tailBytes int) {
	if l.given {
		l.room -= size
		l.lead = min(max(l.lead+chunkBytes-tailBytes, 0), 4*MaxPacket)
	}
}

// tailsFirst reports whether there is no room for both, and chunks have had more than a packet's lead.
func (l *limit) tailsFirst() bool { return l.room < 2*MaxPacket && l.lead > MaxPacket }
