package match

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/lockstep"
)

// joinTimeout leaves room for several lost handshakes at a round trip of 400 ms.
const joinTimeout = 15 * time.Second

// door is a joiner's state until the host has answered.
type door struct {
	host     wire.ID
	identity Identity
	dialer
	giveUp time.Duration
	err    error
}

// Join asks a room's host for seats. Seated tells how it went.
func Join(now time.Duration, player Player, net Network, host wire.ID, identity Identity) *Match {
	m := newMatch(now, player, net)
	m.door = door{host: host, identity: identity, giveUp: now + joinTimeout}
	m.watchDoor()
	return m
}

// Seated reports whether we have seats, or why we never will.
func (m *Match) Seated() (bool, error) { return m.roster != nil, m.door.err }

func (m *Match) watchDoor() {
	switch d := &m.door; {
	case m.roster != nil:
	case m.now >= d.giveUp:
		m.turnAway(fmt.Errorf("%w from the host in %v, though the room exists; ask the host to open a new one", ErrUnreachable, joinTimeout))
	case d.due(m.now):
		m.net.Streams.Dial(d.host, d.identity)
	}
}

func (m *Match) turnAway(err error) { m.door.err, m.ended = err, true }

func (m *Match) hello() hello {
	return hello{Protocol: protocol, Game: m.player.Game, Seats: m.player.Seats, Keys: m.offer(m.door.host)}
}

// answered handles the host's messages to a joiner.
func (m *Match) answered(msg message) {
	switch {
	case msg.Refusal != nil:
		err := msg.Refusal.explain(m.hello())
		if err == nil {
			err = fmt.Errorf("%w: the host refused this peer for a reason that it does not know", ErrMismatch)
		}
		m.turnAway(err)
	case msg.Welcome != nil:
		if err := m.welcomed(*msg.Welcome); err != nil {
			m.turnAway(fmt.Errorf("%w: %w", ErrMismatch, err))
		}
	}
}

func (m *Match) welcomed(w welcome) error {
	keys, err := path.ParseOffer(w.Keys)
	if err == nil {
		err = w.Rules.Validate(m.player.Seats)
	}
	if err == nil {
		err = w.Roster.validate(w.Rules.Players, m.door.host, m.net.Self)
	}
	if err != nil {
		return err
	}
	if self, _ := w.Roster.find(m.net.Self); self.Seats.Len() != m.player.Seats || len(w.RoomKey) != ed25519.SeedSize {
		return errBadRoster
	}
	m.rules, m.roomKey = w.Rules, ed25519.NewKeyFromSeed(w.RoomKey)
	m.net.Router.Accept(m.now, m.door.host, keys)
	m.adopt(w.Roster)
	return nil
}

// admit is the host's answer to a hello. A member whose stream was reset says
// hello again, and gets the same answer.
func (m *Match) admit(id wire.ID, identity Identity, h hello) {
	_, member := m.roster.find(id)
	free := lockstep.SeatSet(1<<m.rules.Players-1) &^ m.roster.taken()
	facts := refusal{Protocol: protocol, Game: m.player.Game, Players: m.rules.Players, Free: free.Len()}
	keys, err := path.ParseOffer(h.Keys)
	if !member && (facts.explain(h) != nil || err != nil || h.Seats < 1) {
		m.post(id, message{Refusal: &facts})
		m.dismiss(id)
		return
	}
	if !member {
		guest := entry{Peer: m.nextNum, ID: id, Identity: identity}
		for _, seat := range slices.Collect(free.All())[:h.Seats] {
			guest.Seats |= 1 << seat
		}
		m.nextNum++
		m.announce(append(slices.Clone(m.roster), guest))
	}
	m.post(id, message{Welcome: &welcome{Rules: m.rules, RoomKey: m.roomKey.Seed(), Keys: m.offer(id), Roster: m.roster}})
	if err == nil {
		m.net.Router.Accept(m.now, id, keys)
	}
}

// offer returns our half of the keys for a link.
func (m *Match) offer(to wire.ID) []byte {
	offer, err := m.net.Router.Offer(to)
	if err != nil {
		m.log.Warn("cannot begin a link", "error", err)
		return nil
	}
	return offer.Append(nil)
}
