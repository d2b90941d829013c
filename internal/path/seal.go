package path

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/tandem/tandem/internal/wire"
)

// A sealed datagram:
//
//	[wire.KindSealed][1 receiver's link index][3 low bytes of the counter][sealed frame][16 tag]
//
// The index picks the key and the counter is the nonce, so the header needs no
// authentication of its own.
const (
	headerSize  = 5
	tagSize     = 16
	keySize     = 16
	counterSpan = 1 << 24

	// KeyShareSize is the size of a KeyShare on the wire: [16 key][1 link index].
	KeyShareSize = keySize + 1
)

var be = binary.BigEndian

// ErrKeyShare is returned for bytes that are not a KeyShare.
var ErrKeyShare = errors.New("path: malformed key share")

// KeyShare is one side's half of a link. It holds a secret key, so it must travel
// on an encrypted and authenticated stream.
type KeyShare struct {
	key   [keySize]byte // seals what the key share's maker sends
	index byte          // marks what is sent to the key share's maker
}

// Append appends KeyShareSize bytes.
func (share KeyShare) Append(b []byte) []byte { return append(append(b, share.key[:]...), share.index) }

// ParseKeyShare reads exactly what Append wrote.
func ParseKeyShare(b []byte) (KeyShare, error) {
	if len(b) != KeyShareSize {
		return KeyShare{}, fmt.Errorf("%w: %d bytes instead of %d", ErrKeyShare, len(b), KeyShareSize)
	}
	return KeyShare{key: [keySize]byte(b), index: b[keySize]}, nil
}

// box is the cipher of one direction.
type box struct {
	aead  cipher.AEAD
	nonce [12]byte // kept here because on the stack it would escape
}

func newBox(share KeyShare) (box, error) {
	block, err := aes.NewCipher(share.key[:])
	if err != nil {
		return box{}, fmt.Errorf("path: AES: %w", err)
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		return box{}, fmt.Errorf("path: GCM: %w", err)
	}
	return box{aead: aead}, nil
}

// seal turns headerSize spare bytes and a frame into a datagram, in place.
// b has room for the tag.
func (x *box) seal(b []byte, index byte, counter uint64) []byte {
	b[0] = wire.KindSealed
	be.PutUint32(b[1:], uint32(index)<<24|uint32(counter%counterSpan))
	be.PutUint64(x.nonce[4:], counter)
	return x.aead.Seal(b[:headerSize], x.nonce[:], b[headerSize:], nil)
}

// open decrypts in place, taking the counter to be the one nearest to expected.
func (x *box) open(datagram []byte, expected uint64) (frame []byte, counter uint64, ok bool) {
	counter = expand(be.Uint32(datagram[1:])%counterSpan, expected)
	be.PutUint64(x.nonce[4:], counter)
	sealed := datagram[headerSize:]
	frame, err := x.aead.Open(sealed[:0], x.nonce[:], sealed, nil)
	return frame, counter, err == nil
}

func expand(low uint32, expected uint64) uint64 {
	floor := max(expected, counterSpan/2) - counterSpan/2
	return floor + (uint64(low)-floor)%counterSpan
}
