package directory

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

// shareFor is how long members have to follow a new key: twice the time after which
// a match gives up on them by default.
const shareFor = 10 * time.Second

// space is what the relay takes for a room. A room with a new key shares the
// space of the old one, since the members who are yet to hear of the key may have
// no way to hear but the relay.
type space struct {
	number  relay.Room
	entries map[wire.ID]*Client // of all its rooms
	rooms   int
}

// spaceFor returns the space of a room that c is about to open.
func (d *registry) spaceFor(c *Client) *space {
	if c.statement != nil {
		return c.room.space
	}
	d.spaces++
	return &space{number: d.spaces, entries: map[wire.ID]*Client{}}
}

// separate ends each sharing of a space whose time is up. A room that has the space to itself
// by then keeps it. Any other is dissolved, and its members open it again in a
// space of its own, out of the reach of those who have only the old key.
func (d *registry) separate(now time.Duration) {
	if len(d.sharing) == 0 || now < d.nextSeparation {
		return
	}
	d.nextSeparation = now + time.Second
	for _, r := range slices.SortedFunc(maps.Keys(d.sharing), func(a, b *room) int { return cmp.Compare(a.code, b.code) }) {
		if now-d.sharing[r] < shareFor {
			continue
		}
		delete(d.sharing, r)
		if r.space.rooms > 1 {
			d.dissolve(now, r)
		}
	}
}
