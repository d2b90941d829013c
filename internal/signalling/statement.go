package signalling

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
	Term    uint64 // if several in a lineage claim to be host, the highest term wins
}

// Claim is what a member says of itself.
type Claim struct {
	Code     code.Code
	Identity wire.Identity
	ID       wire.ID
	Role
}

// Statement is a claim that the room's key has signed. It is of use only to
// the holder of Identity, so the node may show it to anyone.
//
//	[code: 8] [identity: 32] [ID: 4] [lineage: 4] [host: 1] [term: 8] [room's key: 32] [signature: 64]
type Statement struct {
	Claim     Claim
	Room      [ed25519.PublicKeySize]byte
	Signature [ed25519.SignatureSize]byte
}

// Sign makes a statement of a claim, whose code it fills in.
func Sign(room ed25519.PrivateKey, c Claim) Statement {
	s := Statement{Claim: c, Room: wire.IdentityOf(room)}
	s.Claim.Code = code.Of(s.Room[:])
	copy(s.Signature[:], ed25519.Sign(room, s.Claim.SignedBytes()))
	return s
}

// Valid reports whether the key that the claim's code stands for has signed it.
func (s Statement) Valid() bool {
	return s.Claim.ID != wire.Node && s.Claim.Code == code.Of(s.Room[:]) &&
		ed25519.Verify(s.Room[:], s.Claim.SignedBytes(), s.Signature[:])
}

// SignedBytes returns what the room's key signs.
func (c Claim) SignedBytes() []byte {
	b, _ := binary.Append([]byte(statementDomain), binary.BigEndian, c) // fails only for a type of no fixed size
	return b
}
