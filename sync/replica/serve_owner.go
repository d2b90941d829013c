package replica

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// predictsFor is how long after its last input or question a peer is still sent our entities by ourselves.
const predictsFor = 5 * time.Second

func (l *link) predicts(now time.Duration) bool {
	return l.listening != 0 && now < l.listening+predictsFor
}

// service is which receivers of our entities we leave to the host.
type service struct {
	server    *link  // the host, or nil if we leave it none
	reach     spaces // those receivers; the slice does not change
	reachTold bool
	// through is a tick of ours. All that the host serves have our events up to there.
	through int
	viewers spaces // scratch
}

// sends reports whether a receiver gets a group from us.
func (ob *outbox) sends(l *link, g *group) bool {
	return !ob.elsewhere(l, g) && ob.inRange(l, g) && ob.sees(l, g)
}

// elsewhere reports whether a receiver, if it may see a group, gets that in another way.
func (ob *outbox) elsewhere(l *link, g *group) bool {
	if l.broadcast {
		return !ob.broadcasts(g)
	}
	return ob.servedElsewhere(l, g) || l.subscriber.phase == subscribed && ob.broadcasts(g)
}

// servedElsewhere reports whether a peer gets our group from the host, or a group of proxies from its owner.
func (ob *outbox) servedElsewhere(l *link, g *group) bool {
	if g.origin != nil {
		return !ob.peers.hosting() || !g.origin.client.reach.has(l) || g.controlledBy(l.Number)
	}
	return l.out.viaHost && !g.controlledBy(l.Number) && !g.members[0].singleton && ob.sees(ob.server, g)
}

// reviewService follows who is served, and by whom. It reports whether the server has changed.
func (ob *outbox) reviewService() (changed bool) {
	host, former := ob.peers.link(ob.peers.host), ob.server
	if host != nil && host.out.declines {
		host = nil
	}
	ob.viewers = ob.viewers[:0]
	for _, l := range ob.peers.links {
		if via := l.delivery != Direct && host != nil && l != host && !l.predicts(ob.clock.now); via != l.out.viaHost {
			l.out.viaHost = via
			ob.reviewLink(l)
		}
		if l.out.viaHost {
			ob.viewers = append(ob.viewers, l.Space)
		}
	}
	if len(ob.viewers) == 0 {
		host = nil
	}
	slices.Sort(ob.viewers)
	if host == former && slices.Equal(ob.viewers, ob.reach) {
		return false
	}
	ob.server, ob.reach, ob.reachTold = host, slices.Clone(ob.viewers), false
	if host == former {
		ob.reviewLink(host) // for the viewers of each group
		return false
	}
	ob.through = 0
	for _, e := range ob.own {
		if e != nil {
			ob.reviewAll(e)
			ob.defineAgain(former, e)
			ob.defineAgain(host, e)
		}
	}
	return true
}

// defineAgain has one receiver, which may be nil, sent an entity's definition if it has had one.
func (ob *outbox) defineAgain(l *link, e *entity) {
	if l != nil && l.out.view(e.slot).id == e.id {
		l.out.view(e.slot).outdate()
		l.out.review(e.slot)
	}
}

// reviewViewers keeps the host's list of who may see one of our groups up to date. The list comes with a definition,
// so that no values overtake it.
func (ob *outbox) reviewViewers(g *group) {
	var viewers spaces
	if ob.visible != nil || g.Allow != nil || len(g.Deny) > 0 {
		viewers = append(ob.viewers[:0], 0)[:0] // which is not nil
		for _, l := range ob.peers.links {
			if l != ob.server && ob.sees(l, g) {
				viewers = append(viewers, l.Space)
			}
		}
		slices.Sort(viewers)
		ob.viewers = viewers
	}
	if !viewers.same(g.viewers) {
		g.viewers = slices.Clone(viewers)
		for _, e := range g.members {
			ob.defineAgain(ob.server, e)
		}
	}
}

// servedWith lists the receivers that get one of our groups from the host.
func (ob *outbox) servedWith(g *group) (receivers spaces) {
	if ob.visible == nil && g.Allow == nil && len(g.Deny) == 0 && !slices.ContainsFunc(g.members, func(e *entity) bool { return e.controller >= 0 }) {
		return ob.reach
	}
	for _, l := range ob.peers.links {
		if ob.elsewhere(l, g) && ob.sees(l, g) {
			receivers = append(receivers, l.Space)
		}
	}
	slices.Sort(receivers)
	return receivers
}

// What the host has acknowledged is lost if it dies before it has passed that on. Values and definitions are then
// simply sent again. Finals and events are not state, so the owner keeps them, and now and then asks for a sync,
// which the host answers once its receivers have all that came before.

// insurance is the finals that we have left to the host.
type insurance struct {
	finals  queue[insured]
	byID    map[Entity]spaces // their receivers
	bytes   int
	asking  bool
	covers  int // how many of the finals the sync covers
	through int // and up to which tick the events
}

type insured struct {
	final
	receivers spaces
}

func (in *insurance) add(f insured) {
	if in.byID == nil {
		in.byID = map[Entity]spaces{}
	}
	in.finals.push(f)
	in.byID[f.e.id], in.bytes = f.receivers, in.bytes+footprint(f.e.value)
}

// writeService ends a message for the host with what it must hear in step with our structure.
func (df *definer) writeService(out *wire.BitWriter, l *link, coder *definitionCoder) {
	ob, in := df.outbox, &df.insurance
	if l != ob.server || l.out.reviews.len()+l.out.finals.len() > 0 {
		return
	}
	if !ob.reachTold {
		ob.reachTold, coder.flags = true, coder.flags|toServer
		out.Uint(opReach, 0)
		ob.reach.write(out)
	}
	if !in.asking && in.finals.len()+len(ob.emitters) > 0 {
		in.asking, in.covers = true, in.finals.len()
		in.through = min(ob.settledAmong(l, (*entity).ownRings), df.clock.tick-1)
		out.Uint(opSync, 0)
	}
}

func (e *entity) ownRings() bool { return e.group.origin == nil && len(e.shape.rings) > 0 }

func (df *definer) takeSynced(l *link) {
	in := &df.insurance
	if l != df.outbox.server || !in.asking {
		return
	}
	for range in.covers {
		f := in.finals.pop()
		in.bytes -= footprint(f.e.value)
		delete(in.byID, f.e.id)
	}
	in.asking, df.outbox.through = false, in.through
}

// reviewService sends the insured finals again if another peer serves, or none does.
func (df *definer) reviewService() {
	if !df.outbox.reviewService() {
		return
	}
	server, lost := df.outbox.server, df.insurance.finals
	df.insurance = insurance{}
	for f := range lost.all() {
		if server != nil && f.receivers.has(server) {
			f.viewers = f.receivers
			server.out.finals.add(f.final)
			df.insurance.add(f)
			continue
		}
		for _, l := range df.peers.links {
			if f.receivers.has(l) {
				l.out.finals.add(final{e: f.e, fate: f.fate, viewers: spaces{}})
			}
		}
	}
}

// forwardFinals sends a group's next owner its insured finals, which the grant might otherwise overtake.
func (df *definer) forwardFinals(l *link, name Entity) {
	for f := range df.insurance.finals.all() {
		if l != nil && f.e.group.name == name && f.receivers.has(l) {
			l.out.finals.add(f.final)
		}
	}
}

// addBacklog adds the finals that a game would miss, while the host has yet to pass them on.
func (df *definer) addBacklog(b *Backlog) {
	size := 0
	for f := range df.insurance.finals.all() {
		if f.vital() {
			size += footprint(f.e.value)
		}
	}
	b.Size += size
	if server := df.outbox.server; size > 0 && !slices.Contains(b.Peers, server.Number) {
		b.Peers = append(b.Peers, server.Number)
	}
}
