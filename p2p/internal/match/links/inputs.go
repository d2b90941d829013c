package links

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

const (
	// maxRepeat is the largest packet of inputs that is worth sending twice. A larger one may be the cause of the loss.
	maxRepeat = 256
	// A lossy link with a queue of over floodQueue counts as flooded by our inputs. That finding stands for firstFlood,
	// and for twice as long each time that it comes back, up to lastFlood.
	floodQueue            = 100 * time.Millisecond
	firstFlood, lastFlood = time.Minute, 16 * time.Minute
)

// inputRate is how often a link gets a packet of inputs: twice a tick if it is lossy, unless that may be our own doing.
type inputRate struct {
	twice        bool
	owed         bool // the second, in this tick
	floodedFor   time.Duration
	floodedUntil time.Duration
}

func (r *inputRate) review(now time.Duration, stats path.LinkStats, overloaded bool) {
	if stats.Lossy && stats.LastQueue > floodQueue {
		if now >= r.floodedUntil {
			r.floodedFor = min(max(2*r.floodedFor, firstFlood), lastFlood)
		}
		r.floodedUntil = now + r.floodedFor
	}
	r.twice = stats.Lossy && !overloaded && now >= r.floodedUntil
}

// Flooded reports whether our inputs seem to have overrun the link to a member lately.
func (t *Table) Flooded(now time.Duration, id wire.ID) bool { return now < t.links[id].floodedUntil }

// SendInputs sends a packet of the session's. Where many are lost, another follows half a tick later: a burst
// seldom takes both, and the gaps that stall a game become rare.
func (t *Table) SendInputs(now time.Duration, to wire.ID, packet []byte) {
	l := t.links[to]
	if l == nil {
		return
	}
	t.Monitor.Member(to).SentInputs(now)
	t.Router.Send(now, to, control.InputChannel, packet)
	l.owed = l.twice && len(packet) <= maxRepeat && !t.repeating
	if l.owed {
		t.repeatAt = min(t.repeatAt, now+t.Room.Period/2)
	}
}

// HasRoom reports whether a link's window has room for SendChunk.
func (t *Table) HasRoom(now time.Duration, to wire.ID) bool {
	return t.Router.Room(now, to, control.InputChannel) > 0
}

// SendChunk sends a packet of the session's that can wait: a part of a large command.
func (t *Table) SendChunk(now time.Duration, to wire.ID, packet []byte) {
	t.Router.SendPaced(now, to, control.InputChannel, packet)
}

// MulticastInputs sends a packet of the session's to several spectators.
func (t *Table) MulticastInputs(now time.Duration, peers []int, packet []byte) {
	t.receivers = t.receivers[:0]
	for _, peer := range peers {
		if id := wire.ID(peer); t.links[id] != nil {
			t.Monitor.Member(id).SentInputs(now)
			t.receivers = append(t.receivers, id)
		}
	}
	t.Router.Multicast(now, t.receivers, control.InputChannel, packet)
}

// RepeatAt is when RepeatInputs is due.
func (t *Table) RepeatAt() time.Duration { return t.repeatAt }

// RepeatInputs has the session, which may be nil, send the second packets that are owed.
func (t *Table) RepeatInputs(now time.Duration, session *rollback.Session) {
	t.repeatAt, t.repeating = clock.Never, true
	for other := range t.Room.Others() {
		l := t.links[other.ID]
		if l.owed && session != nil {
			session.Repeat(now, int(other.ID))
		}
		l.owed = false
	}
	t.repeating = false
}
