package replica

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/custody"
)

const (
	// keyLife is how long a key names one spawn. It covers the longest replay and a round trip.
	keyLife = 3 * time.Second
	// maxOrigins bounds the keys that are remembered.
	maxOrigins = 1 << 16
)

// origin names a spawn alike on its owner and on those who predict it.
type origin struct {
	by  Entity
	key uint32
}

type birth struct {
	origin
	id   Entity
	tick int // ours, when we learnt of it
}

// life is the ticks in which an entity exists, as far as they may yet be stepped again.
type life struct {
	origin
	born, died int  // 0 for long ago, and for not yet
	undone     bool // its birth has been taken back
	absent     bool // in the present step
	invented   bool // it is a prediction, of which the owner has said nothing
}

func (e *entity) invented() bool { return e.life != nil && e.life.invented }

func (e *entity) origin() origin {
	if e.life == nil {
		return origin{}
	}
	return e.life.origin
}

func (e *entity) spawner() Entity { return e.origin().by }

// undo takes back what happened after a tick.
func (l *life) undo(tick int) {
	if l != nil {
		if l.undone = l.undone || l.born > tick; l.died > tick {
			l.died = 0
		}
	}
}

// enter reports whether the entity exists as a tick begins.
func (l *life) enter(tick int) bool {
	if l != nil {
		l.absent = l.undone || tick <= l.born || l.died != 0 && tick > l.died
	}
	return l == nil || !l.absent
}

// Spawn makes an entity on behalf of one of the step's, such as its bullet. The key tells its spawns of
// the last 3 s apart: a count of shots will do. A replay gets the same entity again, and one that a
// replay does not make is despawned.
//
// A predicted spawn has a name of its own until the owner's comes, and Changes says Matched. If that
// never does, it is despawned. The owner's has the terms and settings of by, in a group of its own.
func (s *Step) Spawn(by Entity, key uint32) (Entity, error) {
	w, o := s.w, origin{by, key}
	spawner, err := s.stepped(by)
	if err != nil {
		return 0, err
	}
	known, repeats := w.origins[o]
	e := w.byID[known.id]
	if s.Predicted && e != nil && e.change != nil && e.guess != nil {
		e = e.guess
	}
	switch {
	case e != nil && e.life != nil && e.life.undone:
		e.shown.count = 0
		e.life.born, e.life.died, e.life.undone, e.life.absent = s.Tick, 0, false, false
		e.played = s.Tick - s.offset()
		return e.id, nil
	case s.Predicted:
		// If there has been one already, the game gets another to write to, which ends with the step.
		return w.invent(spawner, o, s.Tick, repeats)
	}
	id, err := w.Spawn(Spawn{Settings: spawner.group.Settings})
	if err != nil {
		return 0, err
	}
	e = w.byID[id]
	if e.life = (&life{origin: o, born: s.Tick}); spawner.group.Terms != 0 {
		keeper{w}.Found(custody.Name(id), spawner.group.Terms, spawner.group.Owner)
	}
	w.register(o, id)
	return id, nil
}

func (s *Step) offset() int {
	if s.Predicted {
		return 0
	}
	return s.w.tick - s.w.played
}

// stepped returns an entity that this kind of step may act for.
func (s *Step) stepped(id Entity) (*entity, error) {
	if s.w == nil {
		return nil, fmt.Errorf("%w step: its loop is over", ErrInvalid)
	}
	if e := s.w.byID[id]; s.Predicted && e.current() != nil && e.current().group.guess {
		return e, nil
	} else if s.Predicted && e.current() != nil {
		return nil, fmt.Errorf("%w of %d, and does not predict it", ErrNotOwner, uint64(id))
	}
	return s.w.owned(id)
}

func (w *World) register(o origin, id Entity) {
	if w.births.len() < maxOrigins {
		w.origins[o] = birth{o, id, w.tick}
		w.births.push(w.origins[o])
	}
}

func (w *World) invent(spawner *entity, o origin, tick int, fleeting bool) (Entity, error) {
	if w.spawned == maxCounter || len(w.predicted) >= MaxEntities {
		return 0, fmt.Errorf("%w spawn: a peer can predict %d entities at a time, and spawn %d in a room", ErrInvalid, MaxEntities, maxCounter)
	}
	w.spawned++
	e := &entity{id: Entity(w.self.Space)<<32 | Entity(w.spawned), slot: none, controller: -1, life: &life{origin: o, invented: true}}
	e.group = &group{name: e.id, members: []*entity{e}}
	e.group.Owner = spawner.group.Owner
	w.reshape(e, 0)
	w.list(e)
	w.newGuess(e, tick)
	e.mode, e.guess.life, e.guess.shown.count = Predicted, &life{born: tick}, 0
	w.predicted, w.guesses = append(w.predicted, e), append(w.guesses, e.guess)
	if fleeting {
		e.guess.life.died, e.life.origin = tick, origin{}
	} else {
		w.register(o, e.id)
	}
	return e.id, nil
}

// Despawn ends an entity in a way that a replay can take back. A predicted one returns if its owner
// keeps it. Under Options.Rewind, the others are told only once no replay can reach this tick.
func (s *Step) Despawn(id Entity) error {
	e, err := s.stepped(id)
	if err != nil {
		return err
	}
	if !s.Predicted && s.w.options.Rewind == 0 {
		s.w.despawn(e, viewEnded)
		return nil
	}
	if e = e.current(); e.life == nil {
		e.life = &life{}
	}
	e.life.died, e.life.absent = s.Tick, true
	return nil
}

func (w *World) reapOwn() {
	for _, e := range w.own {
		if e != nil && e.life != nil && !e.group.draft() && (e.life.undone || e.life.died != 0 && w.tick-e.life.died >= int(w.ticks(w.options.Rewind)+0.5)) {
			w.despawn(e, viewEnded)
		}
	}
}

// patience is how many ticks the owner's word on a spawn or a despawn may take, with one loss.
func (w *World) patience() int { return 3*max(0, w.ahead-w.tick) + int(w.ticks(holdFor)) }

func (w *World) reapGuesses() {
	for _, e := range w.predicted {
		if e.invented() && w.byID[e.id] == e && (e.life.by == 0 || e.guess.life.undone || w.tick-e.guess.life.born > w.patience()) {
			if w.unlist(e); e.life.by != 0 {
				delete(w.origins, e.life.origin)
				last := newRemnant(e)
				last.value = e.guess.value
				w.reportDespawn(&last.entity)
			}
		}
	}
}

// matchSpawns lets each entity that has just come take the place of our prediction of it.
func (w *World) matchSpawns() {
	for w.births.len() > 0 && w.tick-w.births.first().tick >= int(w.ticks(keyLife)) {
		if b := w.births.pop(); w.origins[b.origin] == b { // the key may have been used again
			delete(w.origins, b.origin)
		}
	}
	for i, change := range w.news.changes {
		e := w.byID[change.Entity]
		if change.Kind != Spawned || e == nil || e.spawner() == 0 || !w.inUse {
			continue
		}
		if ours := w.byID[w.origins[e.life.origin].id]; ours != nil && ours.invented() && ours.group.Owner.Peer == e.group.Owner.Peer {
			w.unlist(ours)
			ours.guess.refit(e.shape, e.value) // the owner's game may have given it other components
			e.changing().mode, e.guess, ours.guess.id, ours.guess.controller = Predicted, ours.guess, e.id, e.controller
			w.predicted[slices.Index(w.predicted, ours)] = e
			w.news.changes[i] = Change{Kind: Matched, Entity: e.id, Was: ours.id}
		}
		w.register(e.life.origin, e.id)
	}
}
