package match

import (
	"bytes"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
)

// A spectator with a delay follows the room live, without its game, and keeps each tick: the steps,
// the events and the roster. The game is given them once they are as old as the delay. So it sees all
// that a live spectator would, however many matches begin and end meanwhile, and nothing sooner.

const (
	// maxDelayed bounds the bytes that wait. It has room for several of the largest states.
	maxDelayed = 4 * MaxState
	// maxMerged is the most ticks that one call gives a game which has fallen behind.
	maxMerged = 16
	// A game that is further behind than behindAfter is catching up.
	behindAfter = 500 * time.Millisecond
)

// moment is one tick of the live match. It owns its slices.
type moment struct {
	at     time.Duration
	tick   Tick
	roster *roster.Roster
	epoch  uint64
	digest rollback.Digest // the host's last
	final  state           // the players' last, in the tick that finishes a match
	bytes  int
}

// delayLine holds the moments that the game has yet to be shown.
type delayLine struct {
	delay   time.Duration
	waiting []moment
	bytes   int
	newest  moment // without its slices

	shown    moment
	events   eventQueue
	requests []rollback.Request
	audit    lateAudit
	called   time.Duration // the game's last Advance

	asked, loading bool // the game has had a Loading event, and has yet to answer it
}

// newDelayLine begins with the roster that we have joined, and its events.
func newDelayLine(now, delay time.Duration, r *roster.Roster, events []Event) *delayLine {
	d := &delayLine{delay: delay, called: now, shown: moment{roster: r}}
	d.shown.tick.InputFrame, d.shown.tick.CatchingUp = -1, r.Playing && !r.Rules.Free
	d.events.waiting = slices.Clone(events)
	return d
}

// attended reports whether the game is still there, and there is room for more.
func (d *delayLine) attended(now, timeout time.Duration) bool {
	if d.loading {
		timeout = max(timeout, d.shown.roster.Rules.LoadTimeout)
	}
	return now-d.called < timeout && d.bytes < maxDelayed
}

func (d *delayLine) loaded(now time.Duration) error {
	if !d.asked {
		return errNothingToLoad
	}
	d.loading, d.called = false, now
	return nil
}

// record keeps a tick of the live match, unless nothing has happened in it.
func (m *Match) record(tick Tick) {
	d, last := m.delayed, &m.delayed.newest
	if m.loading() && m.shown.loading {
		_ = m.loaded(m.now) // the game is asked when its time comes
	}
	if len(tick.Requests)+len(tick.Events) == 0 && m.roster == last.roster && tick.standing() == last.tick.standing() {
		return
	}
	next := moment{at: m.now, tick: tick, roster: m.roster, epoch: m.epoch(), bytes: 512 + 160*len(tick.Events)}
	if m.session != nil && m.shown.session == m.session {
		next.digest = m.session.HostDigest()
	}
	if next.has(Finished) {
		next.final = m.shown.final
	}
	if m.roster != last.roster {
		next.bytes += 4 << 10
	}
	next.tick.Events, next.tick.Requests, next.tick.Desyncs = slices.Clone(tick.Events), slices.Clone(tick.Requests), nil
	for i := range next.tick.Requests {
		r := &next.tick.Requests[i]
		r.Inputs, r.Changes = slices.Clone(r.Inputs), slices.Clone(r.Changes)
		next.bytes += 160 + len(r.State)
		for seat, input := range r.Inputs {
			r.Inputs[seat] = bytes.Clone(input)
			next.bytes += 32 + len(input)
		}
	}
	d.waiting, d.bytes = append(d.waiting, next), d.bytes+next.bytes
	*last = next
	last.tick.Events, last.tick.Requests = nil, nil
}

// standing is what a tick says of where the match is.
type standing struct {
	frame                                       int
	started, stopped, paused, catchingUp, ended bool
}

func (t *Tick) standing() standing {
	return standing{t.Frame, t.Started, t.Stopped, t.Paused, t.CatchingUp, t.Ended}
}

func (o *moment) has(kind string) bool {
	return slices.ContainsFunc(o.tick.Events, func(e Event) bool { return e.Type == kind })
}

// steps reports whether a moment only goes on with a running match. Any other gets a call to itself.
func (o *moment) steps() bool {
	return o.tick.Started && !o.tick.Ended && (len(o.tick.Requests) == 0 || o.tick.Requests[0].Do != rollback.DoLoad)
}

// advanceDelayed is Advance for the game of a spectator with a delay.
func (m *Match) advanceDelayed() Tick {
	d := m.delayed
	d.called = m.now
	if m.ended != nil && !d.newest.tick.Ended {
		m.endDelayed()
	}
	if frame, differs := d.audit.check(); differs {
		d.events.add(Event{Type: Desync}.about(m.self.Peer).at(frame))
		if m.ended == nil && m.session != nil && m.roster.Round == d.shown.roster.Round {
			m.reload(frame, &d.events)
		}
	}
	d.requests = d.requests[:0]
	for merged := 0; merged < maxMerged && d.due(m.now) && (merged == 0 || d.shown.steps() && d.waiting[0].steps()); merged++ {
		d.showNext(m.self.Peer)
	}
	tick := d.shown.tick
	tick.Requests, tick.Events, tick.Next = d.requests, d.events.take(), m.period
	if len(d.waiting) > 0 && !d.loading {
		wait := d.waiting[0].at + d.delay - m.now
		tick.Next = max(min(wait, m.period), m.period/4)
		tick.CatchingUp = tick.CatchingUp || tick.Started && -wait > behindAfter
	}
	return tick
}

// endDelayed keeps the last tick. What came before is shown first, unless we have been thrown out.
func (m *Match) endDelayed() {
	d := m.delayed
	m.answerBlindly()
	tick, _ := m.advance(nil) // it cannot fail once the match has ended
	m.record(tick)
	if why := m.ended.Reason; why == roster.Removed || why == roster.Misbehaved {
		last := d.shown
		last.at, last.tick.Ended, last.tick.Requests = longAgo, true, nil
		last.tick.Events = []Event{Event{Type: Ended, Reason: why, Text: m.ended.Text}.about(-1)}
		d.waiting, d.loading = []moment{last}, false
	}
}

func (d *delayLine) due(now time.Duration) bool {
	if len(d.waiting) == 0 || now < d.waiting[0].at+d.delay {
		return false
	}
	next := &d.waiting[0].tick
	return !d.loading || !next.Started && len(next.Requests) == 0
}

func (d *delayLine) showNext(self int) {
	next := d.waiting[0]
	d.waiting[0] = moment{}
	d.waiting, d.bytes = d.waiting[1:], d.bytes-next.bytes
	if next.has(Finished) {
		if d.audit.last.contradicts(next.final) {
			d.events.add(Event{Type: Desync}.about(self).at(next.final.frame))
		}
		d.audit, d.asked = lateAudit{}, false
	}
	if next.has(Loading) {
		d.asked, d.loading = true, true
	}
	for _, e := range next.tick.Events {
		d.events.add(e)
	}
	if next.epoch != d.shown.epoch {
		d.audit.digests = nil // they may be of frames that the seal has undone
	}
	d.audit.expect(next.tick.Requests, next.digest)
	d.requests = append(d.requests, next.tick.Requests...)
	d.shown = next
}
