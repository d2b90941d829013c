package driver

import (
	"slices"

	"github.com/tandem/tandem/internal/wire"
)

// connections keeps at most one connection in use for each other member. It is the match's control.Streams.
type connections struct {
	dialer  wire.Dialer
	current map[wire.ID]wire.Conn
	dials   []wire.Conn // that have neither opened nor failed
	open    []wire.Conn // in use or closing, in the order of their opening
	closing bool
}

func newConnections(d wire.Dialer) connections {
	return connections{dialer: d, current: map[wire.ID]wire.Conn{}}
}

func (m *connections) Dial(to wire.ID, expect wire.Identity) {
	if !m.closing {
		m.dials = append(m.dials, m.dialer.Dial(to, expect))
	}
}

func (m *connections) Post(to wire.ID, message []byte) {
	if c := m.current[to]; c != nil {
		c.Post(message)
	}
}

func (m *connections) Hangup(id wire.ID) {
	if c := m.current[id]; c != nil {
		delete(m.current, id)
		c.Close()
	}
}

func (m *connections) inUse(c wire.Conn) bool { return m.current[c.Remote()] == c }

// opened puts a connection in the place of the member's last, or closes it. It reports which.
func (m *connections) opened(c wire.Conn, accepted bool) (inUse bool) {
	remove(&m.dials, c)
	if !m.closing { // or whoever kept dialling would put the end off for good
		m.open = append(m.open, c)
	}
	if !accepted || m.closing {
		c.Close()
		return false
	}
	m.Hangup(c.Remote())
	m.current[c.Remote()] = c
	return true
}

// closed forgets a connection, and reports whether the match was using it or waiting for it.
func (m *connections) closed(c wire.Conn) (missed bool) {
	remove(&m.open, c)
	if m.inUse(c) {
		delete(m.current, c.Remote())
		return true
	}
	return remove(&m.dials, c)
}

// reset ends every connection and dial, without the match's being told.
func (m *connections) reset() {
	for _, c := range m.dials {
		c.Abort()
	}
	m.dials = nil
	for _, c := range m.open {
		m.Hangup(c.Remote())
	}
}

// shut is reset for good.
func (m *connections) shut() {
	m.closing = true
	m.reset()
}

// ended reports whether all goodbyes have been heard or given up, after shut.
func (m *connections) ended() bool { return m.closing && len(m.open) == 0 }

// remove reports whether the list had the connection.
func remove(list *[]wire.Conn, c wire.Conn) bool {
	i := slices.Index(*list, c)
	if i >= 0 {
		*list = slices.Delete(*list, i, i+1)
	}
	return i >= 0
}
