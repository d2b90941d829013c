package stream

import (
	"fmt"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/tandem/tandem/internal/wire"
)

func peerID(i wire.Identity) peer.ID {
	// Neither call fails on a key of the right length.
	key, _ := crypto.UnmarshalEd25519PublicKey(i[:])
	id, _ := peer.IDFromPublicKey(key)
	return id
}

func identityOfKey(key crypto.PubKey) (wire.Identity, error) {
	raw, err := key.Raw()
	if err != nil || key.Type() != crypto.Ed25519 || len(raw) != len(wire.Identity{}) {
		return wire.Identity{}, fmt.Errorf("%w: the key is of type %v", wire.ErrBadIdentity, key.Type())
	}
	return wire.Identity(raw), nil
}
