package match

import (
	"cmp"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// Forwarding covers a failed link meanwhile, so neither switch need hurry. The
	// way back is slower, so that a link that comes and goes moves the match once.
	serveAfter, meshAfter = time.Second, 5 * time.Second
	// rankEvery bounds how often the succession changes.
	rankEvery = 3 * time.Second
	// rttStep is the least difference in round trip that counts.
	rttStep = 20 * time.Millisecond
)

// links is what a guest tells the host of its connections.
type links struct {
	// Of its links to the other guests, so many have failed to be direct.
	Guests, Failed int
	// RTT is the mean to all others, in rttSteps, plus one.
	RTT int
}

// topology is the host's memory for choosing one.
type topology struct {
	contraryFrom time.Duration // since when the other topology has looked better; 0 if not
	ranked       time.Duration
}

func topologyName(served bool) string {
	if served {
		return roster.Served
	}
	return roster.Mesh
}

// tellLinks keeps the host up to date, where it has a choice to make.
func (m *Match) tellLinks() {
	host := m.other(m.roster.Host)
	if host == nil || !host.connected || m.self.Spectator || m.otherPlayers() < 2 {
		return
	}
	var now links
	var sum time.Duration
	for _, o := range m.others {
		if o.Spectator {
			continue
		}
		link := m.net.Router.Link(m.now, o.ID)
		if sum += link.RTT; o == host || !o.Present {
			continue
		}
		now.Guests++
		if o.route != path.Direct && o.why != path.NoReason && o.why != path.Punching && o.why != path.RelayFaster {
			now.Failed++
		}
	}
	mean := sum/time.Duration(m.otherPlayers()) + rttStep
	// A mean that wanders around a step is no news.
	if now.RTT = m.told.RTT; now.RTT == 0 || (mean-time.Duration(now.RTT)*rttStep).Abs() > rttStep {
		now.RTT = int(mean.Round(rttStep) / rttStep)
	}
	if now != m.told {
		m.told = now
		m.post(host.ID, message{Links: new(now)})
	}
}

func (m *Match) otherPlayers() int { return len(m.others) - m.roster.Spectators() }

func (m *Match) crowded() bool {
	r := m.roster
	return r.Rules.Topology == roster.Auto && r.Rules.Players-r.Free().Len() > roster.MaxMesh
}

// mustServe reports whether the host serves whatever the links are like. A match without rollback has
// no inputs to route, and its host only keeps the time.
func (m *Match) mustServe() bool {
	return m.roster.Rules.Topology == roster.Served || m.crowded() || m.roster.Rules.Free
}

func (m *Match) chooseTopology() bool {
	r, t := m.roster, &m.office.topology
	if !r.Playing || r.Rules.Topology != roster.Auto || r.Rules.Free {
		return false
	}
	var guests, failed int
	several := m.otherPlayers() > 1 // if not, their word is stale
	for _, o := range m.others {
		if o.Present && several {
			guests, failed = guests+o.links.Guests, failed+o.links.Failed
		}
	}
	serve, wait := m.crowded() || failed > 0 && 2*failed >= guests, meshAfter
	if serve {
		wait = serveAfter
	}
	if serve == r.Served() {
		t.contraryFrom = 0
		return false
	}
	if t.contraryFrom == 0 {
		t.contraryFrom = m.now
	}
	if m.now-t.contraryFrom < wait {
		return false
	}
	t.contraryFrom = 0
	return m.propose(roster.Command{Serve: &roster.Topology{Frame: m.session.Reserve(), Served: serve}})
}

// rank puts the best-connected guests first in the succession.
func (m *Match) rank() bool {
	if len(m.others) < 2 || m.now-m.office.ranked < rankEvery {
		return false
	}
	m.office.ranked = m.now
	better := func(a, b *other) int {
		unknown := func(o *other) bool { return o.links.RTT == 0 }
		if unknown(a) || unknown(b) {
			return 0
		}
		return cmp.Or(cmp.Compare(a.links.Failed, b.links.Failed), cmp.Compare(a.links.RTT, b.links.RTT))
	}
	var room [roster.MaxMembers]wire.ID
	successors := m.roster.AppendSuccessors(room[:0])
	byLinks := func(a, b wire.ID) int { return better(m.other(a), m.other(b)) }
	if slices.IsSortedFunc(successors, byLinks) {
		return false
	}
	slices.SortStableFunc(successors, byLinks)
	return m.propose(roster.Command{Successors: slices.Clone(successors)})
}
