package replica

import (
	"cmp"

	"github.com/tandem/tandem/authority"
	"github.com/tandem/tandem/internal/wire"
)

// maxReceipts may wait to be sent to one peer. Its further messages wait for them.
const maxReceipts = 4 * maxInbox

// receipt says what became of a routed message.
type receipt struct {
	number int
	taken  bool
	holder int // if it was not: who has the role, as far as the receiver knows, or -1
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
	if e.Channel == Ordered && (!r.taken || e.attempt <= from.refused) {
		r.taken, from.refused = false, max(from.refused, e.attempt)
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
	if delete(from.recalled, answer.number); late != nil {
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
