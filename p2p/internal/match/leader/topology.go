package leader

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/uplink"
)

const (
	// Forwarding covers a failed link meanwhile, so neither switch need hurry. The way back is slower, so
	// that a link that comes and goes moves the match once.
	serveAfter, meshAfter = time.Second, 5 * time.Second
	// rankEvery bounds how often the order of the successors changes.
	rankEvery = 3 * time.Second
)

// Topology chooses, from what the guests say of their links and lines, between a mesh and a serving host, and who is
// to be the next host.
type Topology struct {
	room   *roster.Copy
	meter  *uplink.Meter
	out    *control.Sender
	links  map[wire.ID]control.Links
	since  time.Duration // the other topology has looked better from here on; 0 if it does not
	ranked time.Duration
	search search
}

// NewTopology returns one that has heard from no guest. The meter is of our own line.
func NewTopology(room *roster.Copy, meter *uplink.Meter, out *control.Sender) *Topology {
	return &Topology{room: room, meter: meter, out: out, links: map[wire.ID]control.Links{}}
}

// Take replaces a guest's report.
func (t *Topology) Take(from wire.ID, links control.Links) { t.links[from] = links }

// Forget drops a member that has left.
func (t *Topology) Forget(id wire.ID) { delete(t.links, id) }

// NewTerm starts the waits afresh.
func (t *Topology) NewTerm() { t.since, t.ranked, t.search = 0, 0, search{} }

// chooses reports whether the rules leave the choice to us, and there is one: in a duel both ways are the same.
func (t *Topology) chooses() bool {
	return t.room.Rules.Topology == roster.Auto && t.room.OtherPlayers() > 1
}

// ServesForLines reports whether we are to serve because a guest's line has been found full. We do not if ours has
// been too, at much the same rate, and nobody's is better: a mesh at least spreads the load.
func (t *Topology) ServesForLines() bool {
	least := 0
	for other := range t.room.Others() {
		if limit := t.links[other.ID].Limit; limit > 0 && !other.Spectator {
			least = min(cmp.Or(least, limit), limit)
		}
	}
	noBetter := t.search.failed && t.meter.Limit > 0 && t.meter.Limit < 2*least
	return least > 0 && !noBetter && t.chooses()
}

// Switches reports whether to move the match to the other topology now.
func (t *Topology) Switches(now time.Duration) bool {
	room := t.room
	if !room.Playing || room.Rules.Topology != roster.Auto {
		return false
	}
	var guests, failed int
	several := room.OtherPlayers() > 1 && !room.Rules.NoRollback // a lone guest's report is stale, and entities can take a relay
	for other := range room.Others() {
		if other.Present && several {
			guests += t.links[other.ID].Guests
			failed += t.links[other.ID].Failed
		}
	}
	serve := room.Crowded() || failed > 0 && 2*failed >= guests || t.ServesForLines()
	wait := meshAfter
	if serve {
		wait = serveAfter
	}
	if serve == (room.Topology() == roster.Served) {
		t.since = 0
		return false
	}
	t.since = cmp.Or(t.since, now)
	if now-t.since < wait {
		return false
	}
	t.since = 0
	if serve {
		t.search.restart(now) // the guests' lines will be clearer
	}
	return true
}

// grade is highest for a line that has proved fast in a trial. Next is one of which nothing is known, and last one
// that has been full. Within those kinds, it rises with each doubling of the rate.
func (t *Topology) grade(u control.Uplink) int {
	switch {
	case u.Limit > 0:
		return bits.Len(uint(u.Limit)) - bits.Len(control.MaxRate) - 1
	case u.Carried > t.meter.Limit:
		return bits.Len(uint(u.Carried))
	}
	return 0
}

func (t *Topology) diverged(id wire.ID) bool { return t.room.Member(id).Diverged }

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
		return cmp.Or(cmp.Compare(t.grade(b.Uplink), t.grade(a.Uplink)), cmp.Compare(a.Failed, b.Failed), cmp.Compare(a.RTT, b.RTT))
	}
	var space [roster.MaxMembers]wire.ID
	successors := slices.DeleteFunc(t.room.AppendSuccessors(space[:0]), t.diverged)
	if slices.IsSortedFunc(successors, better) {
		return nil
	}
	slices.SortStableFunc(successors, better)
	return &roster.Command{Successors: slices.Clone(successors)}
}
