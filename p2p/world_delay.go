package p2p

import "time"

// maxTape is the most bytes that wait: two minutes from 16 owners that each use the default budget.
// Beyond that the live world takes no packets, and their senders slow down.
const maxTape = 256 << 20

// tape gives the world of a spectator's game what the live world took in a delay ago.
type tape struct {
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

func newTape(live *worldLink, delay time.Duration) *tape {
	t := &tape{worldDrivers: newWorldDrivers(live.config), delay: delay}
	t.owners.SetView(live.mail.View)
	t.world.Trail(live.world, t.add)
	return t
}

func (t *tape) add(at time.Duration, bytes int, feed func(now time.Duration)) {
	const overhead = 128
	t.entries = append(t.entries, entry{at, bytes + overhead, feed})
	t.bytes += bytes + overhead
}

// full may be asked of a nil tape.
func (t *tape) full() bool { return t != nil && t.bytes > maxTape }

// play feeds the game's world all that is due.
func (t *tape) play(now time.Duration) {
	for len(t.entries) > 0 && t.entries[0].at+t.delay <= now {
		e := t.entries[0]
		t.entries[0] = entry{}
		t.entries, t.bytes = t.entries[1:], t.bytes-e.bytes
		e.feed(e.at + t.delay)
	}
}
