package roster

import (
	"slices"

	"github.com/tandem/tandem/internal/wire"
)

// Refounding describes a new log, founded by one member when the old can no longer
// gather a majority.
type Refounding struct {
	Lineage uint32
	Founder wire.ID
	// Frame is the first that the founder has not settled. Version is beyond any that
	// the members who stay have seen.
	Frame, Version int
	// Left are the members that do not stay. The others load the founder's state.
	Left []Leaver
}

// Refound returns the first roster of a new lineage.
func (r *Roster) Refound(f Refounding) *Roster {
	r = r.clone()
	r.Lineage = f.Lineage
	r.Host = f.Founder
	r.Ballot = Ballot{}
	r.Version = min(max(r.Version, f.Version), maxNumber/2)
	r.skipSpaces(r.Member(f.Founder).Peer)
	r.Split = slices.ContainsFunc(f.Left, func(l Leaver) bool { return l.Reason == TimedOut })
	for i := range r.Members {
		if m := &r.Members[i]; m.ID != f.Founder && r.Playing {
			m.Awaited = m.Awaited || m.Present
			m.Present, m.Diverged = false, false
			m.Incarnation++
		}
	}
	r.applyBarrier(Drop{Frame: f.Frame, Left: f.Left})
	if !r.Playing && len(r.Members) > 1 {
		r.end(nil) // another may have applied a start that we have not
	}
	if founder := r.Member(f.Founder); !founder.Present {
		r.seat(founder, founder.Seats, f.Frame)
	}
	return r
}

// skipSpaces keeps a new lineage's joiners out of the spaces that the old one and other founders go on
// to give, since a member may bring along the names of their entities.
func (r *Roster) skipSpaces(founder int) {
	const (
		block, founders = 512, 16
		// Names must fit the 53 bits of a JSON number. This leaves half of those spaces to joiners.
		limit = 1 << 20
	)
	if r.Spaces < limit {
		// The random part tells two short skips from one long one.
		r.Spaces += (1+founder%founders)*block + int(r.Lineage>>1%(block/2))
	}
}
