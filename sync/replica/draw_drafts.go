package replica

import (
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// maxDraft is the most ticks of a claimant's draft that are kept. The cutover is at most a round trip back.
const maxDraft = 64

// takeDraft keeps a value of a claimant's draft. That is drawn only once the claimant has the token, and
// only from the token's first tick.
func (dr *drawing) takeDraft(s *stream, value codec.Sample) {
	e := dr.store.byID[s.id]
	if e == nil || e.ours() || s.token.Before(e.group.Epoch) {
		return
	}
	if c := e.changing(); !slices.Contains(c.rivals, s) {
		c.rivals = append(c.rivals, s)
	}
	if s.undrawn.count == maxDraft {
		s.undrawn.dropOldest()
	}
	s.undrawn.add(value.Tick, 0, value.Value)
	dr.drawDrafts(e)
}

// drawDrafts shows the motion of the claimant that has won. Its other fields are guesses until the
// giver's last state has reached it, so they wait for its definition.
func (dr *drawing) drawDrafts(e *entity) {
	g := e.group
	if e.change == nil || dr.peers.void(g.Owner, g.Terms) {
		return
	}
	for _, rival := range e.rivals {
		if rival.token.Epoch != g.Epoch || rival.token.Owner != g.Owner {
			continue
		}
		for ; rival.undrawn.count > 0; rival.undrawn.dropOldest() {
			if s := rival.undrawn.at(0); s.Tick >= g.First && rival.shape.components == e.shape.components {
				assign(&dr.canvas[0], e.shown.at(max(0, e.shown.before(s.Tick))).Value)
				e.shape.CopyMotion(dr.canvas[0], s.Value)
				dr.show(e, codec.Sample{Tick: s.Tick, Value: dr.canvas[0]})
			}
		}
	}
}
