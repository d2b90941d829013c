package replica

import (
	"slices"

	"github.com/tandem/tandem/internal/wire"
)

// Nobody steps an entity between the last state of an owner that is lost, or leaves, and the award to
// the next. Its controller still has the inputs of those ticks, and sends them to whoever may be next.
// The new owner then steps the entity through them.

// maxCatchUp is the most ticks that this makes up for.
const maxCatchUp = inputHistory / 2

// strand notes that an entity's owner will step it no more.
func (ct *controls) strand(e *entity) {
	if e.controller == ct.peers.self.Number && e.group.Terms != 0 && !e.changing().stranded {
		e.stranded = true
		ct.stranded = append(ct.stranded, e)
	}
}

// reviewStranded forgets the entities that have an owner again, and finds the oldest input that the
// next owners of the others need.
func (ct *controls) reviewStranded() {
	ct.neededFrom = ct.given.newest + 1
	ct.stranded = slices.DeleteFunc(ct.stranded, func(e *entity) bool {
		if ct.store.byID[e.id] != e || e.ours() || e.from != nil && !e.from.link.leaving {
			e.stranded = false
			return true
		}
		ct.neededFrom = min(ct.neededFrom, max(e.group.confirmed()+1, ct.clock.tick-maxCatchUp+1, 1))
		return false
	})
}

// owesBacklog reports whether a peer may become the next owner, and lacks inputs for that.
func (ct *controls) owesBacklog(l *link) bool {
	return max(ct.neededFrom, l.backlog+1) <= ct.given.newest && !l.leaving && ct.peers.takesPart(l.Number)
}

func (ct *controls) writeBacklog(out *wire.BitWriter, l *link) {
	for ct.owesBacklog(l) && out.Len() < batchBits {
		first := max(ct.neededFrom, l.backlog+1)
		l.backlog = first
		if !ct.given.has(first) {
			continue
		}
		const most = 32 // of the largest inputs, these fill a batch
		for l.backlog < first+most-1 && ct.given.has(l.backlog+1) {
			l.backlog++
		}
		out.Uint(opInputs, 0)
		ct.writeInputs(out, first, l.backlog)
	}
}
