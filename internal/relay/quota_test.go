package relay

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// flood sends at one moment until a packet is dropped, and returns the bytes that passed.
func (g *rig) flood(from, to *client) (passed int) {
	for passed < 4<<20 && g.reaches(from, to) {
		passed += 40
	}
	return passed
}

func TestEachSenderHasItsRate(t *testing.T) {
	g := newRig(t)
	g.Limit(4000)
	a, b := g.join(1, 1, true), g.join(1, 2, true)
	for _, c := range []struct {
		after time.Duration
		want  int
	}{{0, 4000}, {time.Second / 4, 1000}, {30 * time.Second, 4000}} {
		g.now += c.after
		if there, back := g.flood(a, b), g.flood(b, a); there != c.want || back != c.want {
			t.Errorf("after %v, %d and %d bytes passed; want %d", c.after, there, back, c.want)
		}
	}
	if s := g.Stats(); s.Throttled != 6 || s.ForwardedBytes != 18000 {
		t.Errorf("%+v", s)
	}
	g.Limit(100)
	if g.feed(g.join(1, 3, true).addr, relayed(a.id, wire.MaxDatagram)) == nil {
		t.Error("a low rate shuts long datagrams out for good")
	}
}

func TestRationIsGivenOnceAndThenTrickles(t *testing.T) {
	g := newRig(t)
	g.Ration(true)
	a, b := g.join(1, 1, true), g.join(1, 2, true)
	if there, back := g.flood(a, b), g.flood(b, a); there < 200<<10 || there > 300<<10 || back != 0 {
		t.Errorf("%d bytes passed, and %d back", there, back)
	}
	g.now += 50 * time.Second
	if passed := g.flood(b, a); passed < 3000 || passed > 4000 || g.Stats().Throttled != 3 {
		t.Errorf("%d bytes passed after a rest; %+v", passed, g.Stats())
	}
	g.Ration(false)
	if !g.reaches(a, b) {
		t.Error("the ration outlasts its end")
	}
}

func TestRationStopsALongRelayedMatchAtOnce(t *testing.T) {
	g := newRig(t)
	a, b := g.join(1, 1, true), g.join(1, 2, true)
	g.flood(a, b)
	g.Ration(true)
	if g.reaches(a, b) {
		t.Error("it was given a new allowance")
	}
}

func TestRationLetsALargeRoomMeetAndProbe(t *testing.T) {
	g := newRig(t)
	g.Ration(true)
	var room []*client
	for id := range wire.ID(32) {
		c := g.join(1, id+1, true)
		for _, elder := range room {
			for range 12 {
				g.feed(c.addr, relayed(elder.id, 1200))
				g.feed(elder.addr, relayed(c.id, 1200))
			}
		}
		room = append(room, c)
	}
	youngest := room[len(room)-1]
	g.flood(youngest, room[0])
	for i := range 3 * 600 {
		g.now += time.Second / 3
		g.reaches(youngest, room[i%31])
		g.reaches(room[i%31], youngest)
	}
	if s := g.Stats(); s.Throttled != 1 || s.Undeliverable != 0 { // the end of the flood
		t.Errorf("%+v", s)
	}
	for _, c := range room {
		g.Revoke(c.key.session)
	}
	if len(g.crowds) != 0 {
		t.Errorf("an empty room is remembered: %v", g.crowds)
	}
}
