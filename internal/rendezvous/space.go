package rendezvous

import (
	"time"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

// lodgeFor is how long members have to follow a new key: twice the time after which
// a match gives up on them by default.
const lodgeFor = 10 * time.Second

// space is what the relay takes for a room. A room with a new key lodges in the
// space of the old one, since the members who are yet to hear of the key may have
// no way to hear but the relay.
type space struct {
	number  relay.Room
	entries map[wire.ID]*visitor // of all its rooms
	rooms   int
}

// spaceFor returns the space of a room that v is about to open.
func (d *directory) spaceFor(v *visitor) *space {
	if v.statement != nil {
		return v.room.space
	}
	d.spaces++
	return &space{number: d.spaces, entries: map[wire.ID]*visitor{}}
}

// separate ends each lodging whose time is up. A room that has the space to itself
// by then keeps it. Any other is dissolved, and its members open it again in a
// space of its own, out of the reach of those who have only the old key.
func (d *directory) separate(now time.Duration) {
	if now < d.nextSeparation {
		return
	}
	d.nextSeparation = now + time.Second
	for r, since := range d.lodgers {
		if now-since < lodgeFor {
			continue
		}
		if delete(d.lodgers, r); r.space.rooms > 1 {
			d.dissolve(r)
		}
	}
}
