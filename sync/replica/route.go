package replica

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/custody"
)

// A reliable message for the host, or for an owner, is addressed to that role and not to a peer. Its
// sender keeps it until a receipt comes. The receiver hands it to its game only if it has the role in
// that tick, and otherwise returns it, to be sent to whoever has. So it is handed over exactly once,
// unless a receiver is lost between doing that and sending the receipt.

const (
	// maxRouted is the most bytes that await a receipt, with parcelOverhead for each message.
	maxRouted, parcelOverhead = 8 << 20, 160
	// retryAfter spaces the tries at a peer that does not know yet that it has the role.
	retryAfter = 50 * time.Millisecond
	// searchFor is how long the owner is sought of an entity that we no longer see.
	searchFor = 10 * time.Second
)

// parcel is a routed message, at its sender.
type parcel struct {
	envelope
	route *route
	taken bool // by a game
	// recalls are the peers that were lost before they had answered. One may yet return, and say that
	// it has taken the parcel.
	recalls []recall
}

type recall struct {
	from   *mailbox
	number int
}

// awaits reports whether a peer has been sent the parcel in an earlier attempt, and has yet to answer.
func (p *parcel) awaits(peer *mailbox) bool {
	return slices.ContainsFunc(p.recalls, func(r recall) bool { return r.from == peer && peer.recalled[r.number] == p })
}

// finishParcel is called once for each, when it has been taken or has nowhere to go.
func (w *World) finishParcel(p *parcel) {
	if p.taken {
		return
	}
	for _, r := range p.recalls {
		delete(r.from.recalled, r.number)
	}
	p.taken, p.recalls = true, nil
	w.routes.bytes -= len(p.Data) + parcelOverhead
}

// route is the parcels for one role, on one channel. They are out with one peer at a time, in one
// attempt. A peer that returns an ordered parcel returns the rest of that attempt too, so that none
// overtakes another.
type route struct {
	routeKey
	unsent, sent queue[*parcel]

	at         *mailbox // of those that were sent
	attempt    int
	unanswered int
	returned   bool // some of them have been

	retry   time.Duration // at the same peer
	hint    int           // who has the role, by the last peer's word; -1 for none
	reached time.Duration // when a parcel was last taken, or the route began
}

type routeKey struct {
	role    role
	channel Channel
}

// routes is all that have parcels.
type routes struct {
	list  []*route
	byKey map[routeKey]*route
	bytes int
}

// route takes a reliable message for a role.
func (w *World) route(e envelope) error {
	key := routeKey{e.role, e.Channel}
	r := w.routes.byKey[key]
	if r == nil {
		r = &route{routeKey: key, hint: -1, reached: w.now}
		w.routes.list = append(w.routes.list, r)
		w.routes.byKey[key] = r
	}
	// If it waited for room, a later message that names the same peer could overtake it.
	to := w.destination(r)
	if to != nil && !to.hasRoom(&e) || w.routes.bytes+len(e.Data)+parcelOverhead > maxRouted {
		return fmt.Errorf("%w: the host or the owner has yet to take earlier ones", ErrBusy)
	}
	e.Data = slices.Clone(e.Data)
	w.routes.bytes += len(e.Data) + parcelOverhead
	r.unsent.push(&parcel{envelope: e, route: r})
	w.dispatch(r)
	return nil
}

// holder returns the peer that has a role as far as we know, or -1.
func (w *World) holder(r role) int {
	if r.host {
		return w.host
	}
	if title := w.title(r.group); title.Terms != 0 && !w.void(title.Owner, title.Terms) {
		return title.Owner.Peer
	}
	return -1
}

// unseen reports whether a route is for an entity that has gone, or has been hidden from us.
func (w *World) unseen(r *route) bool {
	return !r.role.host && w.title(r.role.group).Role == custody.Unknown
}

// destination returns where a route's parcels should go now, or nil.
func (w *World) destination(r *route) *mailbox {
	if r.hint >= 0 && w.unseen(r) {
		return w.mailboxOf(r.hint)
	}
	return w.mailboxOf(w.holder(r.role))
}

// dispatchAll follows the roles of all routes, and forgets those that are done.
func (w *World) dispatchAll() {
	w.routes.list = slices.DeleteFunc(w.routes.list, func(r *route) bool {
		w.dispatch(r)
		if r.unanswered > 0 {
			return false
		}
		if w.unseen(r) && (w.destination(r) == nil || w.now-r.reached > searchFor) {
			for r.unsent.len() > 0 { // nobody owns the entity any more
				w.finishParcel(r.unsent.pop())
			}
		}
		if r.unsent.len() > 0 {
			return false
		}
		delete(w.routes.byKey, r.routeKey)
		return true
	})
}

// dispatch sends what it can of a route's parcels.
func (w *World) dispatch(r *route) {
	to := w.destination(r)
	if r.unanswered == 0 || r.at != to && !w.answers(r.at) {
		r.recall()
	}
	switch {
	case to == nil || to.link == nil && w.leaving || to.link != nil && !w.answers(to):
		return
	case r.unanswered > 0 && (r.at != to || r.returned):
		return
	case r.unanswered == 0 && r.at == to && w.now < r.retry:
		return
	case r.unanswered == 0:
		r.at, r.attempt = to, to.failed+1
	}
	for r.unsent.len() > 0 && !r.unsent.first().awaits(to) && to.hasRoom(&r.unsent.first().envelope) {
		p := r.unsent.pop()
		if p.taken {
			continue
		}
		to.numbered = (to.numbered + 1) % maxCounter
		p.number, p.attempt, p.stint = to.numbered, r.attempt, w.stint(to.peer)
		to.unanswered[p.number] = p
		r.sent.push(p)
		r.unanswered++
		w.enqueue(to, p.envelope)
	}
}

// answers reports whether receipts can still be expected from a peer.
func (w *World) answers(b *mailbox) bool { return w.mailboxOf(b.peer) == b && w.takesPart(b.peer) }

// recall ends an attempt. The parcels that were not taken are the first to be sent again.
func (r *route) recall() {
	if r.sent.len() == 0 {
		return
	}
	var again queue[*parcel]
	for r.sent.len() > 0 {
		p := r.sent.pop()
		if r.at.unanswered[p.number] == p && !p.taken {
			r.at.recalled[p.number], p.recalls = p, append(p.recalls, recall{r.at, p.number})
		}
		if delete(r.at.unanswered, p.number); !p.taken {
			again.push(p)
		}
	}
	for r.unsent.len() > 0 {
		again.push(r.unsent.pop())
	}
	r.unsent, r.unanswered, r.returned = again, 0, false
}
