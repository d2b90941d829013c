package match

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// nextDoorAfter is how long one member has to answer before the next is tried too.
	nextDoorAfter = 600 * time.Millisecond
	// silentDoors is how long a room may say nothing at all, for an error within 5 s.
	silentDoors = 4 * time.Second
	// joinTimeout leaves room for an election, or for the host's game to decide.
	joinTimeout = 20 * time.Second
	maxDoors    = 2 * rollback.MaxSeats
)

// door is a joiner's state until a host has seated it.
type door struct {
	waiting  []Door
	tried    []*knocker
	began    time.Duration
	nextTry  time.Duration
	answered bool
	through  wire.ID // whose connection has just brought the welcome
	err      error
}

type knocker struct {
	Door
	dialer
	connected bool
	knocked   time.Duration
}

func (d *door) find(id wire.ID) *knocker {
	if i := slices.IndexFunc(d.tried, func(k *knocker) bool { return k.ID == id }); i >= 0 {
		return d.tried[i]
	}
	return nil
}

// Join asks for seats at these members of a room, the likeliest host first. Seated
// tells how it went.
func Join(now time.Duration, player Player, net Network, doors []Door) *Match {
	m := newMatch(now, player, net)
	m.door = door{waiting: doors, began: now, nextTry: now}
	m.watchDoors()
	return m
}

// Seated reports whether we have seats, or why we never will.
func (m *Match) Seated() (bool, error) { return m.roster != nil, m.door.err }

func (m *Match) watchDoors() {
	d := &m.door
	if waited := m.now - d.began; waited >= joinTimeout || !d.answered && waited >= silentDoors {
		m.turnAway(fmt.Errorf("%w from the room's host in %v; if it has gone, ask for a new code", ErrUnreachable, waited.Round(time.Second)))
		return
	}
	if len(d.waiting) > 0 && m.now >= d.nextTry {
		m.tryDoor(d.waiting[0])
		d.waiting, d.nextTry = d.waiting[1:], m.now+nextDoorAfter
	}
	for _, k := range d.tried {
		if k.due(m.now) {
			m.net.Streams.Dial(k.ID, k.Identity)
		}
		// Asking again finds a host that has been elected meanwhile.
		if k.connected && m.now-k.knocked >= time.Second {
			m.knock(k)
		}
	}
}

func (m *Match) tryDoor(at Door) {
	if d := &m.door; d.find(at.ID) == nil && len(d.tried) < maxDoors && at.ID != wire.Node && at.ID != m.net.Self && at.Identity != (wire.Identity{}) {
		d.tried = append(d.tried, &knocker{Door: at})
	}
}

func (m *Match) knock(k *knocker) {
	k.connected, k.knocked = true, m.now
	hello := m.hello()
	hello.Keys = m.offer(k.ID)
	m.post(k.ID, message{Hello: &hello})
}

func (m *Match) hello() hello {
	p := &m.player
	return hello{Protocols: protocols, Game: p.Game, Schema: p.Schema, Players: p.Players, Spectate: p.Spectate, Secret: p.Secret, Password: p.Password}
}

func (m *Match) turnAway(err error) {
	m.door.err, m.ended = err, &roster.Why{}
}

// answered handles a member's message to a joiner.
func (m *Match) answered(from wire.ID, msg message) {
	if m.door.find(from) == nil {
		return
	}
	m.door.answered = true
	switch {
	case msg.Redirect != nil:
		m.tryDoor(*msg.Redirect)
		m.watchDoors()
	case msg.Refusal != nil:
		m.turnAway(msg.Refusal.explain(m.hello()))
	case msg.Welcome != nil:
		if err := m.welcomed(from, *msg.Welcome); err != nil {
			m.turnAway(fmt.Errorf("%w: %w", ErrMismatch, err))
		}
	}
}

func (m *Match) welcomed(from wire.ID, w welcome) error {
	book, err := roster.Restore(m.logConfig(), w.Log)
	if err != nil {
		return err
	}
	if r := book.Roster(); r.Member(from) == nil || r.Member(m.net.Self) == nil || r.Member(m.net.Self).Seats.Len() != len(m.player.Players) {
		return roster.ErrImpossible
	}
	for _, k := range m.door.tried {
		if k.ID != from {
			m.net.Streams.Hangup(k.ID)
		}
		if book.Roster().Member(k.ID) == nil {
			m.net.Router.Remove(k.ID)
		}
	}
	if !book.Roster().Rules.Locked {
		m.player.Password = ""
	}
	if m.pepper = w.Pepper; book.Roster().Rules.Open() && !m.player.Spectate && len(w.Pepper) != pepperSize {
		return roster.ErrImpossible
	}
	m.acceptKeys(from, w.Keys, book.Roster())
	m.door = door{through: from}
	m.open(book)
	m.door = door{}
	return nil
}
