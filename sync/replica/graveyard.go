package replica

import "time"

// graveyard remembers the entities that have lately gone, so that no message waits for them.
type graveyard struct {
	recent, older map[Entity]bool
	since         time.Duration
}

func (g *graveyard) has(id Entity) bool { return g.recent[id] || g.older[id] }

func (g *graveyard) bury(now time.Duration, id Entity) {
	const most = 1 << 16
	if g.recent == nil || len(g.recent) == most || now-g.since > spawnPatience {
		g.recent, g.older, g.since = map[Entity]bool{}, g.recent, now
	}
	g.recent[id] = true
}

// forget lets go of those that went so long ago that they may be on their way back into view.
func (g *graveyard) forget(now time.Duration) {
	if now-g.since > 2*spawnPatience {
		g.recent, g.older = nil, nil
	}
}
