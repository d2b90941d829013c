package replica

import (
	"fmt"
	"slices"
	"time"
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
	born, died  int  // ticks; born is 0 if it was long ago, and died is 0 while it lives
	undone      bool // its birth has been taken back
	absent      bool // in the present step
	speculative bool // we have predicted its spawn, and the owner has yet to confirm that
}

func (e *entity) speculative() bool { return e.life != nil && e.life.speculative }

func (e *entity) origin() origin {
	if e.life == nil {
		return origin{}
	}
	return e.life.origin
}

// undo takes back what happened after a tick.
func (l *life) undo(tick int) {
	if l != nil {
		l.undone = l.undone || l.born > tick
		if l.died > tick {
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

func (pr *predictor) spawnSpeculative(spawner *entity, o origin, tick int, shortLived bool) (Entity, error) {
	if pr.store.spawned == maxCounter || len(pr.predicted) >= MaxEntities {
		return 0, fmt.Errorf("%w spawn: a peer can predict %d entities at a time, and spawn %d in a room", ErrInvalid, MaxEntities, maxCounter)
	}
	e := &entity{id: pr.store.newName(), slot: none, controller: -1, life: &life{origin: o, speculative: true}}
	e.group = &group{name: e.id, members: []*entity{e}}
	e.group.Owner = spawner.group.Owner
	pr.store.reshape(e, 0)
	pr.store.list(e)
	pr.newGuess(e, tick)
	e.mode = Predicted
	e.guess.life = &life{born: tick}
	e.guess.shown.count = 0
	pr.predicted, pr.guesses = append(pr.predicted, e), append(pr.guesses, e.guess)
	if shortLived {
		e.guess.life.died = tick
		e.life.origin = origin{}
	} else {
		pr.store.register(o, e.id)
	}
	return e.id, nil
}

// confirmTicks is how many ticks the owner's news of a spawn or a despawn may take, with one loss.
func (pr *predictor) confirmTicks() int {
	return 3*max(0, pr.controls.ahead-pr.clock.tick) + int(pr.clock.ticks(holdFor))
}

func (pr *predictor) reapGuesses() {
	for _, e := range pr.predicted {
		if e.speculative() && pr.store.byID[e.id] == e && (e.life.by == 0 || e.guess.life.undone || pr.clock.tick-e.guess.life.born > pr.confirmTicks()) {
			pr.store.unlist(e)
			if e.life.by != 0 {
				pr.store.unregister(e.life.origin)
				last := newRemnant(e)
				last.value = e.guess.value
				pr.store.reportDespawn(&last.entity)
			}
		}
	}
}

// matchSpawns lets each entity that has just come take the place of our prediction of it.
func (pr *predictor) matchSpawns() {
	pr.store.expireOrigins()
	for i, change := range pr.store.news.changes {
		e := pr.store.byID[change.Entity]
		if change.Kind != Spawned || e == nil || e.origin().by == 0 || !pr.clock.stepping {
			continue
		}
		if ours := pr.store.byID[pr.store.origins[e.life.origin].id]; ours != nil && ours.speculative() && ours.group.Owner.Peer == e.group.Owner.Peer {
			pr.store.unlist(ours)
			ours.guess.refit(e.shape, e.value) // the owner's game may have given it other components
			e.changing().mode = Predicted
			e.guess = ours.guess
			e.guess.id, e.guess.controller = e.id, e.controller
			pr.predicted[slices.Index(pr.predicted, ours)] = e
			pr.store.retell(i, Change{Kind: Matched, Entity: e.id, Was: ours.id})
		}
		pr.store.register(e.life.origin, e.id)
	}
}
