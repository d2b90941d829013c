package match

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/roster"
)

// The node tells whoever holds a room's key where its members are. Anyone can watch an open room, and
// is sent its roster, so there the key also takes a pepper that only those who play are given.

const pepperSize = 32

// newKey draws a key for a room with these rules, whose pepper we have.
func (m *Match) newKey(rules roster.Rules) roster.Key {
	key := roster.Key{Seed: make([]byte, ed25519.SeedSize)}
	m.random(key.Seed)
	key.Code = code.Of(m.privateKey(rules, key).Public().(ed25519.PublicKey))
	return key
}

// privateKey returns nil for a spectator of an open room.
func (m *Match) privateKey(rules roster.Rules, key roster.Key) ed25519.PrivateKey {
	switch {
	case !rules.Open():
		return ed25519.NewKeyFromSeed(key.Seed)
	case m.pepper == nil:
		return nil
	}
	mac := hmac.New(sha256.New, m.pepper)
	mac.Write(key.Seed)
	return ed25519.NewKeyFromSeed(mac.Sum(nil))
}

// Invitation is the room's, once seated. It names no node.
func (m *Match) Invitation() code.Invitation {
	i := code.Invitation{Code: m.listing.code}
	if !m.roster.Rules.Open() {
		i.Secret = new(code.SecretOf(m.listing.key))
	}
	return i
}

// invited reports whether a joiner has the whole of the room's invitation, or of the one that is about
// to replace it.
func (m *Match) invited(given *code.Secret) bool {
	r := m.roster
	return r.Rules.Open() || given != nil && (*given == code.SecretOf(m.listing.key) || *given == code.SecretOf(m.privateKey(r.Rules, r.Key)))
}
