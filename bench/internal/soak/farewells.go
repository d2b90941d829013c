package soak

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tandem/tandem/p2p"
)

// farewell is a player's Close. If that succeeds, the others must have all that the player's calls had accepted.
type farewell struct {
	*p2p.Closing
	from    *player
	lineage uint64
	to      []*player
	// steppers are those that must step its last command, each with its count of breaks so far.
	steppers map[*player]int
}

// quit has a player send a last message and a last command, and leave.
func (r *run) quit(p *player) {
	p.gone = true
	p.Loop(nil)
	f := farewell{from: p, lineage: p.lineage(), steppers: map[*player]int{}}
	commanded, match := r.sendCommand(p, pick(r, 8, 1500)), p.match()
	for _, q := range r.living() {
		if q.lineage() == f.lineage && (!r.talks || p.member(q).Space != 0) {
			f.to = append(f.to, q)
			if commanded && q.Lobby().Match == match && q.tick.Confirmed > 0 {
				f.steppers[q] = q.breaks()
			}
		}
	}
	if r.talks {
		r.remark(p, remark{})
		p.chat.due = len(p.chat.said)
	}
	f.Closing = p.BeginClose()
	r.farewells = append(r.farewells, f)
}

// breaks counts the times that a game has gone on from a state that it did not step to. It may have missed commands then.
func (p *player) breaks() int { return p.restarts + p.game.Transfers }

// checkFarewells demands, in the calm, that every Close has ended, and has reported whatever a player lacks.
func (r *run) checkFarewells(p *player) error {
	for _, f := range r.farewells {
		done, err := f.Poll()
		if !done || err != nil && !errors.Is(err, p2p.ErrUndelivered) {
			return fmt.Errorf("the Close of player %d has ended: %v, with %w", f.from.name, done, err)
		}
		if err == nil && slices.Contains(f.to, p) {
			if err := r.checkLegacy(f, p); err != nil {
				return fmt.Errorf("the Close of player %d succeeded, but %w", f.from.name, err)
			}
		}
	}
	return nil
}

func (r *run) checkLegacy(f farewell, p *player) error {
	if err := cmp.Or(p.hasHeard(f.from), r.checkLetters(f.from)); err != nil {
		return err
	}
	if p.lineage() != f.lineage {
		return nil // a side that splits off may lack what the majority had
	}
	if breaks, steps := f.steppers[p]; steps && breaks == p.breaks() && p.game.Lacks(f.from.game) > 0 {
		return errors.New("its last command was never stepped")
	}
	return f.from.checkRequests(p)
}

// hasQuit reports whether the player of any of these spaces has.
func (r *run) hasQuit(spaces ...uint32) bool {
	return slices.ContainsFunc(r.farewells, func(f farewell) bool { return slices.Contains(spaces, f.from.space) })
}
