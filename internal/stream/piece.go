package stream

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/tandem/tandem/internal/wire"
)

// QUIC insists on packets of 1,200 bytes or more, which is more than a path
// carries, so a long packet travels as two halves:
//
//	[0] [packet]
//	[1] [number: 2] [first half]
//	[2] [number: 2] [second half]
const (
	pieceWhole byte = iota
	pieceFirst
	pieceSecond

	halfHeader = 3
	// maxPacket is the most that quic-go sends or reads.
	maxPacket = 1452
	maxHalf   = maxPacket / 2
)

// cut emits the pieces of a packet of at most maxPacket bytes, each in scratch.
func cut(scratch, packet []byte, number uint16, emit func(piece []byte)) {
	if 1+len(packet) <= wire.MaxPayload {
		emit(append(append(scratch[:0], pieceWhole), packet...))
		return
	}
	middle := len(packet) / 2
	emit(append(binary.BigEndian.AppendUint16(append(scratch[:0], pieceFirst), number), packet[:middle]...))
	emit(append(binary.BigEndian.AppendUint16(append(scratch[:0], pieceSecond), number), packet[middle:]...))
}

// reassembler puts halves together. A half waits in the one slot that its source and
// number hash to, until another takes its place. So memory is fixed, nothing
// needs to expire, and as the seed is secret a stranger cannot aim at a slot.
// A wrong match makes a packet that QUIC fails to decrypt.
type reassembler struct {
	seed  maphash.Seed
	slots []half
}

type packetName struct {
	from   wire.Addr
	number uint16
}

type half struct {
	of    packetName
	kind  byte // pieceWhole if the slot is empty
	bytes []byte
}

func newReassembler(slots int) reassembler {
	return reassembler{maphash.MakeSeed(), make([]half, slots)}
}

// add appends to dst the packet that piece completes, if it does.
func (r *reassembler) add(dst []byte, from wire.Addr, piece []byte) []byte {
	if len(piece) == 0 || len(piece) > wire.MaxPayload {
		return dst
	}
	kind := piece[0]
	if kind == pieceWhole {
		return append(dst, piece[1:]...)
	}
	if kind > pieceSecond || len(piece) <= halfHeader || len(piece) > halfHeader+maxHalf {
		return dst
	}
	name := packetName{from, binary.BigEndian.Uint16(piece[1:])}
	bytes := piece[halfHeader:]
	slot := &r.slots[maphash.Comparable(r.seed, name)%uint64(len(r.slots))]
	if slot.kind == pieceWhole || slot.kind == kind || slot.of != name {
		*slot = half{name, kind, append(slot.bytes[:0], bytes...)}
		return dst
	}
	slot.kind = pieceWhole
	if kind == pieceFirst {
		return append(append(dst, bytes...), slot.bytes...)
	}
	return append(append(dst, slot.bytes...), bytes...)
}
