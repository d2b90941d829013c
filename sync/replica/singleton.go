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

// singletons keeps the entity that holds them, and passes it from host to host.
type singletons struct {
	basics
	outbox *outbox
	author *author

	single     *entity
	succession succession
}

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

// hostChanged takes the singletons over if we have become the host, and gives them up if we were.
func (sg *singletons) hostChanged(former int) {
	peer, old := sg.peers.host, sg.single
	sg.succession = succession{}
	switch {
	case peer == sg.peers.self.Number:
		sg.succeed(former, old)
	case old != nil && old.ours():
		sg.author.despawn(old, viewEnded) // its values stand here until the new host's come
	}
	for l := range sg.peers.inlets {
		for _, s := range l.in.streams {
			if s != nil && s.e != nil && s.owner != nil {
				sg.consider(s.e, s.owner)
			}
		}
	}
}

// consider reads the singletons from a copy, if it holds them and comes from the host.
func (sg *singletons) consider(e *entity, from *link) {
	if e.singleton && from.Number == sg.peers.host {
		sg.single = e
	}
}

// succeed takes the singletons over from our copy of them, which may be nil.
func (sg *singletons) succeed(former int, old *entity) {
	sg.succession = succession{peer: former, until: sg.clock.now + successionTime}
	if old == nil {
		return
	}
	sg.single = nil
	e := sg.spawnSingleton()
	if e == nil {
		return
	}
	sg.store.reshape(e, old.shape.components)
	assign(&e.value, old.value)
	sg.outbox.redefine(e)
	if old.from != nil && old.from.link.Number == former {
		sg.succession.shape = old.shape
		assign(&sg.succession.base, old.value)
	}
}

// reviewSuccession gives up on a former host that has been lost. What it sets meanwhile does not count.
func (sg *singletons) reviewSuccession() {
	if s := &sg.succession; s.until != 0 && (sg.clock.now > s.until || !sg.peers.isPresent(s.peer)) {
		*s = succession{}
	}
}

// mergeFormerHost takes another peer's last singletons. The fields that we have set since stay.
func (sg *singletons) mergeFormerHost(last *entity) {
	s := sg.succession
	if s.until == 0 || s.peer != last.group.Owner.Peer {
		return
	}
	sg.succession = succession{}
	e, err := sg.singleton()
	if err != nil {
		return
	}
	base := sg.store.zero(last.shape)
	if s.shape != nil {
		base = convert(s.base, s.shape, last.shape, base)
	}
	sg.store.reshape(e, e.shape.components|last.shape.components)
	for i := range last.shape.all() {
		sg.store.schema.layouts[i].Rebase(e.shape.part(e.value, i), last.shape.part(base, i), last.shape.part(last.value, i))
	}
	e.shown.count = 0 // or a rewind would undo it
	sg.outbox.redefine(e)
}

// spawnSingleton is exempt from the bound on memory, so that a new host does not lose the values.
func (sg *singletons) spawnSingleton() *entity {
	if e, err := sg.author.spawn(Spawn{}, nil); err == nil {
		e.singleton = true
		sg.single = e
	}
	return sg.single
}

func (sg *singletons) singleton() (*entity, error) {
	if sg.peers.host != sg.peers.self.Number {
		return nil, fmt.Errorf("%w of the singletons: the host is", ErrNotOwner)
	}
	if sg.single == nil && sg.spawnSingleton() == nil {
		return nil, errTooMany
	}
	return sg.single, nil
}

// SetSingleton sets the room's one value of this component, such as the score. Only the host
// may. The value outlives it.
func (c *Component[T]) SetSingleton(w *World, value T) error {
	e, err := w.singletons.singleton()
	if err != nil {
		return err
	}
	return c.set(w, e, &value)
}

// Singleton returns the room's one value of this component, if the host has set it.
func (c *Component[T]) Singleton(w *World) (T, bool) { return c.get(w, w.singletons.single) }
