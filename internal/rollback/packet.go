package rollback

// A packet is a string of bits. Frames are given relative to its base.
//
//	version    Uint(2), of the sender's view
//	base       16 bits: the low bits of the first frame that the sender has not settled
//	header     1 bit; 0 in the further packets of a tick whose inputs overflow
//	  unusual    1 bit, then: bare 1 bit, lost 1 bit, gap 1 bit, own 1 bit, burst Uint(0)
//	  serial     1 bit, then 6 bits: from a serving host, the number of the packet
//	  acks       1 bit, then Int(0): the first of your tentative inputs that I lack
//	  running    1 bit
//	    1:         position  Int(6), in sixteenths of a frame
//	    0:         begun 1 bit; if 0: ready 1 bit, counting 1 bit, then Int(6) ms to the start
//	  horizon    1 bit, then Int(5)
//	  timing     1 bit
//	    stamp      16 bits
//	    echo       1 bit, then 16 bits
//	    gap        1 bit, then Int(7), in thirty-seconds of a frame
//	    stable     1 bit, then Uint(3): how far before its base a serving host's Stable is
//	  digest     see writeDigest
//	  detail     see writeDetail
//	runs, each after a 1 bit, and then a 0 bit:
//	  alike      1 bit, but not in the first run: it is as the one before, for the next seat. If not:
//	    final      1 bit; 0 for tentative
//	    alone      1 bit: the first input is coded against nothing
//	    seat       Uint(0)
//	    first      Int(2)
//	    count      Uint(3); with 0 it is a record, as in record.go
//	  masked     1 bit, if it is final and not alone
//	  inputs     see delta.Write, or delta.WriteMasked
//
// bare says that the sender lacks the final frame before its base, or the numbers of
// the seats' last batches. lost says that it no longer has the final frames that the receiver needs. gap and burst
// are explained in repeat.go, and own in crowd.go.
const (
	positionUnit = 1.0 / 16
	gapUnit      = 1.0 / 32
	timingEvery  = 4  // packets
	runHeader    = 80 // bits, at most

	// maxBehind is how many of our tentative inputs a peer in a mesh can honestly lack.
	maxBehind = 2 * (MaxWindow + MaxInputDelay + 1)
	// maxAhead is how far past our settled frames a tentative input is kept.
	maxAhead = history - maxLate - 2
	// feedBytes bounds, roughly, the final frames sent to one peer in one tick.
	feedBytes = 32 << 10
)

// run is the header of one seat's inputs.
type run struct {
	final, alone       bool
	seat, first, count int
}

// next is the run that is alike.
func (r run) next() run {
	r.seat++
	return r
}
