package match

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/wire"
)

// other is another member of the room.
type other struct {
	entry
	dialer
	since time.Duration // silence counts from here at the earliest
	route path.Route    // as the game was last told
	why   path.Reason   // likewise
}

func (m *Match) other(id wire.ID) *other {
	for _, o := range m.others {
		if o.ID == id {
			return o
		}
	}
	return nil
}

func (m *Match) byPeer(peer int) *other {
	for _, o := range m.others {
		if o.Peer == peer {
			return o
		}
	}
	return nil
}

// announce is how the host changes the roster.
func (m *Match) announce(r roster) {
	for _, o := range m.others {
		m.post(o.ID, message{Roster: r})
	}
	m.adopt(r)
}

// adopt makes r our roster, and starts the match if it is complete.
func (m *Match) adopt(r roster) {
	for _, o := range slices.Clone(m.others) {
		if e, _ := r.find(o.ID); e != o.entry {
			m.drop(o, false)
		}
	}
	for _, e := range r {
		switch {
		case e.ID == m.net.Self && m.roster == nil:
			m.self = e
			m.events.seats(Event{Type: Joined}, e)
		case e.ID != m.net.Self && m.other(e.ID) == nil:
			m.meet(e)
		}
	}
	m.roster = r
	for _, o := range m.others {
		m.keepConnected(o)
	}
	if r.taken().Len() == m.rules.Players {
		m.start()
	}
}

func (m *Match) meet(e entry) {
	o := &other{entry: e, since: m.now}
	m.others = append(m.others, o)
	m.events.seats(Event{Type: Joined}, e)
	m.log.Info("a peer has joined", "peer", e.Peer)
	switch c := m.caller(e.ID); {
	case e.ID == m.door.host:
		o.dialer = m.door.dialer
	case c == nil:
	case c.identity != e.Identity:
		m.dismiss(e.ID)
	default:
		m.forgetCaller(e.ID)
		m.Connected(m.now, e.ID, e.Identity)
		if c.keys != nil {
			m.acceptKeys(e.ID, c.keys)
		}
	}
}

func (m *Match) drop(o *other, timedOut bool) {
	m.others = slices.DeleteFunc(m.others, func(x *other) bool { return x == o })
	m.net.Streams.Hangup(o.ID)
	m.net.Router.Remove(o.ID)
	m.reportLeft(o, timedOut)
}

func (m *Match) reportLeft(o *other, timedOut bool) {
	reason := "quit"
	if timedOut {
		reason = "timeout"
	}
	m.events.seats(Event{Type: Left, Reason: reason}, o.entry)
	m.log.Info("a peer has left", "peer", o.Peer, "reason", reason)
}

// keepConnected dials a member that came before us.
func (m *Match) keepConnected(o *other) {
	if o.Peer < m.self.Peer && o.due(m.now) {
		m.net.Streams.Dial(o.ID, o.Identity)
	}
}

func (m *Match) watch(o *other) {
	if m.ended {
		return
	}
	m.keepConnected(o)
	link := m.net.Router.Link(m.now, o.ID)
	if link.Route != o.route || link.Reason != o.why {
		o.route, o.why = link.Route, link.Reason
		m.events.add(Event{Type: PathChanged, Peer: o.Peer, Seat: -1, Frame: -1, Route: link.Route, Reason: link.Reason.String()})
	}

	heard, patience := link.Heard, max(m.rules.Timeout, minLobbyTimeout)
	if m.session != nil {
		heard = m.session.Peer(o.Peer).Heard
	}
	if m.last.Started {
		patience = m.rules.Timeout
	} else if !m.hosting() && o.ID != m.door.host {
		// The host's word comes first; this is for two guests who never connect.
		if patience += joinTimeout; m.session == nil {
			return
		}
	}
	if m.now-max(heard, o.since) >= patience {
		m.lose(o, true)
	}
}

// minLobbyTimeout is ten of the probes that are all an idle link carries.
const minLobbyTimeout = 5 * time.Second

// told handles a member's word that someone has gone.
func (m *Match) told(by *other, g gone) {
	// Whoever gives up on a peer leaves too, so that is what counts if the peer
	// is us, or unknown, or the match has not begun.
	if o := m.byPeer(g.Peer); o != nil && m.session != nil {
		m.lose(o, g.TimedOut)
	} else {
		m.lose(by, g.TimedOut)
	}
}

// lose frees a guest's seats in the lobby. Any other loss ends the match.
func (m *Match) lose(o *other, timedOut bool) {
	switch {
	case m.session != nil || o.ID == m.door.host:
		m.reportLeft(o, timedOut)
		m.end(gone{Peer: o.Peer, TimedOut: timedOut})
	case m.hosting():
		m.post(o.ID, message{Gone: &gone{Peer: o.Peer, TimedOut: timedOut}})
		m.drop(o, timedOut)
		m.announce(slices.DeleteFunc(slices.Clone(m.roster), func(e entry) bool { return e.ID == o.ID }))
	}
}
