package admission

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"strings"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/signalling"
)

const (
	// PepperSize is in bytes.
	PepperSize = 32
	// heldPatience outlasts the node's belief that a crashed member is alive. If another match still
	// holds our code after that, it is truly there.
	heldPatience = 8 * time.Second
	// moveAfter lets every member hear of a new key first. The node relays only within a room, so one that
	// was left behind could not be told any more.
	moveAfter = time.Second
)

// Listing is what the node should know of us.
type Listing struct {
	Key     ed25519.PrivateKey // nil for a spectator of an open room, which stays a joiner at the node
	Code    code.Code
	Lineage uint32
	Host    bool
	Term    uint64
	Advert  *signalling.Advert // the host's, of a public room
}

// Entry keeps the room's key, and follows how our listing at the node has to change.
type Entry struct {
	Room *roster.Copy
	// Pepper goes into the key of an open room. The node tells whoever holds the key where the members are.
	// Anyone can watch such a room and is sent its roster, so only those who play are given the pepper.
	Pepper []byte
	// Revision rises whenever the Listing changes. It is 0 until we are in the room.
	Revision int

	key       ed25519.PrivateKey
	code      code.Code
	held      bool // the node says that a match of another lineage has our code
	heldSince time.Duration
	moveAt    time.Duration // to the roster's new key; 0 if it has none
}

// NewKey makes a key from a random seed.
func (e *Entry) NewKey(rules roster.Rules, seed []byte) roster.Key {
	return roster.Key{Seed: seed, Code: code.Of(e.privateKey(rules, seed).Public().(ed25519.PublicKey))}
}

// privateKey returns nil for a spectator of an open room.
func (e *Entry) privateKey(rules roster.Rules, seed []byte) ed25519.PrivateKey {
	switch {
	case !rules.Open():
		return ed25519.NewKeyFromSeed(seed)
	case e.Pepper == nil:
		return nil
	}
	mac := hmac.New(sha256.New, e.Pepper)
	mac.Write(seed)
	return ed25519.NewKeyFromSeed(mac.Sum(nil))
}

func (e *Entry) rosterKey() ed25519.PrivateKey { return e.privateKey(e.Room.Rules, e.Room.Key.Seed) }

// Invitation is the room's. It names no node.
func (e *Entry) Invitation() code.Invitation {
	i := code.Invitation{Code: e.code}
	if !e.Room.Rules.Open() {
		i.Secret = new(code.SecretOf(e.key))
	}
	return i
}

// Invited reports whether a joiner has the secret of the room's invitation, or of the one that is about to replace it.
func (e *Entry) Invited(given *code.Secret) bool {
	return e.Room.Rules.Open() || given != nil && (*given == code.SecretOf(e.key) || *given == code.SecretOf(e.rosterKey()))
}

// Listing returns what to register.
func (e *Entry) Listing() Listing {
	room, rules := e.Room, e.Room.Rules
	l := Listing{Key: e.key, Code: e.code, Lineage: room.Lineage, Host: room.Hosting(), Term: room.Ballot.Term}
	if rules.Public && l.Host {
		l.Advert = &signalling.Advert{
			Title: rules.Title, Tags: strings.Fields(rules.Tags), Players: rules.Players - room.Free().Len(), Seats: rules.Players,
			Playing: room.Playing, Password: rules.Locked,
		}
	}
	return l
}

// Listed takes the node's answer to a revision: whether a match of another lineage holds the code.
func (e *Entry) Listed(now time.Duration, revision int, held bool) {
	if revision == e.Revision && held != e.held {
		e.held, e.heldSince = held, now
	}
}

// NeedsKey reports whether another match has held our code for so long that we need a new one.
func (e *Entry) NeedsKey(now time.Duration) bool {
	return e.held && e.moveAt == 0 && now-e.heldSince >= heldPatience
}

// Follow takes a change of the roster from old, which is nil for the first.
func (e *Entry) Follow(now time.Duration, old *roster.Roster) {
	switch room := e.Room; {
	case old == nil:
		e.key, e.code = e.rosterKey(), room.Key.Code
	case !bytes.Equal(old.Key.Seed, room.Key.Seed):
		e.moveAt, e.held = now+moveAfter, false
		return
	case old.Lineage != room.Lineage:
		e.held = false
	case room.Rules.Public && room.Hosting() && (old.Free() != room.Free() || old.Playing != room.Playing):
	case (old.Host == room.Self.ID) == room.Hosting():
		return
	}
	e.Revision++
}

// Tick moves to a new key when that is due, and reports whether it has.
func (e *Entry) Tick(now time.Duration) (moved bool) {
	if e.moveAt == 0 || now < e.moveAt {
		return false
	}
	e.key = e.rosterKey()
	e.code = e.Room.Key.Code
	e.held = false
	e.moveAt = 0
	e.Revision++
	return true
}
