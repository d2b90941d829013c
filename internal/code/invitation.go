package code

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
)

// secretLength makes 40 bits. Each guess costs a handshake with a member, so they would take years.
const secretLength = 8

// Secret is the part of an invitation that the node never sees. A joiner shows it only to a member that
// the room's key has signed for.
type Secret uint64

// SecretOf returns that of the room with this key. It cannot be worked out from the public half.
func SecretOf(room ed25519.PrivateKey) Secret {
	mac := hmac.New(sha256.New, room.Seed())
	mac.Write([]byte("tandem invitation secret"))
	return Secret(binary.BigEndian.Uint64(mac.Sum(nil)) >> (64 - 5*secretLength))
}

// Invitation is what one player gives another.
type Invitation struct {
	Code   Code
	Secret *Secret // nil for a room that is open to all
	Node   string  // its address, if that is named
}

// String returns what Find reads: three or five groups of four, and any @NODE.
func (i Invitation) String() string {
	text := i.Code.String()
	if i.Secret != nil {
		text += "-" + spell(uint64(*i.Secret), secretLength)
	}
	if i.Node != "" {
		text += "@" + i.Node
	}
	return text
}
