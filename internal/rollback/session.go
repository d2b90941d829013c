package rollback

import (
	"math"
	"time"
)

// unreserved is a frame beyond all others.
const unreserved = math.MaxInt

// Session is one peer's side of one match. It gives our inputs and has the game step them. No part of it
// calls the Session, or a part that is listed after itself.
type Session struct {
	*match
	schedule *schedule
	courier  *courier
	outbound outbound
	inbound  inbound
	keeper   keeper

	outboxes []outbox // by seat; nil until a command is sent
	ahead    runAhead
	told     []Desync // those that Advance last returned
}

// New returns a session that starts once all present peers are calling Advance.
func New(c Config) (*Session, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	m := newMatch(c)
	schedule, courier := newSchedule(c, m), newCourier(c, m)
	s := &Session{
		match: m, schedule: schedule, courier: courier,
		outbound: outbound{match: m, schedule: schedule, courier: courier, writer: packetWriter{send: c.Send, sendAll: c.SendAll}},
		inbound:  inbound{match: m, schedule: schedule, courier: courier},
		keeper:   keeper{match: m},
		ahead:    runAhead{most: c.RunAhead},
	}
	if err := s.SetView(c.View); err != nil {
		return nil, err
	}
	schedule.prime()
	return s, nil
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
	t, sched := &s.timeline, s.schedule
	t.open()
	tick := Tick{InputFrame: -1}
	if s.outOfRange(now) {
		s.Unload()
	}
	from, idle := t.frame, !s.Loaded() || !sched.start.begun
	s.takeState(now)
	if s.transfer.recalls {
		t.ask(DoShare, s.transfer.frame)
	}
	if !s.Loaded() || !sched.begin(now) {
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
		if due := sched.pacer.Due(now); due > 0 {
			tick.InputFrame = max(tick.InputFrame, s.run(now, due, inputs))
			sched.still = t.frame == from
			s.outbound.broadcast(now)
		}
		s.keeper.keepStates()
		tick.Next = sched.pacer.Next(now)
	}
	if idle || t.frame != from {
		sched.moved = now
	}
	s.keeper.lend()
	s.stepAhead()
	s.audit.expect(t.requests)
	tick.Requests, tick.Started, tick.Stalled = t.requests, sched.start.begun, sched.stalled
	tick.Frame, tick.Confirmed, tick.KeepFrom = t.frame, t.confirmed, t.kept
	tick.Ahead, tick.Fraction = s.ahead.frames, sched.fraction(now)
	s.told, s.desyncs = s.desyncs, s.told[:0]
	tick.Desyncs = s.told
	return tick, nil
}

// canStep reports whether one more step stays within the window.
func (s *Session) canStep() bool {
	t, sure := &s.timeline, s.ledger.settled
	if t.confirmed < t.frame {
		sure = t.confirmed // guesses that were settled in this call are checked in the next
	}
	return t.frame < sure+s.rules.Window && !s.stopped()
}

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
		for s.gives(given) && given.next <= s.timeline.frame+s.schedule.delay.frames {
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
	stats.InputDelay = s.schedule.delay.frames
	return stats
}
