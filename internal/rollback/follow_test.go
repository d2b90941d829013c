package rollback

import "testing"

// In a mesh it will settle frames by itself, and take only the batch that follows the last.
func TestAFollowerHasNotCaughtUpUntilItKnowsEachSeatsLastBatch(t *testing.T) {
	m := newServedMatch(t)
	m.run(30)
	s := m.sessions[follower]
	s.spectate = false
	s.Unload()
	m.run(10)
	// The host hears of one state, and the follower then takes a later one.
	frame := s.timeline.confirmed
	s.Follow(m.now, frame)
	m.run(1)
	s.Follow(m.now, frame+5)
	s.Load(nil)
	s.host.sent = m.now + 3*feedEvery
	for i := 0; !s.CaughtUp(); i++ {
		if m.run(1); i > 100 {
			t.Fatal("it never catches up")
		}
	}
	for seat := range s.ledger.final {
		if last := s.ledger.final[seat].attached.last(s.Settled()); last != 1 {
			t.Errorf("it takes seat %d's last batch for number %d", seat, last)
		}
	}
}

// A player may begin from a state just as the host seats it.
func TestAPlayerWithoutTheBatchesNumbersNeitherSettlesNorHosts(t *testing.T) {
	m := newServedMatch(t)
	m.run(30)
	s := m.sessions[servedGuest]
	frame := s.Settled()
	s.Follow(m.now, frame)
	s.Load(nil)
	s.takeState(m.now)
	s.ledger.eras, s.horizon = []Era{{Seats: make([]Seat, 2)}}, frame+5 // a mesh that waits for nobody
	if s.settle(frame); s.CanHost() || s.Settled() != frame {
		t.Errorf("it has settled %d frames, and could host: %v", s.Settled()-frame, s.CanHost())
	}
}
