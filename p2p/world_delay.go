package p2p

import "time"

// maxDelayed is the most bytes that wait: two minutes from 16 owners that each use the default budget.
// Beyond that the live world takes no packets, and their senders slow down.
const maxDelayed = 256 << 20

// delayedWorld gives the world of a spectator's game what the live world took in a delay ago.
type delayedWorld struct {
	worldDrivers
	delay   time.Duration
	entries []entry
	bytes   int
}

// entry is one thing that the live world has taken in, or a change of who is in the room.
type entry struct {
	at    time.Duration
	bytes int
	feed  func(now time.Duration)
}

func newDelayedWorld(live *worldLink, delay time.Duration) *delayedWorld {
	w := &delayedWorld{worldDrivers: newWorldDrivers(live.config), delay: delay}
	w.owners.SetView(live.batch.View)
	w.world.Trail(live.world, w.add)
	return w
}

func (w *delayedWorld) add(at time.Duration, bytes int, feed func(now time.Duration)) {
	const overhead = 128
	w.entries = append(w.entries, entry{at, bytes + overhead, feed})
	w.bytes += bytes + overhead
}

// full is false for nil.
func (w *delayedWorld) full() bool { return w != nil && w.bytes > maxDelayed }

// play feeds the game's world all that is due.
func (w *delayedWorld) play(now time.Duration) {
	for len(w.entries) > 0 && w.entries[0].at+w.delay <= now {
		e := w.entries[0]
		w.entries[0] = entry{}
		w.entries = w.entries[1:]
		w.bytes -= e.bytes
		e.feed(e.at + w.delay)
	}
}
