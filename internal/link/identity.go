package link

import (
	"crypto/ed25519"
	"errors"
	"fmt"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
)

// ErrBadIdentity means that a text or a key does not name an ed25519 identity.
var ErrBadIdentity = errors.New("not an ed25519 peer ID")

// Identity is the ed25519 public key of a peer or a node.
type Identity [ed25519.PublicKeySize]byte

// IdentityOf returns the identity that key proves.
func IdentityOf(key ed25519.PrivateKey) Identity { return Identity(key[ed25519.SeedSize:]) }

// ParseIdentity reads a libp2p peer ID.
func ParseIdentity(s string) (Identity, error) {
	const longest = 128 // base 58 decodes in quadratic time
	if len(s) <= longest {
		if id, err := peer.Decode(s); err == nil {
			if key, err := id.ExtractPublicKey(); err == nil {
				return identityOfKey(key)
			}
		}
	}
	return Identity{}, fmt.Errorf("%w: %.64q; one has 52 characters and begins with 12D3KooW", ErrBadIdentity, s)
}

// String returns the identity as a libp2p peer ID.
func (i Identity) String() string { return i.peerID().String() }

func (i Identity) peerID() peer.ID {
	// Neither call fails on a key of the right length.
	key, _ := crypto.UnmarshalEd25519PublicKey(i[:])
	id, _ := peer.IDFromPublicKey(key)
	return id
}

func identityOfKey(key crypto.PubKey) (Identity, error) {
	raw, err := key.Raw()
	if err != nil || key.Type() != crypto.Ed25519 || len(raw) != len(Identity{}) {
		return Identity{}, fmt.Errorf("%w: the key is of type %v", ErrBadIdentity, key.Type())
	}
	return Identity(raw), nil
}
