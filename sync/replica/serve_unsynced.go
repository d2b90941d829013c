package replica

import (
	"slices"

	"github.com/tandem/tandem/internal/wire"
)

// What the host has acknowledged is lost if it dies before it has passed that on. Values and definitions are then
// simply sent again. Finals and events are not state, so the owner keeps them, and now and then asks for a sync,
// which the host answers once its receivers have all that came before.

// unsynced is the finals that we have left to the host, and that no sync covers yet.
type unsynced struct {
	finals  queue[unsyncedFinal]
	byID    map[Entity]spaces // their receivers
	bytes   int
	asking  bool
	covers  int // how many of the finals the sync covers
	through int // and up to which tick the events
}

type unsyncedFinal struct {
	final
	receivers spaces
}

func (u *unsynced) add(f unsyncedFinal) {
	if u.byID == nil {
		u.byID = map[Entity]spaces{}
	}
	u.finals.push(f)
	u.byID[f.e.id] = f.receivers
	u.bytes += footprint(f.e.value)
}

// writeService ends a message for the host with what it must hear in step with our structure.
func (df *definer) writeService(out *wire.BitWriter, l *link, coder *definitionCoder) {
	ob, u := df.outbox, &df.unsynced
	if l != ob.server || l.out.reviews.len()+l.out.finals.len() > 0 {
		return
	}
	if !ob.reachTold {
		ob.reachTold = true
		coder.flags |= toServer
		out.Uint(opReach, 0)
		ob.reach.write(out)
	}
	if !u.asking && u.finals.len()+len(ob.emitters) > 0 {
		u.asking = true
		u.covers = u.finals.len()
		u.through = min(ob.settledAmong(l, (*entity).ownRings), df.clock.tick-1)
		out.Uint(opSync, 0)
	}
}

func (e *entity) ownRings() bool { return e.group.origin == nil && len(e.shape.rings) > 0 }

func (df *definer) takeSynced(l *link) {
	u := &df.unsynced
	if l != df.outbox.server || !u.asking {
		return
	}
	for range u.covers {
		f := u.finals.pop()
		u.bytes -= footprint(f.e.value)
		delete(u.byID, f.e.id)
	}
	u.asking = false
	df.outbox.through = u.through
}

// reviewService sends the unsynced finals again if another peer serves, or none does.
func (df *definer) reviewService() {
	if !df.outbox.reviewService() {
		return
	}
	server, lost := df.outbox.server, df.unsynced.finals
	df.unsynced = unsynced{}
	for f := range lost.all() {
		if server != nil && f.receivers.has(server) {
			f.viewers = f.receivers
			server.out.finals.add(f.final)
			df.unsynced.add(f)
			continue
		}
		for _, l := range df.peers.links {
			if f.receivers.has(l) {
				l.out.finals.add(final{e: f.e, fate: f.fate, viewers: spaces{}})
			}
		}
	}
}

// forwardFinals sends a group's next owner its unsynced finals, which the grant might otherwise overtake.
func (df *definer) forwardFinals(l *link, name Entity) {
	for f := range df.unsynced.finals.all() {
		if l != nil && f.e.group.name == name && f.receivers.has(l) {
			l.out.finals.add(f.final)
		}
	}
}

// addBacklog adds the finals that a game would miss, while the host has yet to pass them on.
func (df *definer) addBacklog(b *Backlog) {
	size := 0
	for f := range df.unsynced.finals.all() {
		if f.vital() {
			size += footprint(f.e.value)
		}
	}
	b.Size += size
	if server := df.outbox.server; size > 0 && !slices.Contains(b.Peers, server.Number) {
		b.Peers = append(b.Peers, server.Number)
	}
}
