package relay

import (
	"crypto/hmac"
	"iter"
	"math/bits"

	"github.com/tandem/tandem/internal/wire"
)

// A member gives the relay a list of receivers, and then names some of them by a mask in each datagram that
// it wants copied. One serial rises over both. Unlike a relayed packet, all of these are signed: a forged
// request would be amplified, and the receivers of a copy share its key, so that any of them could seal one.
const (
	opList    Op = iota + OpBound + 1 // [4 serial][4 ID]…[8 MAC]; wire.Node leaves a slot empty
	opCopy                            // [4 serial][1 size of the mask, and markFlag][mask][body][8 MAC]
	OpCopied                          // [4 serial][4 sender][body][8 MAC]
	OpReceipt                         // [4 serial][2 requests that were copied unthrottled][8 MAC]
)

const (
	// MaxListed is the most slots in a list.
	MaxListed = 128
	// MaxCopyBody is the most that a copy carries.
	MaxCopyBody = wire.MaxDatagram - (serialEnd + 1 + len(Mask{}) + shortMACSize)

	serialEnd = 2 + 4
	// shortMACSize is enough where each guess costs a datagram, and is paid sixty times a second.
	shortMACSize = 8
	markFlag     = 0x80
)

// Mask has a bit for each slot of a list.
type Mask [MaxListed / 8]byte

// Set names a slot.
func (m *Mask) Set(slot int) { m[slot/8] |= 1 << (slot % 8) }

// from yields the slots that are named, beginning with those in one byte.
func (m *Mask) from(first int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range m {
			at := (first + i) % len(m)
			for b := m[at]; b != 0; b &= b - 1 {
				if !yield(8*at + bits.TrailingZeros8(b)) {
					return
				}
			}
		}
	}
}

func beginSerial(buf []byte, op Op, serial uint32) []byte {
	return be.AppendUint32(append(buf[:0], wire.KindRelay, byte(op)), serial)
}

func (k *Key) signShort(message []byte) []byte {
	return append(message, k.sum(message)[:shortMACSize]...)
}

// openShort returns what stands between the serial and the MAC.
func (k *Key) openShort(datagram []byte) (serial uint32, rest []byte, ok bool) {
	end := len(datagram) - shortMACSize
	if end < serialEnd || !hmac.Equal(k.sum(datagram[:end])[:shortMACSize], datagram[end:]) {
		return 0, nil, false
	}
	return be.Uint32(datagram[2:]), datagram[serialEnd:end], true
}

// List builds, in buf, a list of up to MaxListed receivers. It replaces the last.
func List(buf []byte, k *Key, serial uint32, slots []wire.ID) []byte {
	b := beginSerial(buf, opList, serial)
	for _, id := range slots {
		b = be.AppendUint32(b, uint32(id))
	}
	return k.signShort(b)
}

// Copy asks the relay to send Body to some of those on our list.
type Copy struct {
	Serial uint32
	To     Mask
	Marked bool // it wants a receipt
	Body   []byte
}

// Build builds the request in buf, which does not overlap Body.
func (c *Copy) Build(buf []byte, k *Key) []byte {
	size := len(c.To)
	for size > 0 && c.To[size-1] == 0 {
		size--
	}
	b := append(beginSerial(buf, opCopy, c.Serial), byte(size))
	if c.Marked {
		b[serialEnd] |= markFlag
	}
	return k.signShort(append(append(b, c.To[:size]...), c.Body...))
}

// parse takes what openShort returns.
func (c *Copy) parse(b []byte) bool {
	if len(b) == 0 {
		return false
	}
	size := int(b[0] &^ markFlag)
	if size > len(c.To) || size >= len(b) {
		return false
	}
	copy(c.To[:], b[1:1+size])
	c.Marked, c.Body = b[0]&markFlag != 0, b[1+size:]
	return len(c.Body) <= MaxCopyBody
}

// Copied is what the relay sends because of a Copy.
type Copied struct {
	Op     Op
	Serial uint32
	From   wire.ID // OpCopied
	Body   []byte  // OpCopied; it points into the datagram
	Count  uint16  // OpReceipt: how many of our requests have come and were not throttled
}

// IsCopied reports whether a wire.KindRelay datagram is for ParseCopied, and not for ParseReply.
func IsCopied(datagram []byte) bool {
	return len(datagram) > 1 && (Op(datagram[1]) == OpCopied || Op(datagram[1]) == OpReceipt)
}

// ParseCopied reads a copy or a receipt. k is nil before there is a ticket.
func ParseCopied(datagram []byte, k *Key) (Copied, error) {
	if k == nil {
		return Copied{}, ErrForged
	}
	switch serial, b, ok := k.openShort(datagram); {
	case !ok:
		return Copied{}, ErrForged
	case Op(datagram[1]) == OpCopied && len(b) >= 4:
		return Copied{Op: OpCopied, Serial: serial, From: wire.ID(be.Uint32(b)), Body: b[4:]}, nil
	case Op(datagram[1]) == OpReceipt && len(b) == 2:
		return Copied{Op: OpReceipt, Serial: serial, Count: be.Uint16(b)}, nil
	}
	return Copied{}, ErrMalformed
}
