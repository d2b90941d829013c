package p2p

import (
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/sync/replica"
)

// maxTape is the most bytes that wait: two minutes from 16 owners that each use the default budget.
// Beyond that the live world takes no packets, and their senders slow down.
const maxTape = 256 << 20

// tape gives the world of a spectator's game what the live world took in a delay ago.
type tape struct {
	delay   time.Duration
	world   *replica.World
	owners  *handoff.Broker
	entries []entry
	bytes   int
}

// entry is a change of who is in the room, or else an intake.
type entry struct {
	custody.Intake
	change func(*replica.World, *handoff.Broker)
}

func (e *entry) size() int {
	message, _ := e.Message.(replica.Message)
	return 128 + len(e.Structure) + len(e.Values) + len(message.Data)
}

func newTape(live *worldLink, delay time.Duration) *tape {
	t := &tape{delay: delay}
	t.world, _ = replica.NewWorld(live.config) // as the live one was
	t.owners = handoff.New(t.world)
	t.owners.SetView(live.mail.View)
	custody.KeeperOf(t.world).Trail(live.world)
	custody.KeeperOf(live.world).Tap(func(in custody.Intake) { t.add(entry{Intake: in}) })
	return t
}

func (t *tape) add(e entry) {
	t.entries = append(t.entries, e)
	t.bytes += e.size()
}

// full may be asked of a nil tape.
func (t *tape) full() bool { return t != nil && t.bytes > maxTape }

// play feeds the game's world all that is due.
func (t *tape) play(now time.Duration) {
	for len(t.entries) > 0 && t.entries[0].At+t.delay <= now {
		e := t.entries[0]
		t.entries[0] = entry{}
		t.entries, t.bytes = t.entries[1:], t.bytes-e.size()
		if e.change != nil {
			e.change(t.world, t.owners)
		} else {
			custody.KeeperOf(t.world).Feed(e.At+t.delay, e.Intake)
		}
	}
}
