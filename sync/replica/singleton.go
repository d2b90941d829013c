package replica

import (
	"fmt"
	"time"

	"github.com/tandem/tandem/sync/replica/internal/codec"
)

// The singletons are the components of one hidden entity of the host's. When the host changes,
// its successor spawns a copy. A former host that is still there then despawns its own, and what
// it had set in its last moments is merged in.

// successionTime is several round trips of a bad link.
const successionTime = 2 * time.Second

// succession is a new host's wait for the former one's last singletons. The zero value is none.
type succession struct {
	peer  int
	until time.Duration
	// base is what we began from. Its shape is nil if the former host had none that we knew of.
	shape *shape
	base  codec.Value
}

// waits reports whether singletons are on their way. Messages for the host wait with them, since
// they are what singletons are changed by.
func (s *succession) waits() bool { return s.shape != nil }

// SetHost says who the host is: it sets the singletons, and gets the messages for ToHost.
func (w *World) SetHost(peer int) {
	if peer == w.host {
		return
	}
	former, old := w.host, w.single
	w.host, w.succession = peer, succession{}
	switch {
	case peer == w.self.Number:
		w.succeed(former, old)
	case old != nil && old.ours():
		_ = w.Despawn(old.id) // its values stand here until the new host's come
	}
	if l := w.link(peer); l != nil {
		for _, s := range l.streams {
			if s != nil && s.e != nil && s.e.singleton {
				w.single = s.e
			}
		}
	}
}

// succeed takes the singletons over from our copy of them, which may be nil.
func (w *World) succeed(former int, old *entity) {
	w.succession = succession{peer: former, until: w.now + successionTime}
	if old == nil {
		return
	}
	w.single = nil
	e := w.spawnSingleton()
	if e == nil {
		return
	}
	w.reshape(e, old.shape.components)
	assign(&e.value, old.value)
	w.redefine(e)
	if old.from != nil && old.from.link.Number == former {
		w.succession.shape = old.shape
		assign(&w.succession.base, old.value)
	}
}

// reviewSuccession gives up on a former host that has been lost. What it sets meanwhile does not count.
func (w *World) reviewSuccession() {
	if s := &w.succession; s.until != 0 && (w.now > s.until || !w.takesPart(s.peer)) {
		*s = succession{}
	}
}

// mergeFormerHost takes another peer's last singletons. The fields that we have set since stay.
func (w *World) mergeFormerHost(last *entity) {
	s := w.succession
	if s.until == 0 || s.peer != last.group.Owner.Peer {
		return
	}
	w.succession = succession{}
	e, err := w.singleton()
	if err != nil {
		return
	}
	base := w.zero(last.shape)
	if s.shape != nil {
		base = convert(s.base, s.shape, last.shape, base)
	}
	w.reshape(e, e.shape.components|last.shape.components)
	for i := range last.shape.all() {
		w.schema.layouts[i].Rebase(e.shape.part(e.value, i), last.shape.part(base, i), last.shape.part(last.value, i))
	}
	e.shown.count = 0 // or a rewind would undo it
	w.redefine(e)
}

// spawnSingleton is exempt from the bound on memory, so that a new host does not lose the values.
func (w *World) spawnSingleton() *entity {
	if e, err := w.spawn(Spawn{}); err == nil {
		e.singleton, w.single = true, e
	}
	return w.single
}

func (w *World) singleton() (*entity, error) {
	if w.host != w.self.Number {
		return nil, fmt.Errorf("%w of the singletons: the host is", ErrNotOwner)
	}
	if w.single == nil && w.spawnSingleton() == nil {
		return nil, errTooMany
	}
	return w.single, nil
}

// SetSingleton sets the room's one value of this component, such as the score. Only the host
// may. The value outlives it.
func (c *Component[T]) SetSingleton(w *World, value T) error {
	e, err := w.singleton()
	if err != nil {
		return err
	}
	return c.set(w, e, &value)
}

// Singleton returns the room's one value of this component, if the host has set it.
func (c *Component[T]) Singleton(w *World) (T, bool) { return c.get(w, w.single) }
