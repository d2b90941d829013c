package conduit

import (
	"encoding/binary"
	"math"
)

// A packet, with v for a uvarint:
//
//	[3: 21 bits of seq, 3 of flags][v seq - horizon]
//	[v length][report]   if hasReport; see report.go
//	[chunk]...           if hasChunks
//	[tail]
//
// One with neither chunks nor tail leaves its seq to the next, and so shows how
// many went before it. The fourth byte is never 0, so the caller can mark packets of its own.
const (
	hasReport = 1 << iota
	hasChunks
	isProd // asks for a report

	flagBits = 3
	seqBits  = 21
)

// A chunk is a piece of a message, or a receipt for all up to a number:
//
//	[1: lane and flags][v number]   and no more, if isReceipt
//	[v size]                        if isCompressed
//	[v stored length]
//	[v index]                       if that is over pieceSize
//	[piece]
const (
	laneMask     = 3
	isReceipt    = 1 << 2
	isCompressed = 1 << 3
	hasNext      = 1 << 4

	// pieceSize leaves room for the headers and a usual report.
	pieceSize = 1024
	// maxChunks, a packet, bounds what the sender remembers of packets in flight.
	maxChunks = 64
)

// widen returns the number closest to near that ends in the seqBits of low.
func widen(low uint32, near int64) int64 {
	const spare = 32 - seqBits
	return near + int64(int32((low-uint32(near))<<spare)>>spare)
}

type chunk struct {
	lane         Lane
	receipt      bool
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
	if k.receipt {
		b[start] |= isReceipt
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

// reader yields zeros once it has failed.
type reader struct {
	rest   []byte
	failed bool
	huge   bool // it did at a message beyond MaxMessage
}

func (r *reader) require(ok bool) {
	if !ok {
		r.rest, r.failed = nil, true
	}
}

func (r *reader) uvarint(limit uint64) uint64 {
	v, n := binary.Uvarint(r.rest)
	if r.require(n > 0 && v <= limit); r.failed {
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

func (r *reader) int(limit int) int { return int(r.uvarint(uint64(limit))) }

func (r *reader) bytes(n int) (b []byte) {
	if r.require(n <= len(r.rest)); !r.failed {
		b, r.rest = r.rest[:n], r.rest[n:]
	}
	return b
}

func (r *reader) chunk() (k chunk, more bool) {
	flags := r.int(2*hasNext - 1)
	k.lane, k.receipt = Lane(flags&laneMask), flags&isReceipt != 0
	k.number = r.uvarint(math.MaxInt64)
	if k.receipt {
		r.require(k.lane != Unreliable)
		return k, flags&hasNext != 0
	}
	size := r.uvarint(math.MaxUint64)
	if r.huge = size > MaxMessage; r.huge {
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

// parts is a packet whose syntax, outside the report, is sound.
type parts struct {
	flags                byte
	seq, horizon         int64
	report, chunks, tail []byte
	huge                 bool // as in reader; nothing else is then sound
}

func parse(packet []byte, near int64) (p parts, ok bool) {
	if len(packet) < 4 || len(packet) > MaxPacket {
		return p, false
	}
	word := binary.LittleEndian.Uint32(packet)
	p.flags, p.seq = byte(word&(1<<flagBits-1)), widen(word>>flagBits, near)
	r := reader{rest: packet[3:]}
	p.horizon = p.seq - int64(r.int(maxOpen+1))
	if p.flags&hasReport != 0 {
		p.report = r.bytes(r.int(MaxPacket))
	}
	from := r.rest
	for more := p.flags&hasChunks != 0; more; {
		_, more = r.chunk()
	}
	p.chunks, p.tail, p.huge = from[:len(from)-len(r.rest)], r.rest, r.huge
	return p, !r.failed && p.horizon >= 0 && p.horizon < p.seq
}

func appendHeader(b []byte, seq, horizon int64) []byte {
	word := uint32(seq) << flagBits
	return binary.AppendUvarint(append(b, byte(word), byte(word>>8), byte(word>>16)), uint64(seq-horizon))
}
