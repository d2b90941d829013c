package conduit

import (
	"encoding/binary"
	"math"
)

// A packet, with v for a uvarint:
//
//	[3: 21 bits of seq, 3 of flags][v seq - watermark]
//	[v length][ack]   if hasAck; see ack.go
//	[chunk]...           if hasChunks
//	[tail]
//
// A packet with neither chunks nor tail carries the seq of the next one, which tells the receiver how many
// have been sent. The fourth byte is never 0, so the caller can use that to mark packets of its own.
const (
	hasAck = 1 << iota
	hasChunks
	isPoll // asks for an ack

	flagBits = 3
	seqBits  = 21
)

// A chunk is a piece of a message, or a credit, which says that a lane's messages have been read up to a number:
//
//	[1: lane and flags][v number]   and no more, if isCredit
//	[v size]                        if isCompressed
//	[v stored length]
//	[v index]                       if that is over pieceSize
//	[piece]
const (
	laneMask     = 3
	isCredit     = 1 << 2
	isCompressed = 1 << 3
	hasNext      = 1 << 4

	// pieceSize leaves room for the headers and a usual ack.
	pieceSize = 1024
	// maxChunks is the most in one packet. It bounds what the sender remembers of packets in flight.
	maxChunks = 64
)

// widen returns the number closest to near that ends in the seqBits of low.
func widen(low uint32, near int64) int64 {
	const spare = 32 - seqBits
	return near + int64(int32((low-uint32(near))<<spare)>>spare)
}

type chunk struct {
	lane         Lane
	credit       bool
	number       uint64
	size, stored int // of the whole message; stored is less if it is compressed
	index        int
	piece        []byte
}

func pieces(stored int) int { return max(1, (stored+pieceSize-1)/pieceSize) }

func pieceLen(stored, index int) int { return min(pieceSize, stored-index*pieceSize) }

// appendHead writes all but the piece.
func (k *chunk) appendHead(b []byte) []byte {
	start := len(b)
	b = binary.AppendUvarint(append(b, byte(k.lane)), k.number)
	if k.credit {
		b[start] |= isCredit
		return b
	}
	if k.stored < k.size {
		b[start] |= isCompressed
		b = binary.AppendUvarint(b, uint64(k.size))
	}
	b = binary.AppendUvarint(b, uint64(k.stored))
	if k.stored > pieceSize {
		b = binary.AppendUvarint(b, uint64(k.index))
	}
	return b
}

// reader parses the bytes of a packet. It yields zeros once it has failed.
type reader struct {
	rest   []byte
	failed bool
	huge   bool // it failed at a message that is larger than MaxMessage
}

// require fails the reader unless ok, and reports whether it is still sound.
func (r *reader) require(ok bool) bool {
	if !ok {
		r.rest, r.failed = nil, true
	}
	return !r.failed
}

func (r *reader) uvarint(limit uint64) uint64 {
	v, n := binary.Uvarint(r.rest)
	if !r.require(n > 0 && v <= limit) {
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

func (r *reader) int(limit int) int { return int(r.uvarint(uint64(limit))) }

func (r *reader) bytes(n int) (b []byte) {
	if r.require(n <= len(r.rest)) {
		b, r.rest = r.rest[:n], r.rest[n:]
	}
	return b
}

func (r *reader) chunk() (k chunk, more bool) {
	flags := r.int(2*hasNext - 1)
	k.lane, k.credit = Lane(flags&laneMask), flags&isCredit != 0
	k.number = r.uvarint(math.MaxInt64)
	if k.credit {
		r.require(k.lane != Unreliable)
		return k, flags&hasNext != 0
	}
	size := r.uvarint(math.MaxUint64)
	if size > MaxMessage {
		r.huge = true
		r.require(false)
		return k, false
	}
	k.size, k.stored = int(size), int(size)
	if flags&isCompressed != 0 {
		k.stored = r.int(k.size)
		r.require(k.stored < k.size)
	}
	if k.stored > pieceSize {
		k.index = r.int(pieces(k.stored) - 1)
	}
	k.piece = r.bytes(pieceLen(k.stored, k.index))
	return k, flags&hasNext != 0
}

// parsed is a packet whose syntax has been checked, but for its ack.
type parsed struct {
	flags             byte
	seq, watermark    int64
	ack, chunks, tail []byte
	huge              bool // it names a message that is too large, and no other field is valid
}

func parse(packet []byte, near int64) (p parsed, ok bool) {
	if len(packet) < 4 || len(packet) > MaxPacket {
		return p, false
	}
	word := binary.LittleEndian.Uint32(packet)
	p.flags = byte(word & (1<<flagBits - 1))
	p.seq = widen(word>>flagBits, near)
	r := reader{rest: packet[3:]}
	p.watermark = p.seq - int64(r.int(maxInFlight+1))
	if p.flags&hasAck != 0 {
		p.ack = r.bytes(r.int(MaxPacket))
	}
	from := r.rest
	for more := p.flags&hasChunks != 0; more; {
		_, more = r.chunk()
	}
	p.chunks = from[:len(from)-len(r.rest)]
	p.tail = r.rest
	p.huge = r.huge
	return p, !r.failed && p.watermark >= 0 && p.watermark < p.seq
}

func appendHeader(b []byte, seq, watermark int64) []byte {
	word := uint32(seq) << flagBits
	return binary.AppendUvarint(append(b, byte(word), byte(word>>8), byte(word>>16)), uint64(seq-watermark))
}
