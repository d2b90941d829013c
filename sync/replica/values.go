package replica

// Values travel in the tail of a conduit's packet, as a string of bits:
//
//	near      1 bit; then 10 low bits of the tick, or else all 32
//	queued    10 low bits of the number of structure messages so far
//	records, each a Uint(0) and an entity's values
//
// The Uint counts the slots skipped since the last record, plus one from escape up. The values
// are coded against those of the same entity that the receiver is known to have: its definition,
// and the records in packets up to the conduit's horizon. Both ends know which those are, so a
// record need not say. After escape come 2 bits of kind, and the slot as Uint(8).
const (
	escape  = 62
	lowBits = 10

	// kindDelta is as above.
	kindDelta = 0
	// kindWhole is coded against nothing.
	kindWhole = 1
	// kindEarly is whole, and for an entity whose definition may still be on its way. It is
	// preceded by how many structure messages ago that was, as Uint(0), and its length in bits, as
	// Uint(6). It is never a baseline.
	kindEarly = 2

	// maxRecords, in bits, is the most for one group in one packet. A larger one is defined anew.
	maxRecords = (MaxPacket - 100) * 8
	// maxAddress is the most bits before a record's values.
	maxAddress = 96
	// maxPast bounds an entity's history. An owner that has lost a baseline sends the value whole.
	maxPast = 256
)
