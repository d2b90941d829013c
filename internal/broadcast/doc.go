// Package broadcast carries one stream of bytes from a sender to many receivers, whole and in order, over datagrams
// that a transport can copy. The sender transmits each byte once for all, and again for whoever reports it missing.
//
// A packet is the offset of its bytes in the stream, as a uvarint, and those bytes. One with no bytes says how far
// the stream has come. A receiver answers with a status, in uvarints: the offset up to which it has everything, and for
// each gap its distance from the last and its length.
//
// The package is pure. The caller tells each receiver where in the stream it begins and ends.
package broadcast

const (
	// MaxPacket leaves the caller room for a header of its own in a packet of 1,100 bytes.
	MaxPacket = 1090
	maxData   = MaxPacket - 10
	// maxGaps is the most in one status.
	maxGaps = 16
)

// span is the bytes from one offset up to another.
type span struct{ from, to uint64 }
