package match

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

// A barrier finds the frame from which a match goes on without some members or under a
// new host, or after which it can stop. Everyone else stops settling and reports how far it has got. The leader
// takes the frames that it lacks from whoever is furthest, and the log then fixes the
// next frame. No survivor has settled that one, so nobody has to take anything back.

type sealOpening struct {
	Ballot  roster.Ballot
	Barrier int `json:"Sealed"` // the leader's last barrier, which a reporter must have too
}

type sealReport struct {
	Ballot  roster.Ballot
	Settled int
	Active  bool
}

// sealing is the leader's side of an open seal.
type sealing struct {
	opened, asked time.Duration
	reports       map[wire.ID]int
	hold          *roster.Hold
	finish        *int
}

// collectPatience, beyond the patience for silence, is how long the leader waits for a
// report from a member that is otherwise lively, or for frames that one has reported.
const collectPatience = 2 * time.Second

func (m *Match) openSeal() *sealing {
	o := &m.office
	o.attempt++
	o.seal = &sealing{opened: m.now, asked: longAgo, reports: map[wire.ID]int{}}
	m.promise = roster.Ballot{Term: o.term, Attempt: o.attempt}
	if m.session != nil {
		m.session.Freeze(int(m.net.Self))
	}
	return o.seal
}

func (m *Match) sealOpened(leader *other, open sealOpening) {
	current := leader.ID == m.book.Leader() && open.Ballot.Term == m.book.Term() && open.Barrier == m.roster.Barrier
	if m.sign(leader, false); !current || open.Ballot.Before(m.promise) || !m.roster.Ballot.Before(open.Ballot) {
		return
	}
	if m.session != nil && m.session.Loaded() && m.self.Present {
		m.promise = open.Ballot
		m.send(leader.ID, message{Report: &sealReport{Ballot: open.Ballot, Active: m.active(), Settled: m.session.Freeze(int(leader.ID))}})
	}
}

func (m *Match) sealReported(o *other, r sealReport) {
	if m.sign(o, false); m.office.seal != nil && r.Ballot == m.promise {
		if m.office.seal.reports[o.ID] = r.Settled; r.Active {
			o.playing = m.now
		}
	}
}

// collect closes the open seal if it can, and reports whether it did.
func (m *Match) collect() bool {
	s, d := m.office.seal, m.verdict()
	if m.roster.Playing {
		ask := m.now-s.asked >= watchEvery*9/10
		if ask {
			s.asked = m.now
		}
		overdue := m.now-s.opened >= m.patience()+collectPatience
		d.Frame = m.session.Settled()
		complete := true
		for _, o := range m.others {
			settled, reported := s.reports[o.ID]
			switch {
			case !o.Present || names(d, o.ID) || reported && settled <= d.Frame:
			case overdue:
				d.Absent = append(d.Absent, o.ID)
			default:
				if complete = false; ask && !reported {
					m.send(o.ID, message{Open: &sealOpening{Ballot: m.promise, Barrier: m.roster.Barrier}})
				}
			}
		}
		if !complete {
			return false
		}
		m.session.Freeze(int(wire.Node)) // frames that came in now would lie beyond the seal
	}
	m.office.seal = nil
	return m.propose(roster.Command{Barrier: &roster.Barrier{Drop: d, Ballot: m.promise, Host: m.net.Self, Hold: s.hold, Finish: s.finish}})
}

func names(d roster.Drop, id wire.ID) bool {
	return slices.Contains(d.Absent, id) || slices.ContainsFunc(d.Left, func(l roster.Leaver) bool { return l.ID == id })
}
