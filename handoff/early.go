package handoff

import (
	"time"

	"github.com/tandem/tandem/authority"
)

// A give or a grant counts only from the peer that we know to own the group. One from another may
// have overtaken the last owner's news of the handoff, and is looked at again in each tick until that has come.

// maxEarly is the most bytes of them that wait from one peer, beyond the first.
const maxEarly = 4 << 20

type earlyNote struct {
	note
	from  int
	size  int
	since time.Duration
}

// earlyNotes are those that wait, and their bytes by sender.
type earlyNotes struct {
	list  []earlyNote
	bytes map[int]int
}

// isEarly reports whether a give or a grant is from a peer that we do not yet know to have owned its group.
func (b *Broker) isEarly(from int, n *note) bool {
	known, sender := b.custody.Ownership(n.group), n.ownership.Owner
	if n.kind == kindGrant {
		sender = n.ownership.Giver
	}
	owns := known.Owner.Peer == from && !b.members.Void(known.Owner, known.Terms)
	return known.Role != authority.Unknown && known.Before(n.ownership.Epoch) && !owns && sender.Peer == from &&
		(n.kind == kindGive || !b.members.Void(sender, n.ownership.Terms))
}

func (q *earlyNotes) add(n earlyNote) {
	const overhead = 256
	if q.bytes == nil {
		q.bytes = map[int]int{}
	}
	if q.bytes[n.from] < maxEarly {
		q.list = append(q.list, n)
		q.bytes[n.from] = q.bytes[n.from] + n.size + overhead
	}
}

// reviewEarly takes the notes whose turn has come. A give expires, but a grant must wait: it holds the only token.
func (b *Broker) reviewEarly() {
	waiting := b.early.list
	b.early = earlyNotes{}
	for _, n := range waiting {
		switch {
		case b.members.Member(n.from).Space == 0 || n.kind == kindGive && b.custody.Now()-n.since > decideWithin:
		case n.kind == kindGrant && b.isLeftBehind(n.ownership):
		case b.isEarly(n.from, &n.note):
			b.early.add(n)
		case n.kind == kindGive:
			b.takeGive(n.from, n.note)
		default:
			b.granted(n.note)
		}
	}
}
