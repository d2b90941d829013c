package replica

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// maxWaitingNews is the most bytes of messages, and of events, that wait for a scene.
const maxWaitingNews = 16 << 20

// Camera writes down what a game sees of its world, and changes nothing in it. It is only for package p2p.
type Camera struct {
	world *World
	shots []*shot
	byID  map[Entity]*shot
	pass  int

	messages, events held
	despawned        []*entity // in the last Begin, with their last values

	out   []byte
	last  Entity // in out
	whole bool
	drawn codec.Value
}

type shot struct {
	figure
	moment int // the tick at which it was drawn
}

// held is items that wait for the next scene.
type held struct {
	count int
	bytes []byte
}

func (h *held) moveTo(b []byte) []byte {
	b = append(binary.AppendUvarint(b, uint64(h.count)), h.bytes...)
	h.count, h.bytes = 0, h.bytes[:0]
	return b
}

// NewCamera begins to follow a world.
func NewCamera(d *Driver) *Camera {
	c := &Camera{world: d.world, byID: map[Entity]*shot{}}
	d.camera = c
	d.world.outlet().author.onEmit = func(e Event) { c.noteEvent(e, inEvents|inDrawnEvents) }
	return c
}

// The lists that an event is in.
const inEvents, inDrawnEvents = 1, 2

// takeNews ends a Begin.
func (c *Camera) takeNews(told *news, drawn []Event) {
	for _, m := range told.messages {
		if h := &c.messages; len(h.bytes) < maxWaitingNews {
			h.bytes = binary.AppendUvarint(appendNumbers(h.bytes, uint32(m.From), uint32(m.Channel)), uint64(m.About))
			h.bytes = codec.AppendText(h.bytes, m.Data)
			h.count++
		}
	}
	for _, e := range told.events {
		c.noteEvent(e, inEvents)
	}
	for _, e := range drawn {
		c.noteEvent(e, inDrawnEvents)
	}
	c.despawned = slices.Delete(c.despawned, 0, len(c.despawned))
	for _, change := range told.changes {
		if change.Kind == Despawned {
			c.despawned = append(c.despawned, told.last[change.Entity])
		}
	}
}

func (c *Camera) noteEvent(e Event, lists uint32) {
	h, specs := &c.events, c.world.store.schema.specs
	if len(h.bytes) >= maxWaitingNews {
		return
	}
	component := slices.IndexFunc(specs, func(s Spec) bool { return s.Name == e.Component })
	field := slices.IndexFunc(specs[component].Fields, func(f Field) bool { return f.Name == e.Field })
	h.bytes = binary.AppendUvarint(h.bytes, uint64(e.Entity))
	h.bytes = appendNumbers(h.bytes, lists, uint32(component), uint32(field), uint32(min(max(e.Missed, 0), math.MaxInt32)))
	h.bytes = codec.AppendText(h.bytes, e.Data)
	h.count++
}

// HasNews reports whether the next scene will have messages, events or despawns.
func (c *Camera) HasNews() bool { return c.messages.count+c.events.count+len(c.despawned) > 0 }

// Skip takes the place of Capture between matches. It drops the events, and keeps the messages for the next scene.
func (c *Camera) Skip() { c.events, c.despawned = held{}, nil }

// Capture returns the next scene, which is valid until the next call, or nil if nothing has changed. A whole one
// can be shown without those before it.
func (c *Camera) Capture(whole bool) []byte {
	w := c.world
	c.out = c.events.moveTo(c.messages.moveTo(c.out[:0]))
	c.pass, c.last, c.whole = c.pass+1, 0, whole
	for id := range w.Entities() {
		c.shoot(w.home(id), w.find(id))
	}
	if e := w.singletons.single; e != nil {
		c.write(c.shotOf(e.id), e, e.value, e.value, sceneSingleton)
	}
	for _, e := range c.despawned {
		if s := c.shotOf(e.id); s.pass != c.pass {
			c.write(s, e, e.value, e.value, sceneGone)
		}
	}
	c.despawned = slices.Delete(c.despawned, 0, len(c.despawned))
	c.shots = slices.DeleteFunc(c.shots, func(s *shot) bool {
		if s.pass != c.pass {
			c.entry(s, s.description, s.shape, s.value, s.value, s.flags&sceneSingleton|sceneGone)
		}
		if s.flags&sceneGone != 0 {
			delete(c.byID, s.id)
		}
		return s.flags&sceneGone != 0
	})
	const empty = 2 // no messages, and no events
	if len(c.out) == empty && !whole {
		return nil
	}
	return c.out
}

func (c *Camera) shotOf(id Entity) *shot {
	s := c.byID[id]
	if s == nil {
		s = &shot{figure: figure{id: id}}
		c.byID[id] = s
		c.shots = append(c.shots, s)
	}
	return s
}

func (c *Camera) shoot(w *World, e *entity) {
	shown, s := e.current(), c.shotOf(e.id)
	var flags uint64
	if e.group.over {
		flags |= sceneEnded
	}
	// An entity's moment is known only to within a tick, so the scenes on either side of a teleport jump too.
	moment := w.drawing.moment(e)
	if shown.jumpBetween(s.moment-1, moment+1) != 0 {
		flags |= sceneJumps
	}
	s.moment = moment
	assign(&c.drawn, shown.value)
	if from, to, t, ok := w.drawing.glance(e); !ok {
		flags |= sceneUndrawn
	} else if !equal(from, to) || !equal(to, shown.value) {
		shown.shape.Mix(c.drawn, from, to, t)
	}
	c.write(s, e, shown.value, c.drawn, flags)
}

func (c *Camera) write(s *shot, e *entity, value, drawn codec.Value, flags uint64) {
	shape := e.shape
	if shown := e.current(); shown != nil {
		shape = shown.shape
	}
	c.entry(s, description{shape.components, e.group.Owner.Peer, e.controller, e.parent}, shape, value, drawn, flags)
}

// entry writes an entity, unless it is as it was.
func (c *Camera) entry(s *shot, d description, shape *shape, value, drawn codec.Value, flags uint64) {
	s.pass = c.pass
	if !equal(value, drawn) {
		flags |= sceneDrawnApart
	}
	described := c.whole || s.shape == nil || s.description != d
	if !described && flags == s.flags && equal(value, s.value) && equal(drawn, s.drawn) {
		return
	}
	c.out = binary.AppendVarint(c.out, int64(s.id-c.last))
	c.last = s.id
	s.flags = flags
	if described {
		c.out = d.append(append(c.out, byte(flags|sceneDescribed)))
		s.describe(d, shape)
		assign(&s.drawn, value)
	} else {
		c.out = append(c.out, byte(flags))
	}
	c.change(shape, s.value, value)
	if flags&sceneDrawnApart != 0 {
		c.change(shape, s.drawn, drawn)
	}
	assign(&s.value, value)
	assign(&s.drawn, drawn)
}

func (c *Camera) change(s *shape, was, now codec.Value) {
	for i := range s.all() {
		c.out = c.world.store.schema.layouts[i].AppendStored(c.out, s.part(was, i), s.part(now, i))
	}
}

// glance is picture, without the marks that drawing leaves on an entity.
func (dr *drawing) glance(e *entity) (from, to codec.Value, t float64, ok bool) {
	appeared, pending := e.appeared, e.change != nil && e.fade.pending
	from, to, t, ok = dr.picture(e)
	e.appeared = appeared
	if pending {
		e.fade.pending = true
	}
	return from, to, t, ok
}

// moment is about the tick at which picture draws an entity.
func (dr *drawing) moment(e *entity) int {
	switch shown := e.current(); {
	case shown.group.guess:
		return shown.played + int(dr.present())
	case shown.ours() && dr.clock.stepping:
		return dr.clock.stepped + int(dr.present())
	case shown.ours():
		return dr.clock.tick
	case e.change != nil && e.mode == Raw:
		return e.tick
	}
	return int(max(0, e.group.drawnAt()))
}
