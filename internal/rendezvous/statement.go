package rendezvous

import (
	"crypto/ed25519"
	"encoding/binary"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/wire"
)

// statementDomain keeps a signature made for any other purpose from passing for a statement's.
const statementDomain = "tandem rendezvous statement 1\x00"

// Role is a member's place in its match.
type Role struct {
	Lineage uint32 // tells apart the matches that have split from one room
	Host    bool
	Term    uint64 // of those in a lineage who claim to be host, the highest is
}

// claim is what a member says of itself.
type claim struct {
	Code     code.Code
	Identity wire.Identity
	ID       wire.ID
	Role
}

// statement is a claim that the room's key has signed. It is of use only to
// the holder of Identity, so the node may show it to anyone.
//
//	[code: 8] [identity: 32] [ID: 4] [lineage: 4] [host: 1] [term: 8] [room's key: 32] [signature: 64]
type statement struct {
	Claim     claim
	Room      [ed25519.PublicKeySize]byte
	Signature [ed25519.SignatureSize]byte
}

// sign fills in the claim's code.
func sign(room ed25519.PrivateKey, c claim) statement {
	s := statement{Claim: c, Room: wire.IdentityOf(room)}
	s.Claim.Code = code.Of(s.Room[:])
	copy(s.Signature[:], ed25519.Sign(room, s.Claim.signedBytes()))
	return s
}

// valid reports whether the key that the claim's code stands for has signed it.
func (s statement) valid() bool {
	return s.Claim.ID != wire.Node && s.Claim.Code == code.Of(s.Room[:]) &&
		ed25519.Verify(s.Room[:], s.Claim.signedBytes(), s.Signature[:])
}

func (c claim) signedBytes() []byte {
	b, _ := binary.Append([]byte(statementDomain), binary.BigEndian, c) // fails only for a type of no fixed size
	return b
}
