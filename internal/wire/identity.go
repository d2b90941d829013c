package wire

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"strings"
)

var (
	// ErrBadIdentity means that a text or a key does not name an ed25519 identity.
	ErrBadIdentity = errors.New("not an ed25519 peer ID")
	// ErrBadKey means that a key, or the file that should hold one, is something else.
	ErrBadKey = errors.New("not an ed25519 private key")
)

// Identity is the ed25519 public key of a peer or a node. People see it as a libp2p peer ID. A binary
// message has its 32 bytes, and a JSON one has them in base 64.
type Identity [ed25519.PublicKeySize]byte

// IdentityOf returns the identity that key proves.
func IdentityOf(key ed25519.PrivateKey) Identity { return Identity(key[ed25519.SeedSize:]) }

// A peer ID is a zero byte, peerIDHeader and the key, in base 58. It is written out here, and not by
// libp2p, so that the packages that only name identities do not link libp2p.
const (
	peerIDHeader = "\x24\x08\x01\x12\x20" // the multihash's length, and protobuf for "32 bytes of ed25519"
	peerIDLength = 52
	base58Digits = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
	bigDigits    = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUV" // the same, as math/big writes them
)

// respell replaces each digit of one alphabet by that of another, and anything else by no digit.
func respell(s, from, to string) string {
	return strings.Map(func(r rune) rune { return rune(("?" + to)[1+strings.IndexRune(from, r)]) }, s)
}

// String returns the identity as a libp2p peer ID.
func (i Identity) String() string {
	number := new(big.Int).SetBytes(append([]byte(peerIDHeader), i[:]...))
	return respell("0"+number.Text(58), bigDigits, base58Digits)
}

// ParseIdentity reads what String writes.
func ParseIdentity(s string) (Identity, error) {
	if len(s) == peerIDLength {
		if number, ok := new(big.Int).SetString(respell(s, base58Digits, bigDigits), 58); ok {
			if key, ok := bytes.CutPrefix(number.Bytes(), []byte(peerIDHeader)); ok && len(key) == len(Identity{}) {
				return Identity(key), nil
			}
		}
	}
	return Identity{}, fmt.Errorf("%w: %.64q; one has 52 characters and begins with 12D3KooW", ErrBadIdentity, s)
}

// MarshalText implements encoding.TextMarshaler.
func (i Identity) MarshalText() ([]byte, error) {
	return base64.RawStdEncoding.AppendEncode(nil, i[:]), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (i *Identity) UnmarshalText(text []byte) error {
	b, err := base64.RawStdEncoding.AppendDecode(nil, text)
	if err != nil || len(b) != len(i) {
		return errors.New("not an identity")
	}
	*i = Identity(b)
	return nil
}
