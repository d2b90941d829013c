package rollback

// meshAfterglow is how many frames after a mesh its peers still talk, for the sake of one that is behind.
const meshAfterglow = 30

// match is what one peer knows of a match: who takes part, their inputs, and how far the game has come with them.
// The other parts of a Session share it, and it knows none of them.
type match struct {
	rules    Rules
	self     int
	tickOnly bool
	spectate bool

	view    View
	own     SeatSet
	present bool
	remotes []*remote
	host    *remote // nil if that is us
	crowd   crowd
	losses  losses

	ledger ledger
	settling
	timeline timeline
	transfer transfer
	resumed  resumption

	audit   audit
	desyncs []Desync // not yet returned by Advance
}

func newMatch(c Config) *match {
	m := &match{
		rules: c.Rules, self: c.Self, tickOnly: c.TickOnly, spectate: c.Spectate,
		ledger:   newLedger(len(c.View.Eras[0].Seats), c.Merge),
		settling: settling{reserved: unreserved},
	}
	m.timeline = newTimeline(c, &m.ledger)
	return m
}

func (m *match) hosting() bool { return m.view.Host == m.self }

// gives reports whether a seat's inputs are ours to give.
func (m *match) gives(given *tentative) bool {
	return m.present && given.source == m.self && given.seated >= 0
}

// lastSeated is the version in which we last took a seat.
func (m *match) lastSeated() (version int) {
	for seat := range m.own.All() {
		version = max(version, m.ledger.tentative[seat].seated)
	}
	return version
}

// joining reports whether we have been given seats whose first frame is still to come.
func (m *match) joining() bool {
	for seat := range m.own.All() {
		if given := &m.ledger.tentative[seat]; m.gives(given) && given.since <= m.timeline.frame {
			return false
		}
	}
	return m.own != 0
}

// Served reports whether the host serves the frame that the game is at.
func (m *match) Served() bool { return m.ledger.era(m.timeline.frame).Served }

// hostPaces reports whether the host sets the pace: it serves now, or is about to.
func (m *match) hostPaces() bool { return m.Served() || m.ledger.eras[len(m.ledger.eras)-1].Served }

// meshed reports whether guests have inputs to send each other.
func (m *match) meshed() bool {
	from, to := m.ledger.meshSpan()
	return from != unreserved && to > m.ledger.settled-meshAfterglow
}

func (m *match) collecting() bool { return m.frozen && m.collector == m.self }

func (m *match) stopped() bool { return m.view.Stop > 0 && m.timeline.frame >= m.view.Stop }
