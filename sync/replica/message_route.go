package replica

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/wire"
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

// finishParcel stops keeping a parcel that has been taken, or has nowhere to go.
func (ms *messenger) finishParcel(p *parcel) {
	if p.taken {
		return
	}
	for _, r := range p.recalls {
		delete(r.from.recalled, r.number)
	}
	p.taken, p.recalls = true, nil
	ms.routes.bytes -= len(p.Data) + parcelOverhead
}

// route is the parcels for one role, on one channel. They are out with one peer at a time, in one
// attempt. A peer that returns an ordered parcel returns the rest of that attempt too, so that none
// overtakes another.
type route struct {
	routeKey
	unsent, sent queue[*parcel]

	at         *mailbox // where those that were sent have gone
	attempt    int
	unanswered int
	returned   bool // some of them have been

	retry   time.Duration // at the same peer
	hint    int           // who has the role, as the last peer said; -1 for none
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
func (ms *messenger) route(e envelope) error {
	key := routeKey{e.role, e.Channel}
	r := ms.routes.byKey[key]
	if r == nil {
		r = &route{routeKey: key, hint: -1, reached: ms.clock.now}
		ms.routes.list = append(ms.routes.list, r)
		ms.routes.byKey[key] = r
	}
	// If it waited for room, a later message that names the same peer could overtake it.
	to := ms.destination(r)
	if to != nil && !to.hasRoom(&e) || ms.routes.bytes+len(e.Data)+parcelOverhead > maxRouted {
		return fmt.Errorf("%w: the host or the owner has yet to take earlier ones", ErrBusy)
	}
	e.Data = slices.Clone(e.Data)
	ms.routes.bytes += len(e.Data) + parcelOverhead
	r.unsent.push(&parcel{envelope: e, route: r})
	ms.dispatch(r)
	return nil
}

// holder returns the peer that has a role as far as we know, or -1.
func (ms *messenger) holder(r role) int {
	if r.host {
		return ms.peers.host
	}
	if known := ms.store.ownership(r.group); known.Terms != 0 && !ms.peers.void(known.Owner, known.Terms) {
		return known.Owner.Peer
	}
	return -1
}

// unseen reports whether a route is for an entity that has gone, or has been hidden from us.
func (ms *messenger) unseen(r *route) bool {
	return !r.role.host && ms.store.ownership(r.role.group).Role == authority.Unknown
}

// destination returns where a route's parcels should go now, or nil.
func (ms *messenger) destination(r *route) *mailbox {
	if r.hint >= 0 && ms.unseen(r) {
		return ms.mailboxOf(r.hint)
	}
	return ms.mailboxOf(ms.holder(r.role))
}

// dispatchAll follows the roles of all routes, and forgets those that are done.
func (ms *messenger) dispatchAll() {
	ms.routes.list = slices.DeleteFunc(ms.routes.list, func(r *route) bool {
		// With slow ticks, a parcel that has been returned is due again at once.
		vain := r.returned && r.unanswered == 0 && ms.unseen(r) && ms.clock.now-r.reached > searchFor
		if vain {
			r.recall()
		} else {
			ms.dispatch(r)
		}
		if r.unanswered > 0 {
			return false
		}
		if ms.unseen(r) && (ms.destination(r) == nil || ms.clock.now-r.reached > searchFor) {
			for r.unsent.len() > 0 { // nobody owns the entity any more
				ms.finishParcel(r.unsent.pop())
			}
		}
		if r.unsent.len() > 0 {
			return false
		}
		delete(ms.routes.byKey, r.routeKey)
		return true
	})
}

// dispatch sends what it can of a route's parcels.
func (ms *messenger) dispatch(r *route) {
	to := ms.destination(r)
	if r.unanswered == 0 || r.at != to && !ms.answers(r.at) {
		r.recall()
	}
	switch {
	case to == nil || to.link == nil && ms.peers.leaving || to.link != nil && !ms.answers(to):
		return
	case r.unanswered > 0 && (r.at != to || r.returned):
		return
	case r.unanswered == 0 && r.at == to && ms.clock.now < r.retry:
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
		p.number = to.numbered
		p.attempt = r.attempt
		p.incarnation = ms.peers.members.Member(to.peer).Incarnation
		to.unanswered[p.number] = p
		r.sent.push(p)
		r.unanswered++
		ms.enqueue(to, p.envelope)
	}
}

// answers reports whether receipts can still be expected from a peer.
func (ms *messenger) answers(b *mailbox) bool {
	return ms.mailboxOf(b.peer) == b && ms.peers.isPresent(b.peer)
}

// recall ends an attempt. The parcels that were not taken are the first to be sent again.
func (r *route) recall() {
	if r.sent.len() == 0 {
		return
	}
	var again queue[*parcel]
	for r.sent.len() > 0 {
		p := r.sent.pop()
		if r.at.unanswered[p.number] == p && !p.taken {
			r.at.recalled[p.number] = p
			p.recalls = append(p.recalls, recall{r.at, p.number})
		}
		delete(r.at.unanswered, p.number)
		if !p.taken {
			again.push(p)
		}
	}
	for r.unsent.len() > 0 {
		again.push(r.unsent.pop())
	}
	r.unsent, r.unanswered, r.returned = again, 0, false
}

// addBacklog counts the messages that the host, or an owner, has yet to take.
func (ms *messenger) addBacklog(b *Backlog) {
	for _, r := range ms.routes.list {
		if r.at != nil && r.at.link != nil {
			b.Size += r.at.link.Backlog(laneOf[r.channel])
		}
		switch parcels := r.unsent.len() + r.sent.len(); {
		case ms.destination(r) != ms.loopback:
			b.Unplaced += parcels
		case r.role.host && parcels > 0:
			b.NeedsHost = true
		}
	}
}

// maxReceipts may wait to be sent to one peer. Its further messages wait for them.
const maxReceipts = 4 * maxInbox

// receipt says what became of a routed message.
type receipt struct {
	number int
	taken  bool
	holder int // if it was not: who has the role, as far as the receiver knows, or -1
}

// refusals is the last attempt in which we have returned an ordered message of one peer, for each role. One that
// nobody has must not hold up the others.
type refusals struct {
	byRole map[role]int
	others int // for the roles that it has no room for
}

const maxRefusals = 256

func (r *refusals) last(of role) int { return max(r.byRole[of], r.others) }

func (r *refusals) add(of role, attempt int) {
	if r.byRole == nil || len(r.byRole) == maxRefusals {
		for _, last := range r.byRole {
			r.others = max(r.others, last)
		}
		r.byRole = map[role]int{}
	}
	r.byRole[of] = max(r.byRole[of], attempt)
}

// holds reports whether our game has a role. The last owner of an entity that has ended keeps its role.
func (ms *messenger) holds(r role) bool {
	if ms.peers.leaving {
		return false
	}
	if r.host {
		return ms.peers.host == ms.peers.self.Number && !ms.singletons.succession.waits()
	}
	known := ms.store.ownership(r.group)
	return known.Role == authority.Owner || known.Ended && known.Owner.Space == ms.peers.self.Space
}

// accept reports whether a message is for our game, and tells its sender if that wants to know.
func (ms *messenger) accept(from *mailbox, e *envelope) bool {
	if !e.routed() {
		return e.role == role{} || ms.holds(e.role)
	}
	r := receipt{number: e.number, taken: ms.holds(e.role) && e.incarnation >= ms.peers.members.Member(ms.peers.self.Number).Incarnation, holder: ms.holder(e.role)}
	if !r.taken && r.holder == ms.peers.self.Number {
		r.holder = -1 // we are about to have the role, or about to go
	}
	if e.Channel == Ordered && (!r.taken || e.attempt <= from.refused.last(e.role)) {
		r.taken = false
		from.refused.add(e.role, e.attempt)
	}
	if from.link == nil {
		ms.settle(from, r)
	} else {
		from.receipts.push(r)
	}
	return r.taken
}

// settle takes a peer's receipt for one of our parcels.
func (ms *messenger) settle(from *mailbox, answer receipt) {
	late := from.recalled[answer.number]
	p := cmp.Or(late, from.unanswered[answer.number])
	switch {
	case p == nil:
		return // another peer has taken it since
	case answer.taken:
		ms.finishParcel(p)
	case p.Channel == Ordered:
		from.failed = max(from.failed, p.attempt)
	}
	delete(from.recalled, answer.number)
	if late != nil {
		return
	}
	delete(from.unanswered, answer.number)
	r := p.route
	r.unanswered--
	if answer.taken {
		r.reached = ms.clock.now
		for r.sent.len() > 0 && r.sent.first().taken && from.unanswered[r.sent.first().number] == nil {
			r.sent.pop()
		}
		return
	}
	r.returned = true
	// A peer that names itself has the role, and has returned the parcel only for another's sake.
	if answer.holder != from.peer {
		r.retry = ms.clock.now + retryAfter
	}
	if answer.holder >= 0 {
		r.hint = answer.holder
	}
}

func (ms *messenger) writeReceipts(out *wire.BitWriter, l *link) {
	for l.mail.receipts.len() > 0 && out.Len() < batchBits {
		r := l.mail.receipts.pop()
		out.Uint(opReceipt, 0)
		out.Uint(r.number, 8)
		if out.Bool(r.taken) {
			l.markAwaited()
		} else {
			out.Uint(r.holder+1, 2)
		}
	}
}

func readReceipt(in *wire.BitReader) receipt {
	r := receipt{number: in.Uint(8), taken: in.Bool()}
	if !r.taken {
		r.holder = in.Uint(2) - 1
	}
	return r
}
