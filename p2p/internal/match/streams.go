package match

import (
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// redialAfter keeps a connection that fails at once from spinning.
	redialAfter = 200 * time.Millisecond
	// dialBackAfter is longer than the other side takes to dial, so the two do not cross.
	dialBackAfter = 1500 * time.Millisecond
	// keysWithin is many round trips of a lossy link. Dials that cross may leave each side with the
	// connection that the other has given up, on which no keys will come.
	keysWithin = 5 * time.Second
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

// Accepts reports whether a connection may take the place of any that id has.
func (m *Match) Accepts(id wire.ID, identity wire.Identity) bool {
	if m.ended != nil {
		return false
	}
	if o := m.other(id); o != nil {
		return o.Identity == identity
	}
	if m.roster == nil {
		d := m.door.find(id)
		return d != nil && d.Identity == identity
	}
	return len(m.callers) < maxCallers
}

// Connected takes a connection that Accepts has allowed, whoever dialled.
func (m *Match) Connected(now time.Duration, id wire.ID, identity wire.Identity) {
	m.now = now
	switch o := m.other(id); {
	case o != nil:
		m.connected(o)
	case m.roster == nil:
		m.knock(m.door.find(id))
	default:
		m.forgetCaller(id)
		m.callers = append(m.callers, &caller{id: id, identity: identity, arrived: now})
	}
}

func (m *Match) connected(o *other) {
	o.busy, o.connected, o.keysDue = true, true, m.now+keysWithin
	m.post(o.ID, message{Keys: m.offer(o.ID), Space: m.self.Space})
	m.streamReplaced(o)
}

// Disconnected says that a dial failed or a connection broke. That alone loses
// nobody: the side that dialled dials again, and silence decides.
func (m *Match) Disconnected(now time.Duration, id wire.ID) {
	m.now = now
	if o := m.other(id); o != nil {
		m.hungUp(o, redialAfter)
		m.streamReplaced(o)
	} else if d := m.door.find(id); d != nil {
		d.dialer, d.connected = dialer{next: now + redialAfter}, false
	}
	m.forgetCaller(id)
}

// streamReplaced starts afresh whatever was under way on the connection to o.
func (m *Match) streamReplaced(o *other) {
	m.dropOutbound(o.ID)
	if o.ID == m.roster.Host {
		m.told, m.wish.told = links{}, false
		m.forgetReports()
	}
	if in := &m.inbound; o.ID == in.from && (in.phase == wanted || in.phase == receiving) {
		m.restartInbound()
	}
}

// offer returns our half of the keys for a link.
func (m *Match) offer(to wire.ID) []byte {
	offer, err := m.net.Router.KeyShare(to)
	if err != nil {
		m.log.Warn("cannot begin a link", "error", err)
		return nil
	}
	return offer.Append(nil)
}

// acceptKeys completes the link to a member of a roster. In an open room anyone can be a spectator, so
// those learn nobody's address, and nobody theirs.
func (m *Match) acceptKeys(from wire.ID, encoded []byte, r *roster.Roster) {
	keys, err := path.ParseKeyShare(encoded)
	if err != nil {
		m.malformed++
		return
	}
	if m.offer(from) == nil {
		return
	}
	if r.Rules.Open() && (m.player.Spectate || r.Member(from).Spectator) {
		m.net.Router.Conceal(from)
	}
	m.net.Router.Accept(m.now, from, keys)
}
