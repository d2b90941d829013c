package match

import (
	"bytes"
	"crypto/ed25519"
	"strings"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/signalling"
)

// heldPatience outlasts the node's belief that a crashed member is alive. If another
// match still holds our code after that, it is truly there.
const heldPatience = 8 * time.Second

// moveAfter lets every member hear of a new key first. The node relays only within a
// room, so one that was left behind could not be told any more.
const moveAfter = time.Second

// Listing is what the node should know of us.
type Listing struct {
	Key     ed25519.PrivateKey // nil for a spectator of an open room, which stays a joiner at the node
	Code    code.Code
	Lineage uint32
	Host    bool
	Term    uint64
	Advert  *signalling.Advert // the host's, of a public room
}

func (m *Match) advert() *signalling.Advert {
	r := m.roster
	if !r.Rules.Public || !m.hosting() {
		return nil
	}
	return &signalling.Advert{
		Title: r.Rules.Title, Tags: strings.Fields(r.Rules.Tags), Players: r.Rules.Players - r.Free().Len(), Seats: r.Rules.Players,
		Playing: r.Playing, Password: m.player.Password != "",
	}
}

type listing struct {
	key       ed25519.PrivateKey
	code      code.Code
	revision  int
	held      bool
	heldSince time.Duration
	moveAt    time.Duration // to the roster's new key; 0 if it has none
}

func (l *listing) lost(now time.Duration) bool {
	return l.held && l.moveAt == 0 && now-l.heldSince >= heldPatience
}

// relist follows a change of the roster from old, which is nil for the first.
func (m *Match) relist(old *roster.Roster) {
	l, r := &m.listing, m.roster
	switch {
	case old == nil:
		l.key, l.code = m.privateKey(r.Rules, r.Key), r.Key.Code
	case !bytes.Equal(old.Key.Seed, r.Key.Seed):
		l.moveAt, l.held = m.now+moveAfter, false
		return
	case old.Lineage != r.Lineage:
		l.held = false
	case r.Rules.Public && m.hosting() && (old.Free() != r.Free() || old.Playing != r.Playing):
	case (old.Host == m.net.Self) == m.hosting():
		return
	}
	l.revision++
}

func (m *Match) watchListing() {
	if l := &m.listing; l.moveAt != 0 && m.now >= l.moveAt {
		*l = listing{key: m.privateKey(m.roster.Rules, m.roster.Key), code: m.roster.Key.Code, revision: l.revision + 1}
		m.events.add(Event{Type: CodeChanged}.about(-1))
	}
}

// ListingRevision changes whenever Listing does. It is 0 until we are seated.
func (m *Match) ListingRevision() int { return m.listing.revision }

// Listing returns our entry, or false once the match has ended for us.
func (m *Match) Listing() (Listing, bool) {
	return Listing{Key: m.listing.key, Code: m.listing.code, Lineage: m.roster.Lineage, Host: m.hosting(), Term: m.roster.Ballot.Term, Advert: m.advert()}, m.ended == nil
}

// Listed takes the node's answer to a revision: whether a match of another lineage holds
// the code. While it does, the driver asks again every second.
func (m *Match) Listed(now time.Duration, revision int, held bool) {
	if l := &m.listing; revision == l.revision && held != l.held {
		l.held, l.heldSince = held, now
	}
}
