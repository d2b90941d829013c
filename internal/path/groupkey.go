package path

import (
	"io"
	"time"
)

// What the node copies:
//
//	[1 low byte of the key's epoch][sealed: 1 channel, and the payload][16 tag]
//
// The nonce is the serial of the request to the node.

// rekeyTime lets a new key reach everyone before it is used. The node meanwhile copies nothing to the member
// that was removed, so that one would have to listen on someone else's line.
const rekeyTime = time.Second

// groupKey seals what one member sends to many.
type groupKey struct {
	box
	epoch  uint32 // from 1; 0 for no key
	secret [keySize]byte
}

func newGroupKey(epoch uint32, secret [keySize]byte) (groupKey, error) {
	x, err := newBox(KeyShare{key: secret})
	return groupKey{box: x, epoch: epoch, secret: secret}, err
}

// append appends an opGroupKey.
func (k *groupKey) append(b []byte) []byte {
	return append(be.AppendUint32(append(b, opGroupKey), k.epoch), k.secret[:]...)
}

func (k *groupKey) seal(buf []byte, serial uint32, ch Channel, payload []byte) []byte {
	b := append(append(buf, byte(k.epoch), byte(ch)), payload...)
	be.PutUint64(k.nonce[4:], uint64(serial))
	return k.aead.Seal(b[:1], k.nonce[:], b[1:], nil)
}

// open decrypts in place a body of more than 1+tagSize bytes.
func (k *groupKey) open(serial uint32, body []byte) (ch Channel, payload []byte, ok bool) {
	be.PutUint64(k.nonce[4:], uint64(serial))
	plain, err := k.aead.Open(body[1:1], k.nonce[:], body[1:], nil)
	if err != nil {
		return 0, nil, false
	}
	return Channel(plain[0]), plain[1:], true
}

// groupKeys are the keys under which we multicast.
type groupKeys struct {
	key, next groupKey      // the one in use, and the one that is handed out; mostly the same
	switchAt  time.Duration // when next comes into use
	spent     bool          // a member that was given next has been removed
}

// renew draws and switches keys when that is due, and reports whether there is one to use.
func (g *groupKeys) renew(now time.Duration, entropy io.Reader) bool {
	if g.key.epoch != g.next.epoch && now >= g.switchAt {
		g.key = g.next
	}
	if g.key.epoch != g.next.epoch || g.key.epoch != 0 && !g.spent {
		return true
	}
	var secret [keySize]byte
	if _, err := io.ReadFull(entropy, secret[:]); err != nil {
		return false
	}
	next, err := newGroupKey(g.key.epoch+1, secret)
	if err != nil {
		return false
	}
	g.next = next
	g.switchAt = now + rekeyTime
	g.spent = false
	if g.key.epoch == 0 {
		g.key = next
	}
	return true
}
