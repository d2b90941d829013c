package replica

import (
	"errors"
	"math"
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// maxActors is more entities than the owners of a room have together.
const maxActors = 1 << 21

var errBadScene = errors.New("the replay's entities cannot be read")

// Viewer is the peer whose world a Stage is in. No peer of a room has its number, or its space, which is the last
// whose names fit a JSON number.
var Viewer = Peer{Number: maxCounter, Space: 1<<21 - 1}

// Stage shows the scenes of a Camera in a world that has no peers, where they are other peers' entities. It
// is only for package p2p.
type Stage struct {
	basics
	singletons *singletons

	actors  map[Entity]*actor
	list    []*actor
	changed []*actor // since the world was last brought up to date
	pass    int
	drawn   []Event // for the next Begin

	frame    int
	fraction float64
}

// actor is an entity of the scenes. During a seek it runs ahead of the one in the world.
type actor struct {
	figure
	before  codec.Value // as it was drawn in the frame before movedAt
	movedAt int         // -1 if it is not to be drawn on the way from there
	listed  bool        // in changed
	entity  *entity
}

// NewStage takes over a world whose Self is Viewer.
func NewStage(d *Driver) *Stage {
	d.drawing.stage = &Stage{basics: d.basics, singletons: &d.singletons, actors: map[Entity]*actor{}}
	return d.drawing.stage
}

// Clear begins afresh. The entities that the next scenes bring back are not despawned.
func (st *Stage) Clear() {
	st.pass++
	st.dropUnseen()
}

func (st *Stage) dropUnseen() {
	for _, a := range st.list {
		if a.pass != st.pass {
			a.flags |= sceneGone
			st.note(a)
		}
	}
}

func (st *Stage) note(a *actor) {
	if !a.listed {
		a.listed = true
		st.changed = append(st.changed, a)
	}
}

// Show takes the scene of a frame. Of a quiet one, the game is told only how it leaves things. A world without a schema
// takes only the messages. After an error, the Stage must not be given more.
func (st *Stage) Show(scene []byte, frame int, whole, quiet bool) error {
	r := &codec.Stored{Rest: scene}
	for n := r.Number(uint64(len(scene))); n > 0 && !r.Failed; n-- {
		m := Message{From: int(r.Number(maxCounter)), Channel: Channel(r.Number(channels - 1)), About: Entity(r.Number(math.MaxUint64))}
		m.Data = r.Text(MaxMessage)
		if !quiet && !r.Failed {
			st.store.tellMessage(m)
		}
	}
	if len(st.store.schema.specs) > 0 {
		for n := r.Number(uint64(len(scene))); n > 0 && !r.Failed; n-- {
			st.readEvent(r, quiet)
		}
		st.readEntities(r, frame, whole, quiet)
	}
	if r.Failed {
		return errBadScene
	}
	return nil
}

func (st *Stage) readEvent(r *codec.Stored, quiet bool) {
	specs := st.store.schema.specs
	id := Entity(r.Number(math.MaxUint64))
	lists := r.Number(inEvents | inDrawnEvents)
	spec := specs[r.Number(uint64(len(specs)-1))]
	field := int(r.Number(math.MaxInt32))
	e := Event{Entity: id, Component: spec.Name, Missed: int(r.Number(math.MaxInt32)), Data: r.Text(MaxMessage)}
	r.Failed = r.Failed || field >= len(spec.Fields) || spec.Fields[field].Kind != KindEvents
	if r.Failed || quiet {
		return
	}
	e.Field = spec.Fields[field].Name
	if lists&inEvents != 0 {
		st.store.tellEvent(e)
	}
	if lists&inDrawnEvents != 0 {
		st.drawn = append(st.drawn, e)
	}
}

func (st *Stage) readEntities(r *codec.Stored, frame int, whole, quiet bool) {
	st.pass++
	for id := Entity(0); len(r.Rest) > 0 && !r.Failed; {
		id += Entity(r.Signed())
		flags := r.Number(sceneFlags)
		a := st.actors[id]
		switch {
		case flags&sceneDescribed == 0 && (a == nil || a.flags&sceneGone != 0), id == 0, uint32(id>>32) == Viewer.Space, a == nil && len(st.list) == maxActors:
			r.Failed = true
			return
		case a == nil:
			a = &actor{figure: figure{id: id, flags: sceneGone}}
			st.actors[id] = a
			st.list = append(st.list, a)
		}
		st.readActor(r, a, flags, frame)
		if r.Failed { // its values may be out of range
			a.describe(description{}, st.store.shapeOf(0))
			a.flags, a.drawn = sceneGone, a.value
		}
		if quiet {
			a.movedAt = -1
		}
		st.note(a)
	}
	if whole {
		st.dropUnseen()
	}
	if !quiet {
		st.update(true)
	}
}

func (st *Stage) readActor(r *codec.Stored, a *actor, flags uint64, frame int) {
	was := a.components
	if a.movedAt != frame {
		assign(&a.before, a.drawn)
	}
	if flags&sceneDescribed != 0 {
		all := ^components(0) >> (MaxComponents - len(st.store.schema.specs))
		set := components(r.Number(uint64(all)))
		a.describe(description{set, int(r.Number(maxCounter)) - 1, int(r.Number(maxCounter)) - 1, Entity(r.Number(math.MaxUint64))}, st.store.shapeOf(set))
	}
	st.readChange(r, a.shape, a.value)
	if flags&sceneDescribed != 0 || flags&sceneDrawnApart == 0 {
		assign(&a.drawn, a.value)
	}
	if flags&sceneDrawnApart != 0 {
		st.readChange(r, a.shape, a.drawn)
	}
	if a.flags&(sceneGone|sceneUndrawn) != 0 || flags&sceneJumps != 0 || a.components != was {
		assign(&a.before, a.drawn)
	}
	a.flags, a.pass, a.movedAt = flags, st.pass, frame
}

func (st *Stage) readChange(r *codec.Stored, s *shape, v codec.Value) {
	for i := range s.all() {
		st.store.schema.layouts[i].ReadStored(r, s.part(v, i))
	}
}

// Present comes before each Begin, and says which frame to draw and how much of the way from the one before.
func (st *Stage) Present(frame int, fraction float64) {
	st.update(false)
	st.frame, st.fraction = frame, fraction
}

// update brings the world up to the scenes. With brief, the game is told even of entities that have come and gone.
func (st *Stage) update(brief bool) {
	someGone := false
	for _, a := range st.changed {
		gone := a.flags&sceneGone != 0
		if !gone || brief || a.entity != nil {
			st.place(a)
		}
		if gone {
			st.remove(a)
		}
		a.listed = false
		someGone = someGone || gone
	}
	st.changed = slices.Delete(st.changed, 0, len(st.changed))
	if someGone {
		st.list = slices.DeleteFunc(st.list, func(a *actor) bool { return a.flags&sceneGone != 0 })
	}
}

func (st *Stage) place(a *actor) {
	e := a.entity
	if e == nil {
		// The group is in no list, so nothing but the game looks at it. Its glide stands in for a link's timeline.
		e = &entity{id: a.id, slot: none, singleton: a.flags&sceneSingleton != 0, shape: a.shape}
		e.group = &group{name: a.id, members: []*entity{e}, glide: glide{on: true}}
		a.entity = e
		st.store.list(e)
		if e.singleton {
			st.singletons.single = e
		} else {
			st.store.tell(Change{Kind: Spawned, Entity: e.id})
		}
	}
	st.store.reshapeCopy(e, a.shape, a.value)
	assign(&e.value, a.value)
	e.parent, e.controller, e.tick = a.parent, a.controller, st.clock.tick
	e.group.Owner.Peer = a.owner
	e.group.over = a.flags&sceneEnded != 0
}

func (st *Stage) remove(a *actor) {
	delete(st.actors, a.id)
	e := a.entity
	if e == nil {
		return
	}
	st.store.unlist(e)
	if st.singletons.single == e {
		st.singletons.single = nil
	}
	if !e.singleton {
		e.group.over = true
		st.store.reportDespawn(e)
	}
}

// actorOf returns nil for an entity that is not of the scenes. It may be asked of a nil Stage.
func (st *Stage) actorOf(e *entity) *actor {
	if st == nil || st.actors[e.id] == nil || st.actors[e.id].entity != e {
		return nil
	}
	return st.actors[e.id]
}

// picture is drawing.picture for an actor.
func (st *Stage) picture(a *actor) (from, to codec.Value, t float64, ok bool) {
	if a.movedAt != st.frame {
		return a.drawn, a.drawn, 0, a.flags&sceneUndrawn == 0
	}
	return a.before, a.drawn, st.fraction, a.flags&sceneUndrawn == 0
}

// takeDrawnEvents returns those that have come since the last Begin.
func (st *Stage) takeDrawnEvents() (events []Event) {
	events = st.drawn
	st.drawn = nil
	return events
}
