package replica

import (
	"math"
	"slices"

	"github.com/tandem/tandem/internal/custody"
)

// Nobody steps an entity between the last state of an owner that is lost, or leaves, and the award to
// the next. Its controller still has the inputs of those ticks, and sends them to whoever may be next.
// The new owner then steps the entity through them.

// maxCatchUp is the most ticks that this makes up for.
const maxCatchUp = inputHistory / 2

// catchUp returns how many ticks a group that becomes ours is behind. Its values are of the tick asOf.
func (w *World) catchUp(g *group, t custody.Token, asOf int) int {
	given := t.Giver != custody.Holder{}
	switch {
	case !w.inUse && given:
		return w.behind(asOf)
	case !w.inUse && w.idle:
		return 0
	case !w.inUse: // it goes on from where everyone has drawn it
		return max(0, min(w.tick-asOf, int(math.Ceil(w.ticks(w.options.Extrapolate)))))
	case !given:
		// If nothing came of it while its owner was still heard, it was at rest.
		asOf = max(asOf, w.lostAt-2*max(g.every, g.cadence)-int(w.ticks(holdFor)))
	}
	return max(0, min(w.tick-max(asOf, w.skipped), maxCatchUp))
}

// strand notes that an entity's owner will step it no more.
func (w *World) strand(e *entity) {
	if e.controller == w.self.Number && e.group.Terms != 0 && !e.changing().stranded {
		e.stranded = true
		w.stranded = append(w.stranded, e)
	}
}

// reviewStranded forgets the entities that have an owner again, and finds the oldest input that the
// next owners of the others need.
func (w *World) reviewStranded() {
	w.neededFrom = w.given.newest + 1
	w.stranded = slices.DeleteFunc(w.stranded, func(e *entity) bool {
		if w.byID[e.id] != e || e.ours() || e.from != nil && !e.from.link.leaving {
			e.stranded = false
			return true
		}
		w.neededFrom = min(w.neededFrom, max(e.group.confirmed()+1, w.tick-maxCatchUp+1, 1))
		return false
	})
}

// owesBacklog reports whether a peer may become the next owner, and lacks inputs for that.
func (w *World) owesBacklog(l *link) bool {
	return max(w.neededFrom, l.backlog+1) <= w.given.newest && !l.leaving && w.takesPart(l.Number)
}

func (w *World) writeBacklog(l *link) {
	for w.owesBacklog(l) && w.writer.Len() < batchBits {
		first := max(w.neededFrom, l.backlog+1)
		l.backlog = first
		if !w.given.has(first) {
			continue
		}
		const most = 32 // of the largest inputs, these fill a batch
		for l.backlog < first+most-1 && w.given.has(l.backlog+1) {
			l.backlog++
		}
		w.writer.Uint(opInputs, 0)
		w.writeInputs(&w.writer, first, l.backlog)
	}
}
