package match

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

// If any two members differ, one of them differs from the host. So the host alone acts: it
// polls everyone's checksum of the first frame in question, and the log gives the verdict.
// A member that is outvoted plays on, since its inputs are sound, until a right state comes.

const (
	// pollPatience is how long a verdict waits for the votes of members that lag.
	pollPatience = time.Second
	// maxReloads is how often a follower that differs from the host takes its state again.
	maxReloads, reloadMemory = 3, 30 * time.Second
	// reportFrames is how many frames of inputs a report has on either side of the first bad one.
	reportFrames = 120
)

type poll struct {
	Barrier int `json:"Sealed"`
	Frame   int
}

type vote struct {
	poll
	Sum     uint32
	Abstain bool `json:",omitzero"`
}

// polling is the host's side of a poll.
type polling struct {
	poll
	opened, asked time.Duration
	votes         map[wire.ID]vote
}

// mending is our own repair.
type mending struct {
	frame  int  // the first that was wrong
	repair bool // if not, the right state is wanted only for a report
	tooOld bool // we lack the inputs since that frame or, for a report, our state of it
	own    []byte
}

// Report is what an outvoted member knows of a desync.
type Report struct {
	// Frame is the first state that differed. Own and Right are of StateFrame, which is the
	// same unless one side no longer had it.
	Frame, StateFrame int
	Peer, Donor       int
	Own, Right        []byte
	// Inputs are by frame, from InputsFrom, and by seat.
	InputsFrom int
	Inputs     [][][]byte
}

// differs takes the session's word that another member's state is not ours.
func (m *Match) differs(d rollback.Desync) {
	switch o := m.other(wire.ID(d.Peer)); {
	case o == nil:
	case !m.self.Present:
		m.events.add(Event{Type: Desync}.about(m.self.Peer).at(d.Frame))
		m.reload(d.Frame, &m.events)
	case m.hosting() && o.Present && (m.office.poll == nil || d.Frame < m.office.poll.Frame):
		m.office.poll = &polling{poll: poll{m.roster.Barrier, d.Frame}, opened: m.now, asked: longAgo, votes: map[wire.ID]vote{}}
	}
}

// reload has a follower that differs from the host take its state again, unless that keeps happening.
func (m *Match) reload(frame int, tell *eventQueue) {
	in := &m.inbound
	if m.now-in.reloaded > reloadMemory+m.player.Delay {
		in.reloads = 0
	}
	in.reloaded = m.now
	in.reloads++
	if in.reloads <= maxReloads && !m.roster.Rules.NoRepair {
		m.unload()
		in.reloading = true
		return
	}
	m.session.Mute(true)
	if !m.roster.Rules.NoRepair {
		tell.add(Event{Type: RepairFailed, Reason: Diverging}.about(m.self.Peer).at(frame))
	}
}

func (m *Match) ownVote(p poll) (v vote, ready bool) {
	sum, ok, later := m.session.Checksum(p.Frame)
	return vote{poll: p, Sum: sum, Abstain: !ok}, !later
}

func (m *Match) polled(o *other, p poll) {
	if o.ID == m.roster.Host && m.session != nil && p.Barrier == m.roster.Barrier {
		if v, ready := m.ownVote(p); ready {
			m.send(o.ID, message{Vote: &v})
		}
	}
}

func (m *Match) voted(o *other, v vote) {
	if p := m.office.poll; p != nil && v.poll == p.poll {
		p.votes[o.ID] = v
	}
}

// judge closes the poll if it can, and reports whether it did.
func (m *Match) judge() bool {
	p := m.office.poll
	if p == nil || p.Barrier != m.roster.Barrier {
		m.office.poll = nil // after a barrier, comparing starts afresh
		return false
	}
	var votes []roster.Vote
	if own, _ := m.ownVote(p.poll); !own.Abstain {
		votes = append(votes, roster.Vote{ID: m.net.Self, Sum: own.Sum})
	}
	ask, complete := m.now-p.asked >= watchEvery*9/10, true
	for _, o := range m.others {
		switch v, voted := p.votes[o.ID]; {
		case !o.Present || voted && v.Abstain:
		case voted:
			votes = append(votes, roster.Vote{ID: o.ID, Sum: v.Sum})
		case m.now-p.opened < pollPatience:
			if complete = false; ask {
				p.asked = m.now
				m.send(o.ID, message{Poll: new(p.poll)})
			}
		}
	}
	if !complete {
		return false
	}
	m.office.poll = nil
	return m.propose(roster.Command{Verdict: new(roster.Judge(p.Frame, votes))})
}

// followVerdict tells the game of a new verdict, and carries out our part in it.
func (m *Match) followVerdict(old *roster.Roster, was roster.Member) {
	r := m.roster
	if m.mend != nil && old.Barrier != r.Barrier {
		m.restartInbound() // its donor's frames may not have survived
	}
	if old.Audited == r.Audited {
		return
	}
	m.judged = m.now
	for _, id := range r.Verdict.Losers {
		if loser := r.Member(id); loser != nil {
			m.events.add(Event{Type: Desync}.about(loser.Peer).at(r.Verdict.Frame))
			m.log.Warn("desync", "peer", loser.Peer, "frame", r.Verdict.Frame)
			if loser.Diverged && !r.Rules.NoRepair {
				m.events.add(Event{Type: RepairFailed, Reason: Diverging}.about(loser.Peer).at(r.Verdict.Frame))
			}
		}
	}
	if repair := m.self.Repairs != was.Repairs; m.session.Loaded() && (repair || m.self.Diverged && !was.Diverged) {
		m.session.Mute(true)
		if repair || m.player.Reports {
			m.mend = &mending{frame: r.Verdict.Frame, repair: repair}
			m.restartInbound()
		}
	}
}

// donor returns who is to give us a state, or nil.
func (m *Match) donor() *other {
	r := m.roster
	if m.mend == nil {
		return m.other(r.Host)
	}
	sound := func(o *other) bool {
		return o != nil && o.Present && !o.dead() && !slices.Contains(r.Verdict.Losers, o.ID)
	}
	if o := m.other(r.Verdict.Donor); sound(o) {
		return o
	}
	if !m.hosting() {
		return m.other(r.Host) // if it was outvoted too, it makes us wait for its own repair
	}
	if i := slices.IndexFunc(m.others, sound); i >= 0 {
		return m.others[i]
	}
	// Everyone who was right has gone. Of those who remain, the host is right by default.
	m.session.Mute(m.self.Diverged)
	m.mend = nil
	return nil
}

// mendFrame returns the frame whose state to ask the donor for, or -1 for its newest. A report needs
// both peers' states of one frame. If the first bad one is gone, that is one which both have yet to save.
func (m *Match) mendFrame(donor *other) int {
	switch {
	case !m.mend.tooOld:
		return m.mend.frame
	case !m.player.Reports:
		return -1
	}
	ahead := int(2*m.net.Router.Link(m.now, donor.ID).RTT/m.period) + m.roster.Rules.Window
	return m.shown.tick.Frame + ahead
}

// ownShared takes our own state for a report.
func (m *Match) ownShared(frame int, state []byte) {
	m.dropOutbound(m.net.Self)
	switch mend := m.mend; {
	case mend == nil:
	case frame != m.inbound.ownFrame && !mend.tooOld:
		mend.tooOld = true
		m.restartInbound()
	default:
		mend.own, m.inbound.ownFrame = append([]byte{}, state...), frame
		m.mended()
	}
}

// mended finishes a repair once the right state is here and, for a report, ours too.
func (m *Match) mended() {
	in, mend := &m.inbound, m.mend
	if mend == nil || in.phase != whole || m.player.Reports && mend.own == nil {
		return
	}
	if donor := m.other(in.from); m.player.Reports && (donor == nil || in.ownFrame != in.frame) {
		m.events.add(Event{Type: ReportFailed, Text: "the two peers had no saved state of the same frame"}.about(m.self.Peer).at(mend.frame))
	} else if m.player.Reports {
		report := &Report{
			Frame: mend.frame, StateFrame: in.frame, Peer: m.self.Peer, Donor: donor.Peer, Own: mend.own, Right: slices.Clone(in.state),
		}
		report.InputsFrom, report.Inputs = m.session.Inputs(max(0, mend.frame-reportFrames), in.frame+reportFrames)
		m.shown.report = report
	}
	if mend.repair {
		m.session.Load(in.state)
	} else {
		m.mend = nil
	}
	in.phase, in.state = delivered, nil
}

// stateLoaded follows the game's load of another peer's state.
func (m *Match) stateLoaded(frame int) {
	if m.mend != nil || m.inbound.reloading {
		m.events.add(Event{Type: Repaired}.about(m.self.Peer).at(frame))
	}
	m.mend, m.inbound.reloading, m.inbound.evidence = nil, false, evidence{}
	m.restartInbound()
}
