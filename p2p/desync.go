package p2p

import (
	"github.com/tandem/tandem/internal/fields"
	"github.com/tandem/tandem/lockstep"
)

// report begins the tick's desync report, if it has one, and adds the events of those that are done. Under Plan
// the game is nil. No lock may be held, since the game's code runs.
func (r *Room) report(game Game, tick *Tick) (err error) {
	var named []fields.Difference
	switch found := r.tick.Report; {
	case found == nil:
	case r.describer != nil:
		named = fields.Described(r.describer, found.Own, found.Right)
	case game != nil:
		named, err = fields.Between(game, found.Own, found.Right)
	}
	tick.Events = append(tick.Events, r.reporter.Follow(r.tick.Report, named)...)
	return err
}

// newSelfTest rolls back as far as a match under these rules could, and at least as far as most do.
func newSelfTest(rules Rules) *lockstep.SelfTest {
	const usual, betweenSaves = 8, 8
	window := max(rules.Window, usual)
	if rules.SaveConfirmedOnly {
		window += betweenSaves
	}
	return &lockstep.SelfTest{Window: window}
}
