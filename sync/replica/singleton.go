package replica

import "fmt"

// The singletons are the components of one hidden entity of the host's. When the host changes,
// its successor spawns a copy.

// SetHost says who the host is: it sets the singletons, and gets the messages for ToHost.
func (w *World) SetHost(peer int) {
	if peer == w.host {
		return
	}
	w.host = peer
	old := w.single
	switch {
	case peer == w.self.Number && old != nil:
		w.single = nil
		if e, err := w.singleton(); err == nil {
			w.reshape(e, old.shape.components)
			assign(&e.value, old.value)
		}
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

func (w *World) singleton() (*entity, error) {
	if w.host != w.self.Number {
		return nil, fmt.Errorf("%w of the singletons: the host is", ErrNotOwner)
	}
	if w.single == nil {
		id, err := w.Spawn(Spawn{})
		if err != nil {
			return nil, err
		}
		w.single = w.byID[id]
		w.single.singleton = true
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
