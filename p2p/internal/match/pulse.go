package match

import (
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// While all is well, a member's inputs are its only sign of life. A pulse goes out when
// it has no inputs to send, or something to say that they cannot.
type pulse struct {
	// Deaf: nothing has come from you lately, so do not count on this link.
	Deaf bool `json:",omitzero"`
	// Active: our game is calling Advance.
	Active bool `json:",omitzero"`
	// Deposed: we have no majority, or no longer lead. Unfit: we lead, but cannot host.
	Deposed, Unfit bool `json:",omitzero"`
	// Contested: another claims the lead that we take to be yours, so tell us if you are Deposed.
	Contested bool `json:",omitzero"`
	// Successor is the member to which we are passing the lead.
	Successor wire.ID `json:"Heir,omitzero"`
	// Leaving: our game has gone, so do not make us the host.
	Leaving bool `json:",omitzero"`
	// Lost: we have no host. Able: we could found a match.
	Lost, Able bool `json:",omitzero"`
	// Done: we have confirmed the last frame, and no repair is under way. Sums are then the checksums
	// of our last states, the final one first.
	Done bool     `json:",omitzero"`
	Sums []uint32 `json:",omitempty"`
	// Ready: we have caught up, as of this Incarnation and seal, and want our seats.
	Ready       bool `json:",omitzero"`
	Incarnation int  `json:"Stint,omitzero"`
	Barrier     int  `json:"Sealed,omitzero"`
	Version     int  `json:",omitzero"`
}

func (p pulse) urgent() bool {
	return p.Deaf || p.Contested || p.Successor != wire.Node || p.Leaving || p.Deposed || p.Unfit || p.Lost || p.Ready || p.Done
}

const (
	// pulseLife is how long an urgent pulse, which repeats every watch, stands.
	pulseLife = 6 * watchEvery
	// shareTime lets the largest state cross a side-car's pipe. A new host would only start over.
	shareTime = 2 * time.Second
	// A lobby can afford patience, and must cost next to nothing.
	lobbyPulse, lobbyElectAfter, lobbyTimeout = 250 * time.Millisecond, 2 * time.Second, 5 * time.Second
)

// liveness is what we have heard of another member.
type liveness struct {
	since   time.Duration // we have expected nothing of it before this
	raw     time.Duration // its last packet
	heard   time.Duration // the last that also showed that it hears us
	playing time.Duration // the last that also showed that its game runs

	latest   pulse
	pulsedAt time.Duration
	sent     pulse
	sentAt   time.Duration // of our last pulse or inputs
}

func newLiveness(now time.Duration) liveness {
	return liveness{since: now, raw: longAgo, heard: longAgo, playing: longAgo, pulsedAt: longAgo, sentAt: longAgo}
}

// vitals is our own standing.
type vitals struct {
	advanced    time.Duration // the game's last call
	activeSince time.Duration // its first after a long gap
	led         time.Duration // the last sign of a leader with a majority
	governed    time.Duration // the last of one that was also fit to host
	doubted     time.Duration // when doubt began; 0 without any
	contested   time.Duration // until when we ask the leader whether it still is
}

// says returns o's latest pulse, if that still stands.
func (m *Match) says(o *other) pulse {
	if m.now-o.pulsedAt < pulseLife {
		return o.latest
	}
	return pulse{}
}

func (m *Match) pulsed(o *other, p pulse) {
	o.latest, o.pulsedAt, o.confirmed = p, m.now, true
	m.book.ExpectSuccessor(o.ID, p.Successor)
	m.sign(o, false)
	// A present member that has a host must show more than good will: it owes inputs.
	if p.Active && !p.Deaf && (!o.Present || p.Lost) {
		o.playing = m.now
	}
}

// sign notes a packet from o.
func (m *Match) sign(o *other, inputs bool) {
	o.raw = m.now
	says := m.says(o)
	if says.Deaf {
		return
	}
	if o.heard = m.now; inputs {
		o.playing = m.now
	}
	if o.ID == m.book.Leader() && !says.Deposed {
		if m.vitals.led = m.now; !says.Unfit {
			m.vitals.governed = m.now
		}
	}
}

// started reports whether the games have to keep calling Advance.
func (m *Match) started() bool { return m.running }

// electAfter is the silence after which a member counts as out of reach.
func (m *Match) electAfter() time.Duration {
	if m.started() {
		return max(m.roster.Rules.AbsentAfter, 8*m.period)
	}
	return lobbyElectAfter
}

func (m *Match) timeout() time.Duration {
	if m.started() {
		return max(m.roster.Rules.Timeout, m.electAfter())
	}
	return max(m.roster.Rules.Timeout, lobbyTimeout)
}

// patience is the silence after which the match goes on without a member.
func (m *Match) patience() time.Duration {
	if m.roster.Rules.Wait || !m.started() {
		return m.timeout()
	}
	return m.electAfter()
}

// silence is how long o has kept us waiting. Time that our own game lost does not count.
func (m *Match) silence(o *other) time.Duration {
	if !m.roster.Playing {
		return m.now - max(o.heard, o.since)
	}
	return m.now - max(o.playing, o.since, m.vitals.activeSince)
}

func (m *Match) reachable(id wire.ID) bool {
	o := m.other(id)
	return id == m.net.Self || o != nil && !o.dead() && m.now-max(o.heard, o.since) < m.electAfter()
}

func (m *Match) active() bool {
	return !m.roster.Playing || m.loading() || m.now-m.vitals.advanced < m.electAfter()
}

// fit reports whether we can do a host's work. A host whose game stops gives way in time
// for its successor to act on that.
func (m *Match) fit() bool {
	if !m.roster.Playing {
		return true
	}
	patience := min(m.patience(), max(m.electAfter(), m.timeout()*3/4))
	if len(m.shares) > 0 {
		patience = max(patience, min(shareTime, m.timeout()*3/4))
	}
	return m.self.Present && m.session.Loaded() && m.now-m.vitals.advanced < patience
}

func (m *Match) leading() bool {
	return m.book.Leader() == m.net.Self && m.book.Majority(func(id wire.ID) bool { return m.reachable(id) && !m.book.InLaterTerm(id) })
}

// doubts reports whether we have given up on the leader.
func (m *Match) doubts() bool {
	if leader := m.other(m.book.Leader()); leader != nil && leader.dead() {
		return true
	}
	return m.now-m.vitals.led >= m.electAfter()
}

// disloyal reports whether we would have another leader than ours, or than its successor.
func (m *Match) disloyal() bool {
	if lastLeader := m.other(m.book.LastLeader()); lastLeader != nil {
		says := m.says(lastLeader)
		return m.doubts() || says.Deposed && says.Successor == wire.Node && m.book.Leader() == lastLeader.ID
	}
	// Nobody can have been elected without us, and we would rather be than vote for another.
	indispensable := m.book.LastLeader() == m.net.Self && m.hosting() && m.fit() && !m.book.Majority(func(id wire.ID) bool { return id != m.net.Self })
	return m.doubts() && !indispensable
}

// ungoverned is how long our game has been waiting for a host.
func (m *Match) ungoverned() time.Duration {
	if !m.active() {
		return 0
	}
	return m.now - max(m.vitals.governed, m.vitals.activeSince)
}

func (m *Match) lost() bool {
	return m.doubts() || m.ungoverned() > m.electAfter()+pulseLife || m.hopeless()
}

// pulse sends o a pulse, if one is due.
func (m *Match) pulse(o *other) {
	leader := m.book.Leader()
	inCharge := leader == m.net.Self || m.hosting() || m.says(o).Contested
	lost := m.lost()
	if !m.linked(o) || !inCharge && o.ID != leader && o.ID != m.roster.Host && !lost {
		// Nothing is expected on this link, in either direction.
		o.since = m.now
		return
	}
	p := pulse{
		Deaf: m.now-max(o.raw, o.since) >= m.electAfter()/2, Active: m.active(),
		Deposed: inCharge && !m.leading(), Unfit: inCharge && !m.fit(),
		Contested: o.ID == leader && m.now < m.vitals.contested, Successor: m.book.Successor(), Leaving: m.leaving, Lost: lost, Able: lost && m.able(),
		Ready:       m.running && !m.self.Present && !m.self.Spectator && m.session.CaughtUp(),
		Incarnation: m.self.Incarnation, Barrier: m.roster.Barrier, Version: m.roster.Version,
	}
	if m.self.Present {
		p.Sums, p.Done = m.lastChecksums()
	}
	every := lobbyPulse
	if m.roster.Playing {
		every = max(2*watchEvery, m.period*5/2)
	}
	if p.urgent() || o.sent.urgent() || m.now-o.sentAt >= every {
		o.sent, o.sentAt = p, m.now
		m.send(o.ID, message{Pulse: new(p)})
	}
}
