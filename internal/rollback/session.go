package rollback

import (
	"math"
	"time"

	"github.com/tandem/tandem/internal/clock"
)

// unreserved is a frame beyond all others.
const unreserved = math.MaxInt

// Session is one peer's side of one match.
type Session struct {
	rules    Rules
	self     int
	tickOnly bool
	spectate bool

	view    View
	own     SeatSet
	present bool
	remotes []*remote
	host    *remote // nil if that is us
	crowd   crowd

	writer       packetWriter
	leastSpacing time.Duration // between packets to any peer
	firstRemote  int           // to be sent a tick's packet
	losses       losses
	scratch      [MaxInput]byte // for an input that is being read
	outboxes     []outbox       // by seat; nil until a command is sent
	courier      courier

	ledger ledger
	settling
	timeline timeline
	pacing
	delay inputDelay
	start start
	ahead runAhead

	audit         audit
	desyncs, told []Desync // not yet returned by Advance, and last returned
	transfer      transfer
	resumed       resumption
	wanted        wantedStates
}

// New returns a session that starts once all present peers are calling Advance.
func New(c Config) (*Session, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	s := &Session{
		rules: c.Rules, self: c.Self, writer: packetWriter{send: c.Send, sendAll: c.SendAll}, settling: settling{reserved: unreserved},
		ledger:   newLedger(len(c.View.Eras[0].Seats), c.Merge),
		pacing:   pacing{pacer: clock.NewPacer(c.TickRate, 0, 0)},
		delay:    inputDelay{frames: c.InputDelay, least: c.InputDelay, most: max(c.InputDelay, c.AutoInputDelay)},
		tickOnly: c.TickOnly, spectate: c.Spectate, ahead: runAhead{most: c.RunAhead},
	}
	s.courier = newCourier(c)
	s.timeline = newTimeline(c, &s.ledger)
	s.pursuit = clock.NewPursuit(s.pacer.Period())
	if err := s.SetView(c.View); err != nil {
		return nil, err
	}
	s.prime()
	return s, nil
}

// prime gives empty inputs to the frames before our first can take effect.
func (s *Session) prime() {
	for seat := range s.own.All() {
		for given := &s.ledger.tentative[seat]; s.gives(given) && given.next < s.delay.frames; {
			given.push(nil)
		}
	}
}

func (s *Session) hosting() bool { return s.view.Host == s.self }

// gives reports whether a seat's inputs are ours to give.
func (s *Session) gives(given *tentative) bool {
	return s.present && given.source == s.self && given.seated >= 0
}

// Advance takes one input for each of this peer's seats, runs the ticks that are
// due, sends its packets and says what the game must do.
func (s *Session) Advance(now time.Duration, inputs ...[]byte) (Tick, error) {
	if s.tickOnly {
		return s.advanceTickOnly(now), nil
	}
	if err := CheckInputs(inputs, s.own.Len()); err != nil {
		return Tick{}, err
	}
	if len(s.audit.owed) > 0 {
		return Tick{}, MissingChecksum(s.audit.owed[0])
	}
	t := &s.timeline
	t.open()
	tick := Tick{InputFrame: -1}
	if s.outOfRange(now) {
		s.Unload()
	}
	from, idle := t.frame, !s.Loaded() || !s.start.begun
	s.takeState(now)
	if s.transfer.recalls {
		t.ask(DoShare, s.transfer.frame)
	}
	if !s.Loaded() || !s.begin(now) {
		tick.Next = s.wait(now)
	} else {
		s.auditConfirmed()
		s.prepareCommands(now)
		if s.owesInputs() {
			tick.InputFrame = s.give(inputs)
		}
		s.settle(t.frame)
		// A follower steps only settled frames, so the guesses that it made while present wait for those.
		if s.present || t.frame <= s.ledger.settled {
			t.repair()
		}
		if due := s.pacer.Due(now); due > 0 {
			tick.InputFrame = max(tick.InputFrame, s.run(now, due, inputs))
			s.still = t.frame == from
			s.broadcast(now)
		}
		s.keepStates()
		tick.Next = s.pacer.Next(now)
	}
	if idle || t.frame != from {
		s.moved = now
	}
	s.lend()
	s.stepAhead()
	s.audit.expect(t.requests)
	tick.Requests, tick.Started, tick.Stalled = t.requests, s.start.begun, s.stalled
	tick.Frame, tick.Confirmed, tick.KeepFrom = t.frame, t.confirmed, t.kept
	tick.Ahead, tick.Fraction = s.ahead.frames, s.fraction(now)
	s.told, s.desyncs = s.desyncs, s.told[:0]
	tick.Desyncs = s.told
	return tick, nil
}

func (s *Session) fraction(now time.Duration) float64 {
	if s.still || !s.start.begun {
		return 1
	}
	return s.pacer.Fraction(now)
}

// canStep reports whether one more step stays within the window.
func (s *Session) canStep() bool {
	t, sure := &s.timeline, s.ledger.settled
	if t.confirmed < t.frame {
		sure = t.confirmed // guesses that were settled in this call are checked in the next
	}
	return t.frame < sure+s.rules.Window && !s.stopped()
}

func (s *Session) stopped() bool { return s.view.Stop > 0 && s.timeline.frame >= s.view.Stop }

// tick gives our inputs and steps a frame, if the window allows. It returns the last
// frame that got the inputs, or -1.
func (s *Session) tick(inputs [][]byte) (inputFrame int, stepped bool) {
	inputFrame = -1
	// Inputs wait for the step, so that a stall does not age them. With no window
	// the step itself may be waiting for them, here and elsewhere.
	if s.canStep() || s.rules.Window == 0 {
		inputFrame = s.give(inputs)
	}
	s.settle(s.timeline.frame + 1)
	if !s.canStep() {
		return inputFrame, false
	}
	s.timeline.step()
	return inputFrame, true
}

// owesInputs reports whether a seat of ours begins in a frame that we have guessed past.
func (s *Session) owesInputs() bool {
	for seat := range s.own.All() {
		if given := &s.ledger.tentative[seat]; s.gives(given) && given.next < s.timeline.frame {
			return true
		}
	}
	return false
}

// give fills our seats' frames up to the delay. After the delay was raised that
// is several; after it was lowered, none for a while.
func (s *Session) give(inputs [][]byte) (frame int) {
	frame, i := -1, 0
	for seat := range s.own.All() {
		given := &s.ledger.tentative[seat]
		if s.gives(given) && given.next < s.timeline.confirmed-maxLate {
			given.restart(s.timeline.confirmed)
		}
		for s.gives(given) && given.next <= s.timeline.frame+s.delay.frames {
			frame = given.next
			given.push(inputs[i])
			if s.outboxes != nil {
				s.outboxes[seat].attachDue(&given.ring)
			}
		}
		i++
	}
	return frame
}

// Stats returns the counters of this peer.
func (s *Session) Stats() Stats {
	stats := s.timeline.stats
	stats.InputDelay = s.delay.frames
	return stats
}
