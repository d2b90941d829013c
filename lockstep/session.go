package lockstep

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/clock"
)

// Session is one peer's side of one match.
type Session struct {
	rules   Rules
	delay   int
	send    func(peer int, packet []byte)
	own     SeatSet
	remotes []*remote // in the order of their first seats
	leader  *remote   // who starts the match; nil if we do

	timeline timeline
	audit    audit
	pacer    clock.Pacer
	start    start
	stalled  bool

	desyncs, told []Desync // not yet returned by Advance, and last returned
	writer        wire.BitWriter
	scratch       [MaxInput]byte
}

// remote is what we know of another peer.
type remote struct {
	peer    int
	seats   SeatSet
	acked   int // the first frame of our inputs that it lacks
	ready   bool
	heard   time.Duration
	packets int // sent to it
	ping    clock.Ping
	lead    clock.Lead
	check   crossCheck
}

// New returns a session that starts once all peers are calling Advance.
func New(c Config) (*Session, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	s := &Session{
		rules:    c.Rules,
		delay:    c.Delay,
		send:     c.Send,
		timeline: newTimeline(c.Rules, len(c.Seats), c.Predict),
		pacer:    clock.NewPacer(c.TickRate, 0, 0),
	}
	for seat, peer := range c.Seats {
		if peer == c.Self {
			s.own |= 1 << seat
			for range c.Delay {
				s.timeline.inputs[seat].push(nil)
			}
			continue
		}
		if s.remote(peer) == nil {
			s.remotes = append(s.remotes, &remote{peer: peer})
		}
		s.remote(peer).seats |= 1 << seat
	}
	s.leader = s.remote(c.Seats[0])
	return s, nil
}

func (s *Session) remote(peer int) *remote {
	if i := slices.IndexFunc(s.remotes, func(r *remote) bool { return r.peer == peer }); i >= 0 {
		return s.remotes[i]
	}
	return nil
}

// Advance takes one input for each of this peer's seats, runs the ticks that are
// due, sends its packets and says what the game must do.
//
// An input that is not taken, because the call is early or the game is stalled,
// is dropped. A game that must not lose a short press keeps it in its input
// until Tick.InputFrame says that it was taken.
func (s *Session) Advance(now time.Duration, inputs ...[]byte) (Tick, error) {
	if err := CheckInputs(inputs, s.own.Len()); err != nil {
		return Tick{}, err
	}
	if len(s.audit.owed) > 0 {
		return Tick{}, fmt.Errorf("%w: report the checksum of frame %d, which the last call asked to save", ErrUsage, s.audit.owed[0])
	}
	t := &s.timeline
	s.auditConfirmed()

	tick := Tick{InputFrame: -1}
	if s.begin(now) {
		t.repair()
		if due := s.pacer.Due(now); due > 0 {
			tick.InputFrame = s.run(due, inputs)
			s.broadcast(now)
		}
		s.audit.expect(t.requests)
		tick.Started, tick.Requests, tick.Next = true, t.requests, s.pacer.Next(now)
	} else {
		tick.Next = s.wait(now)
	}
	tick.Stalled = s.stalled
	tick.Frame, tick.Confirmed, tick.KeepFrom = t.frame, t.confirmed, t.keepFrom()
	s.told, s.desyncs = s.desyncs, s.told[:0]
	tick.Desyncs = s.told
	return tick, nil
}

// run runs so many ticks, and returns the last frame that got the inputs.
func (s *Session) run(ticks int, inputs [][]byte) (inputFrame int) {
	t := &s.timeline
	inputFrame = -1
	for range ticks {
		// Inputs wait for the step, so that a stall does not age them. With no
		// window the step itself may be waiting for them, here and elsewhere.
		if t.canStep() || s.rules.Window == 0 && t.known(s.own) <= t.frame {
			inputFrame = max(inputFrame, s.give(inputs))
		}
		if s.stalled = !t.canStep(); s.stalled {
			t.stats.Stalls++
			s.pacer.Skip()
			continue
		}
		t.step()
		s.pacer.Steer(s.lead())
		s.pacer.Take()
	}
	return inputFrame
}

// give fills our seats' frames up to the delay. After the delay was raised that
// is several; after it was lowered, none for a while.
func (s *Session) give(inputs [][]byte) (frame int) {
	frame, i := -1, 0
	for seat := range s.own.All() {
		for l := &s.timeline.inputs[seat]; l.next <= s.timeline.frame+s.delay; {
			frame = l.next
			l.push(inputs[i])
		}
		i++
	}
	return frame
}

// lead is our mean lead over the other peers.
func (s *Session) lead() float64 {
	var sum float64
	for _, r := range s.remotes {
		sum += r.lead.Ticks()
	}
	return sum / float64(max(len(s.remotes), 1))
}

// SetDelay changes this peer's input delay, at any time.
func (s *Session) SetDelay(frames int) error {
	if err := within("input delay", frames, 0, MaxDelay); err != nil {
		return err
	}
	s.delay = frames
	return nil
}

// Stats returns the counters of this peer.
func (s *Session) Stats() Stats { return s.timeline.stats }

// Peer describes the link to another peer. It is zero for an unknown one.
func (s *Session) Peer(peer int) PeerStats {
	r := s.remote(peer)
	if r == nil {
		return PeerStats{}
	}
	return PeerStats{RTT: r.ping.Mean(), Jitter: r.ping.Jitter(), Lead: r.lead.Ticks(), Heard: r.heard}
}
