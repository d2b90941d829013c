package game

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/event"
)

const (
	// maxDelayed bounds the bytes that wait. It has room for several of the largest states.
	maxDelayed = 256 << 20
	// maxMerged is the most ticks that one call gives a game which has fallen behind.
	maxMerged = 16
	// A game that is further behind than behindAfter is catching up.
	behindAfter = 500 * time.Millisecond
)

// ErrNothingToLoad is the answer to a Loaded that no Loading event has asked for.
var ErrNothingToLoad = fmt.Errorf("%w: there is nothing to load; wait for the loading event", rollback.ErrUsage)

// DelayLine serves a spectator with a delay. The match follows the room live, without the game, and records
// each tick here: the steps, the events and the roster. The game is given them once they are as old as the
// delay. So it sees all that a live spectator would, however many matches begin and end meanwhile.
type DelayLine struct {
	Events event.Queue // for the game's next call
	Audit  Audit

	delay   time.Duration
	waiting []moment
	bytes   int
	newest  moment // without its slices

	shown    moment
	requests []rollback.Request
	called   time.Duration // the game's last Advance

	asked, loading bool // the game has had a Loading event, and has yet to answer it
}

// moment is one tick of the live match. It owns its slices.
type moment struct {
	at     time.Duration
	tick   Tick
	roster *roster.Roster
	epoch  uint64
	digest rollback.Digest // the host's last
	final  checksum        // the players' last, in the tick that finishes a match
	bytes  int
}

// NewDelayLine begins with the roster that we have joined, and its events.
func NewDelayLine(now, delay time.Duration, r *roster.Roster, events []event.Event) *DelayLine {
	d := &DelayLine{delay: delay, called: now, shown: moment{roster: r}}
	d.shown.tick.InputFrame = -1
	d.shown.tick.CatchingUp = r.Playing && !r.Rules.NoRollback
	d.Events.Add(events...)
	return d
}

// Shown returns the roster and the epoch that the game has got to.
func (d *DelayLine) Shown() (*roster.Roster, uint64) { return d.shown.roster, d.shown.epoch }

// Ended reports whether the last tick of our stay in the room has been recorded.
func (d *DelayLine) Ended() bool { return d.newest.tick.Ended }

// Attended reports whether the game is still there, and there is room for more.
func (d *DelayLine) Attended(now, timeout time.Duration) bool {
	if d.loading {
		timeout = max(timeout, d.shown.roster.Rules.LoadTimeout)
	}
	return now-d.called < timeout && d.bytes < maxDelayed
}

// Loaded takes the game's answer to a Loading event.
func (d *DelayLine) Loaded(now time.Duration) error {
	if !d.asked {
		return ErrNothingToLoad
	}
	d.loading, d.called = false, now
	return nil
}

// Record keeps the live view's last tick, unless nothing has happened in it. digest is the host's last.
func (d *DelayLine) Record(now time.Duration, live *View, r *roster.Roster, digest rollback.Digest) {
	tick, last := live.Tick, &d.newest
	if len(tick.Requests)+len(tick.Events) == 0 && r == last.roster && tick.standing() == last.tick.standing() {
		return
	}
	next := moment{at: now, tick: tick, roster: r, epoch: live.Epoch(r), digest: digest, bytes: 512 + 160*len(tick.Events)}
	if next.has(event.Finished) {
		next.final = live.final
	}
	if r != last.roster {
		next.bytes += 4 << 10
	}
	next.tick.Events = slices.Clone(tick.Events)
	next.tick.Requests = slices.Clone(tick.Requests)
	next.tick.Desyncs = nil
	for i := range next.tick.Requests {
		r := &next.tick.Requests[i]
		r.Inputs = slices.Clone(r.Inputs)
		r.Changes = slices.Clone(r.Changes)
		next.bytes += 160 + len(r.State)
		for _, c := range r.Commands {
			next.bytes += 32 + len(c.Data)
		}
		for seat, input := range r.Inputs {
			r.Inputs[seat] = bytes.Clone(input)
			next.bytes += 32 + len(input)
		}
	}
	d.waiting = append(d.waiting, next)
	d.bytes += next.bytes
	*last = next
	last.tick.Events, last.tick.Requests = nil, nil
}

// Cut drops all that waits, and tells the game at once that it has been thrown out.
func (d *DelayLine) Cut(why roster.Why) {
	last := d.shown
	last.at, last.tick.Ended, last.tick.Requests = clock.LongAgo, true, nil
	last.tick.Events = []event.Event{event.Event{Type: event.Dismissed, Reason: why.Reason, Text: why.Text}.About(-1)}
	d.waiting, d.loading = []moment{last}, false
}

// Advance returns what is due for the game.
func (d *DelayLine) Advance(now time.Duration, room *roster.Copy) Tick {
	d.called, d.requests = now, d.requests[:0]
	for merged := 0; merged < maxMerged && d.due(now) && (merged == 0 || d.shown.steps() && d.waiting[0].steps()); merged++ {
		d.showNext(room.Self.Peer)
	}
	tick := d.shown.tick
	tick.Requests = d.requests
	tick.Events = d.Events.Take()
	tick.Next = room.Period
	tick.Fraction = max(0, min(float64(now-d.shown.at-d.delay)/float64(room.Period), 1))
	if len(d.waiting) > 0 && !d.loading {
		wait := d.waiting[0].at + d.delay - now
		tick.Next = max(min(wait, room.Period), room.Period/4)
		tick.CatchingUp = tick.CatchingUp || tick.Started && -wait > behindAfter
	}
	return tick
}

func (d *DelayLine) due(now time.Duration) bool {
	if len(d.waiting) == 0 || now < d.waiting[0].at+d.delay {
		return false
	}
	next := &d.waiting[0].tick
	return !d.loading || !next.Started && len(next.Requests) == 0
}

func (d *DelayLine) showNext(self int) {
	next := d.waiting[0]
	d.waiting[0] = moment{}
	d.waiting = d.waiting[1:]
	d.bytes -= next.bytes
	if next.has(event.Finished) {
		if d.Audit.last.contradicts(next.final) {
			d.Events.Add(event.Event{Type: event.Desync}.About(self).At(next.final.frame))
		}
		d.Audit, d.asked = Audit{}, false
	}
	if next.has(event.Loading) {
		d.asked, d.loading = true, true
	}
	d.Events.Add(next.tick.Events...)
	if next.epoch != d.shown.epoch {
		d.Audit.digests = nil // they may be of frames that the barrier has undone
	}
	d.Audit.expect(next.tick.Requests, next.digest)
	d.requests = append(d.requests, next.tick.Requests...)
	d.shown = next
}

// standing is what a tick says of where the match is.
type standing struct {
	frame                                       int
	started, stopped, paused, catchingUp, ended bool
}

func (t *Tick) standing() standing {
	return standing{t.Frame, t.Started, t.Stopped, t.Paused, t.CatchingUp, t.Ended}
}

func (m *moment) has(kind event.Type) bool {
	return slices.ContainsFunc(m.tick.Events, func(e event.Event) bool { return e.Type == kind })
}

// steps reports whether a moment only goes on with a running match. Any other gets a call to itself.
func (m *moment) steps() bool {
	return m.tick.Started && !m.tick.Ended && (len(m.tick.Requests) == 0 || m.tick.Requests[0].Do != rollback.DoLoad)
}
