package match

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// redialAfter keeps a connection that fails at once from spinning.
	redialAfter = 200 * time.Millisecond
	// maxCallers is several times the number that can honestly be joining at once.
	maxCallers = 128
)

// dialer is the state of a connection that is ours to keep up.
type dialer struct {
	busy bool // dialling or connected
	next time.Duration
}

// due reports whether to dial now, and assumes that the caller does.
func (d *dialer) due(now time.Duration) bool {
	if d.busy || now < d.next {
		return false
	}
	d.busy = true
	return true
}

// caller is someone who has connected and is not in the roster: a joiner at the
// host, or a new guest whose keys have outrun the host's word of it.
type caller struct {
	id       wire.ID
	identity Identity
	keys     []byte
	expires  time.Duration
}

func (m *Match) caller(id wire.ID) *caller {
	if i := slices.IndexFunc(m.callers, func(c *caller) bool { return c.id == id }); i >= 0 {
		return m.callers[i]
	}
	return nil
}

func (m *Match) forgetCaller(id wire.ID) {
	m.callers = slices.DeleteFunc(m.callers, func(c *caller) bool { return c.id == id })
}

func (m *Match) dismiss(id wire.ID) {
	m.forgetCaller(id)
	m.net.Streams.Hangup(id)
}

func (m *Match) watchCallers() {
	for len(m.callers) > 0 && m.now >= m.callers[0].expires {
		m.dismiss(m.callers[0].id)
	}
}

// Accepts reports whether a connection may take the place of any that id has.
func (m *Match) Accepts(id wire.ID, identity Identity) bool {
	if o := m.other(id); o != nil {
		return o.Identity == identity
	}
	if m.roster == nil && id == m.door.host {
		return m.door.identity == identity
	}
	return !m.ended && len(m.callers) < maxCallers
}

// Connected takes a connection that Accepts has allowed, whoever dialled.
func (m *Match) Connected(now time.Duration, id wire.ID, identity Identity) {
	m.now = now
	switch o := m.other(id); {
	case id == m.door.host:
		hello := m.hello()
		m.post(id, message{Hello: &hello})
	case o == nil:
		m.forgetCaller(id)
		m.callers = append(m.callers, &caller{id: id, identity: identity, expires: now + joinTimeout})
	case !m.hosting():
		m.post(id, message{Keys: m.offer(id)})
	}
}

// Disconnected says that a dial failed or a connection broke. That alone loses
// nobody: the side that dialled dials again, and silence decides.
func (m *Match) Disconnected(now time.Duration, id wire.ID) {
	again := dialer{next: now + redialAfter}
	if o := m.other(id); o != nil {
		o.dialer = again
	} else if id == m.door.host {
		m.door.dialer = again
	}
	m.forgetCaller(id)
}

// Message takes what arrived on a connection.
func (m *Match) Message(now time.Duration, from wire.ID, encoded []byte) {
	m.now = now
	var msg message
	if err := json.Unmarshal(encoded, &msg); err != nil {
		m.malformed++
		return
	}
	switch o, c := m.other(from), m.caller(from); {
	case m.ended:
	case o != nil:
		m.fromMember(o, msg)
	case m.roster == nil && from == m.door.host:
		m.answered(msg)
	case c != nil && msg.Hello != nil && m.hosting():
		m.admit(from, c.identity, *msg.Hello)
	case c != nil && len(msg.Keys) == path.OfferSize:
		c.keys = msg.Keys
	}
}

func (m *Match) fromMember(o *other, msg message) {
	if msg.Welcome != nil {
		msg.Roster = msg.Welcome.Roster
	}
	switch {
	case msg.Hello != nil && m.hosting():
		m.admit(o.ID, o.Identity, *msg.Hello)
	case msg.Roster != nil && o.ID == m.door.host && m.session == nil:
		self, _ := msg.Roster.find(m.net.Self)
		if msg.Roster.validate(m.rules.Players, o.ID, m.net.Self) != nil || self != m.self {
			m.malformed++
			return
		}
		m.adopt(msg.Roster)
	case msg.Keys != nil:
		m.acceptKeys(o.ID, msg.Keys)
	case msg.Gone != nil:
		m.told(o, *msg.Gone)
	}
}

func (m *Match) acceptKeys(from wire.ID, encoded []byte) {
	keys, err := path.ParseOffer(encoded)
	if err != nil {
		m.malformed++
		return
	}
	if m.offer(from) != nil {
		m.net.Router.Accept(m.now, from, keys)
	}
}
