package repair

import (
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
)

// Resume goes on from our own frames, when the match has gone on without us since old. It returns false if
// they cannot be trusted: the log is another, we have missed a barrier, or our state has been found wrong.
func (r *Repairer) Resume(now time.Duration, old *roster.Roster, view rollback.View) bool {
	room := r.Room
	judged := room.Self.Record != old.Member(room.Self.ID).Record
	if room.Lineage != old.Lineage || room.Barriers > old.Barriers+1 || judged || r.desync != nil {
		return false
	}
	return r.Game().Session.Resume(now, view)
}
