package sim

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match"
)

const (
	aliveFor = 4 * time.Second // as a real node has it
	maxDoors = 4
)

// room is the node's record of one code.
type room struct {
	holder  uint32 // the lineage that joiners are sent to
	members []*Machine
}

// entry is a machine's standing at the node.
type entry struct {
	match.Listing
	revision  int
	held      bool
	heardNode time.Duration // by the world's clock
}

func (m *Machine) alive() bool { return m.world.Now()-m.heardNode < aliveFor }

// relist tells the node of the match's listing.
func (m *Machine) relist() {
	m.unlist()
	var listed bool
	m.revision = m.match.ListingRevision()
	if m.Listing, listed = m.match.Listing(); !listed {
		m.held = false
		return
	}
	if m.Code != m.room {
		m.world.relay.Revoke(m.session)
		_ = m.admit(m.Code, m.Key != nil) // only an ID that is taken could fail it
	}
	if m.Key == nil {
		return
	}
	r := m.world.rooms[m.room]
	if r == nil {
		r = &room{}
		m.world.rooms[m.room] = r
	}
	m.held = r.holder != m.Lineage && slices.ContainsFunc(r.members, func(x *Machine) bool { return x.Lineage == r.holder && x.alive() })
	if !m.held && r.holder != m.Lineage {
		r.holder = m.Lineage
		for _, x := range r.members {
			x.revision = -1 // it registers again when it can
		}
	}
	r.members = append(r.members, m)
	m.match.Listed(m.Now(), m.revision, m.held)
}

func (m *Machine) unlist() {
	if r := m.world.rooms[m.room]; r != nil {
		r.members = slices.DeleteFunc(r.members, func(x *Machine) bool { return x == m })
	}
}

// doors returns the members that the node would send a joiner to.
func (w *World) doors(room code.Code, joiner wire.Identity) (doors []match.Door) {
	r := w.rooms[room]
	if r == nil {
		return nil
	}
	rank := func(m *Machine) (rank int) {
		for _, worse := range []bool{m.identity == joiner, !m.alive(), !m.Listing.Host} {
			if rank *= 2; worse {
				rank++
			}
		}
		return rank
	}
	for _, m := range slices.SortedStableFunc(slices.Values(r.members), func(a, b *Machine) int { return rank(a) - rank(b) }) {
		if m.Lineage == r.holder && len(doors) < maxDoors {
			doors = append(doors, match.Door{ID: m.id, Identity: m.identity})
		}
	}
	return doors
}
