package relay

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// maxSessions is a last defence for memory; the node's own limits come first.
	maxSessions = 1 << 20
	// bindingLife is twice what a quick NAT keeps a silent mapping. After it the
	// address may be somebody else's.
	bindingLife = time.Minute
)

// Errors of Admit.
var (
	ErrTaken = errors.New("relay: that ID is taken in this room; draw another")
	ErrFull  = errors.New("relay: too many sessions; try again later or use another node")
)

// Room names the sessions that may reach each other.
type Room uint64

// Grant is what the node has established about a client.
type Grant struct {
	Room Room
	ID   wire.ID
	// Member is set for one who proved that it holds the room's key. Others are
	// joiners: they exchange packets with members only, and are told no address.
	Member bool
	// Hidden is set for a relay-only client, whose address nobody is told.
	Hidden bool
}

type name struct {
	room Room
	id   wire.ID
}

type session struct {
	Grant
	key    *Key
	addr   wire.Addr     // zero until bound
	heard  time.Duration // from addr
	serial int64         // of the newest bind
	sent   bucket
	ration ration

	audience *audience // nil until it asks for copies
}

func (s *session) bound(now time.Duration) bool {
	return s != nil && s.addr.AddrPort.IsValid() && now-s.heard < bindingLife
}

// Admit opens a session, which lasts until Revoke.
func (r *Relay) Admit(g Grant) (Ticket, error) {
	switch {
	case r.err != nil:
		return Ticket{}, r.err
	case g.ID == wire.Node || r.byName[name{g.Room, g.ID}] != nil:
		return Ticket{}, ErrTaken
	case len(r.sessions) >= maxSessions:
		return Ticket{}, ErrFull
	}
	var random [4 + 16]byte
	if _, err := io.ReadFull(r.entropy, random[:]); err != nil {
		return Ticket{}, fmt.Errorf("relay: drawing a ticket: %w", err)
	}
	t := Ticket{Session: be.Uint32(random[:]), Secret: [16]byte(random[4:])}
	for t.Session == 0 || r.sessions[t.Session] != nil {
		t.Session++
	}
	s := &session{Grant: g, key: NewKey(t), serial: math.MinInt64, ration: newRation(r.admitted, r.crowds[g.Room])}
	r.admitted++
	r.crowds[g.Room]++
	r.sessions[t.Session] = s
	r.byName[name{g.Room, g.ID}] = s
	return t, nil
}

// Promote makes a joiner a member. Its ticket and binding stay.
func (r *Relay) Promote(session uint32) {
	if s := r.sessions[session]; s != nil {
		s.Member = true
	}
}

// Heard returns when a session's address last sent a bind or a packet, or 0 if it has not.
func (r *Relay) Heard(session uint32) time.Duration {
	if s := r.sessions[session]; s != nil {
		return s.heard
	}
	return 0
}

// Revoke ends a session, if there is one, and frees its ID.
func (r *Relay) Revoke(session uint32) {
	s := r.sessions[session]
	if s == nil {
		return
	}
	r.unbind(s)
	delete(r.sessions, session)
	delete(r.byName, name{s.Room, s.ID})
	r.crowds[s.Room]--
	if r.crowds[s.Room] == 0 {
		delete(r.crowds, s.Room)
	}
}

// move binds s to addr, in place of whichever session was there.
func (r *Relay) move(s *session, addr wire.Addr) {
	if old := r.byAddr[addr]; old != nil {
		r.unbind(old)
	}
	r.unbind(s)
	s.addr, r.byAddr[addr] = addr, s
}

func (r *Relay) unbind(s *session) {
	delete(r.byAddr, s.addr)
	s.addr = wire.Addr{}
}
