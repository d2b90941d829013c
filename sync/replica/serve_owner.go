package replica

import (
	"slices"
	"time"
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
		viewers = slices.Grow(ob.viewers[:0], 1) // empty but not nil, which would mean everyone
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
