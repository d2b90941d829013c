package rollback

import (
	"testing"
	"time"
)

// The joiner has none of the host's earlier inputs, against which the host would code its first seat's.
func TestASeatThatIsAddedInAJoinersFirstFrameIsHeard(t *testing.T) {
	const first = 20
	var now time.Duration
	var peers [2]*Session
	seats := []Seat{{State: Present}, {State: Present, Player: 1, Source: 1, Seated: 1}, {State: Present, Seated: 2}}
	view := func(self, version, stop int) View {
		v := View{Version: version, Stop: stop, Present: []int{0, 1}[:min(version+1, 2)], Own: []uint64{1, 2}[self]}
		v.Eras = []Era{{Seats: []Seat{seats[0], {}, {}}}, {From: first, Seats: make([]Seat, 3)}}
		copy(v.Eras[1].Seats, seats[:version+1])
		if version == 2 && self == 0 {
			v.Own |= 4
		}
		return v
	}
	start := func(self, version int) {
		send := func(to int, packet []byte) { _ = peers[to].Receive(now, self, packet) }
		s, err := New(Config{Rules: Rules{TickRate: 60, Window: 8}, Self: self, Send: send, View: view(self, version, first)})
		if err != nil {
			t.Fatal(err)
		}
		peers[self] = s
	}
	play := func(peers ...*Session) (tick Tick) {
		for range 120 {
			now += time.Second / 60
			for _, p := range peers {
				tick, _ = p.Advance(now, make([][]byte, p.own.Len())...)
				for len(p.Owed()) > 0 {
					_ = p.Saved(p.Owed()[0], 0)
				}
			}
		}
		return tick
	}
	start(0, 0)
	play(peers[0])
	start(1, 1)
	peers[1].Follow(now, first)
	peers[1].Load(nil)
	peers[0].Freeze(0)
	_, _ = peers[0].SetView(view(0, 1, first+1)), peers[1].SetView(view(1, 1, first))
	play(peers[1], peers[0])
	peers[0].Thaw()
	_, _ = peers[0].SetView(view(0, 2, 0)), peers[1].SetView(view(1, 2, 0))
	if tick := play(peers[:]...); tick.Confirmed < first+60 {
		t.Errorf("the joiner has confirmed frame %d", tick.Confirmed)
	}
}
