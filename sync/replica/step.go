package replica

import (
	"fmt"
	"iter"
)

// Step is one tick for the game to simulate. It is valid until the loop goes on.
type Step struct {
	// Tick is in the owner's time. A prediction's is ahead of World.Tick.
	Tick int
	// Entities are the ones to move on. Others that we own or predict read as they were then.
	Entities []Entity
	// Predicted says that they are other peers', and that what is set will not be sent.
	Predicted bool
	// Replay says that this tick has been stepped before. Play no effects in it.
	Replay bool

	w *World
}

// Steps yields the ticks to simulate now: first those of our own entities, if we have any or are the
// host, and then those of the ones that we predict. The same code serves for both: Get each entity,
// apply its Input, and Set it. Call it after every Begin, in place of Due, and run the loop to its end.
func (w *World) Steps() iter.Seq[*Step] {
	return func(yield func(*Step) bool) {
		w := w.outlet()
		if w.step.w != nil {
			return // it is running already
		}
		w.step.w = w
		defer func() {
			w.step.w = nil
			w.clock.leaveStep()
		}()
		held, more := w.parts, true
		w.stepper.steps(&w.step, func() bool {
			more = more && yield(&w.step)
			return w.parts == held
		})
	}
}

func (s *Step) input(peer int) *input {
	w, tick := s.w, s.Tick
	if peer == w.peers.self.Number && !s.Predicted {
		tick += w.controls.ahead - w.clock.tick // our own entities take our newest input
	}
	if h := w.controls.inputsOf(peer); h != nil {
		return h.at(tick, w.controls.hold(s.Predicted))
	}
	return &input{}
}

// Inputs returns a peer's inputs for this tick, one for each of its seats. If they have not come, its
// last stand in for 250 ms, and after that there are none. The game must not change or keep them.
func (s *Step) Inputs(peer int) [][]byte { return s.input(peer).seats }

// Input is the first of those of an entity's controller, or nil.
func (s *Step) Input(id Entity) []byte {
	if e := s.w.store.byID[id]; e != nil {
		return s.input(e.controller).seat(0)
	}
	return nil
}

// Seen is the tick that an entity's controller was drawing when it gave this tick's input: the one to
// give Component.At, to judge its aim. It lies at most Options.Lookback before this tick.
func (s *Step) Seen(id Entity) float64 {
	e := s.w.store.byID[id]
	if e == nil || !s.Predicted && e.controller == s.w.peers.self.Number {
		return float64(s.Tick)
	}
	return float64(s.Tick) - max(0, min(float64(s.input(e.controller).lag)*lagUnit, s.w.clock.ticks(s.w.options.Lookback)))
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
	known, repeats := w.store.origins[o]
	e := w.store.byID[known.id]
	if s.Predicted && e != nil && e.change != nil && e.guess != nil {
		e = e.guess
	}
	switch {
	case e != nil && e.life != nil && e.life.undone:
		e.shown.count = 0
		e.life.born = s.Tick
		e.life.died = 0
		e.life.undone = false
		e.life.absent = false
		e.played = s.Tick - s.offset()
		return e.id, nil
	case s.Predicted:
		// If there has been one already, the game gets another to write to, which ends with the step.
		return w.predictor.spawnSpeculative(spawner, o, s.Tick, repeats)
	}
	id, err := w.Spawn(Spawn{Settings: spawner.group.Settings})
	if err != nil {
		return 0, err
	}
	e = w.store.byID[id]
	e.life = &life{origin: o, born: s.Tick}
	if spawner.group.Terms != 0 {
		w.author.found(e.group, spawner.group.Terms, spawner.group.Owner)
	}
	w.store.register(o, id)
	return id, nil
}

func (s *Step) offset() int {
	if s.Predicted {
		return 0
	}
	return s.w.clock.tick - s.w.clock.played
}

// stepped returns an entity that this kind of step may act for.
func (s *Step) stepped(id Entity) (*entity, error) {
	if s.w == nil {
		return nil, fmt.Errorf("%w step: its loop is over", ErrInvalid)
	}
	e := s.w.store.byID[id]
	switch {
	case !s.Predicted || e.current() == nil:
		return s.w.owned(id)
	case !e.current().group.guess:
		return nil, fmt.Errorf("%w of %d, and does not predict it", ErrNotOwner, uint64(id))
	}
	return e, nil
}

// Despawn ends an entity in a way that a replay can take back. A predicted one returns if its owner
// keeps it. Under Options.Rewind, the others are told only once no replay can reach this tick.
func (s *Step) Despawn(id Entity) error {
	e, err := s.stepped(id)
	if err != nil {
		return err
	}
	if !s.Predicted && s.w.options.Rewind == 0 {
		s.w.author.despawn(e, viewEnded)
		return nil
	}
	e = e.current()
	if e.life == nil {
		e.life = &life{}
	}
	e.life.died, e.life.absent = s.Tick, true
	return nil
}
