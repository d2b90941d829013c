package leader

import (
	"cmp"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

const (
	// Forwarding covers a failed link meanwhile, so neither switch need hurry. The way back is slower, so
	// that a link that comes and goes moves the match once.
	serveAfter, meshAfter = time.Second, 5 * time.Second
	// rankEvery bounds how often the order of the successors changes.
	rankEvery = 3 * time.Second
)

// Topology chooses, from what the guests say of their links, between a mesh and a serving host, and who is
// to be the next host.
type Topology struct {
	room   *roster.Copy
	links  map[wire.ID]control.Links
	since  time.Duration // the other topology has looked better from here on; 0 if it does not
	ranked time.Duration
}

// NewTopology returns one that has heard from no guest.
func NewTopology(room *roster.Copy) *Topology {
	return &Topology{room: room, links: map[wire.ID]control.Links{}}
}

// Take replaces a guest's report.
func (t *Topology) Take(from wire.ID, links control.Links) { t.links[from] = links }

// Forget drops a member that has left.
func (t *Topology) Forget(id wire.ID) { delete(t.links, id) }

// NewTerm starts the waits afresh.
func (t *Topology) NewTerm() { t.since, t.ranked = 0, 0 }

// Switches reports whether to move the match to the other topology now.
func (t *Topology) Switches(now time.Duration) bool {
	room := t.room
	if !room.Playing || room.Rules.Topology != roster.Auto || room.Rules.NoRollback {
		return false
	}
	var guests, failed int
	several := room.OtherPlayers() > 1 // a lone guest's report is stale
	for other := range room.Others() {
		if other.Present && several {
			guests, failed = guests+t.links[other.ID].Guests, failed+t.links[other.ID].Failed
		}
	}
	serve, wait := room.Crowded() || failed > 0 && 2*failed >= guests, meshAfter
	if serve {
		wait = serveAfter
	}
	if serve == room.Served() {
		t.since = 0
		return false
	}
	t.since = cmp.Or(t.since, now)
	if now-t.since < wait {
		return false
	}
	t.since = 0
	return true
}

// RankSuccessors returns the command that puts the best-connected guests first, or nil if they are.
func (t *Topology) RankSuccessors(now time.Duration) *roster.Command {
	if len(t.room.Members) < 3 || now-t.ranked < rankEvery {
		return nil
	}
	t.ranked = now
	better := func(x, y wire.ID) int {
		a, b := t.links[x], t.links[y]
		if a.RTT == 0 || b.RTT == 0 {
			return 0
		}
		return cmp.Or(cmp.Compare(a.Failed, b.Failed), cmp.Compare(a.RTT, b.RTT))
	}
	var space [roster.MaxMembers]wire.ID
	successors := t.room.AppendSuccessors(space[:0])
	if slices.IsSortedFunc(successors, better) {
		return nil
	}
	slices.SortStableFunc(successors, better)
	return &roster.Command{Successors: slices.Clone(successors)}
}
