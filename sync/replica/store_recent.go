package replica

import "time"

// recent remembers something about a bounded number of entities, for a few seconds.
type recent[V any] struct {
	newer, older map[Entity]V
	since        time.Duration
}

func (r *recent[V]) get(id Entity) (V, bool) {
	if v, ok := r.newer[id]; ok {
		return v, true
	}
	v, ok := r.older[id]
	return v, ok
}

func (r *recent[V]) has(id Entity) bool {
	_, ok := r.get(id)
	return ok
}

func (r *recent[V]) put(now time.Duration, id Entity, v V) {
	const most = 1 << 16
	if r.newer == nil || len(r.newer) == most || now-r.since > spawnPatience {
		r.newer, r.older, r.since = map[Entity]V{}, r.newer, now
	}
	r.newer[id] = v
}

// forget lets go of those from so long ago that the entities may be on their way back into view.
func (r *recent[V]) forget(now time.Duration) {
	if now-r.since > 2*spawnPatience {
		r.newer, r.older = nil, nil
	}
}
