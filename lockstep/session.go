package lockstep

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
)

// Config describes one peer's part in a match.
type Config struct {
	Rules
	// Seats holds, for each seat, the number of the peer that plays it. The
	// peer in seat 0 chooses the moment of the start.
	Seats []int
	// Self is this peer's number.
	Self int
	// InputDelay is how many frames lie between an input and the step that uses it.
	InputDelay int
	// AutoInputDelay, if it is above InputDelay, lets the session choose between the two.
	AutoInputDelay int
	// Seed and Settings are passed on in every Step.
	Seed     uint64
	Settings []byte
	// Predict replaces the default guess, which repeats the last input.
	Predict Predictor
	// Send is called during Advance and Repeat, with packets of at most MaxPacket bytes.
	// It must neither keep the packet nor call the Session.
	Send func(peer int, packet []byte)
}

// view is that of a match whose peers never change.
func (c Config) view() rollback.View {
	v := rollback.View{Host: c.Seats[0], Eras: []rollback.Era{{}}}
	for seat, peer := range c.Seats {
		v.Eras[0].Seats = append(v.Eras[0].Seats, rollback.Seat{State: rollback.Present, Player: peer, Source: peer})
		if !slices.Contains(v.Present, peer) {
			v.Present = append(v.Present, peer)
		}
		if peer == c.Self {
			v.Own |= 1 << seat
		}
	}
	return v
}

// Session is one peer's side of one match.
type Session struct{ engine *rollback.Session }

// New returns a session that starts once all peers are calling Advance.
func New(c Config) (*Session, error) {
	switch {
	case len(c.Seats) < 1 || len(c.Seats) > MaxSeats:
		return nil, fmt.Errorf("%w number of seats %d: choose from 1 to %d", ErrInvalid, len(c.Seats), MaxSeats)
	case !slices.Contains(c.Seats, c.Self):
		return nil, fmt.Errorf("%w seats: peer %d has none of %v", ErrInvalid, c.Self, c.Seats)
	case c.Send == nil && slices.ContainsFunc(c.Seats, func(peer int) bool { return peer != c.Self }):
		return nil, fmt.Errorf("%w config: a match with other peers needs a Send function", ErrInvalid)
	}
	engine, err := rollback.New(rollback.Config{
		Rules: c.Rules, Self: c.Self, InputDelay: c.InputDelay, AutoInputDelay: c.AutoInputDelay,
		Seed: c.Seed, Settings: c.Settings, Predict: c.Predict, Send: c.Send, View: c.view(),
	})
	if err != nil {
		return nil, err
	}
	return &Session{engine}, nil
}

// Advance takes one input for each of this peer's seats, runs the ticks that are
// due, sends its packets and says what the game must do.
//
// An input that is not taken, because the call is early or the game is stalled,
// is dropped, and a call that runs several ticks repeats it. A Button counts
// each press once through both.
func (s *Session) Advance(now time.Duration, inputs ...[]byte) (Tick, error) {
	return s.engine.Advance(now, inputs...)
}

// SendCommand sends 1 to MaxCommand bytes for one of this peer's seats. Every peer finds them in the Commands of the same
// step, exactly once, and after the seat's earlier ones. It fails with ErrBacklog while the seat has 256 commands
// or 128 KiB under way.
func (s *Session) SendCommand(seat int, data []byte) error { return s.engine.SendCommand(seat, data) }

// Receive takes a packet from another peer. It keeps no reference to it. It returns ErrMalformed only
// for what no Session sends. A packet that is stale is dropped without an error.
func (s *Session) Receive(now time.Duration, peer int, packet []byte) error {
	return s.engine.Receive(now, peer, packet)
}

// Repeat sends a player what it has not acknowledged, as Advance does. Where many
// packets are lost, a call between two ticks keeps the game from stalling.
func (s *Session) Repeat(now time.Duration, peer int) { s.engine.Repeat(now, peer) }

// Saved reports the checksum of a state that the last Advance asked to save.
// Call it once for each DoSave, in order.
func (s *Session) Saved(frame int, checksum uint64) error { return s.engine.Saved(frame, checksum) }

// Owed lists the frames whose checksums Saved must be given before the next Advance.
func (s *Session) Owed() []int { return s.engine.Owed() }

// SetInputDelay fixes this peer's input delay, at any time.
func (s *Session) SetInputDelay(frames int) error { return s.SetAutoInputDelay(frames, frames) }

// SetAutoInputDelay lets the session choose this peer's input delay, within bounds.
func (s *Session) SetAutoInputDelay(least, most int) error {
	return s.engine.SetAutoInputDelay(least, most)
}

// Stats returns the counters of this peer.
func (s *Session) Stats() Stats { return s.engine.Stats() }

// Peer describes the link to another peer. It is zero for an unknown one.
func (s *Session) Peer(peer int) PeerStats { return s.engine.Peer(peer) }
