package handoff_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

func TestGuestsHandOffBeforeAServedCrowd(t *testing.T) {
	tb := newTableWith(t, clean, 4, p2p.Served)
	for range 4 {
		tb.join(p2p.Options{Spectate: true})
	}
	e := tb.spawn(tb.peers[1], free, ball{Speed: 1, Plan: "roll"})
	tb.Run(4 * time.Second)
	films := []*[]float64{tb.peers[3].film(e), tb.peers[7].film(e)}
	for _, taker := range []int{2, 0, 1} {
		tb.ok(tb.peers[taker].Request(e))
		tb.Run(2 * time.Second)
		tb.agree(e, taker)
	}
	for i, film := range films {
		if least, most := slices.Min(*film), slices.Max(*film); least < 0.45 || most > 2.05 {
			t.Errorf("observer %d drew steps from %.2f to %.2f", i, least, most)
		}
	}
	if plans := [2]string{tb.peers[1].ball(e).Plan, tb.peers[3].ball(e).Plan}; plans != [2]string{"roll", ""} {
		t.Errorf("the owner and an observer have the plans %q", plans)
	}
	tb.peers[0].Kill()
	tb.Run(8 * time.Second)
	tb.agree(e, 1, tb.peers[1:]...)
	if behind := tb.peers[1].ball(e).X - tb.peers[7].ball(e).X; behind > 20 {
		t.Errorf("under the next host a spectator is %.0f ticks behind", behind)
	}
}

func TestAHandoffOutOfRangeLeavesNoGhost(t *testing.T) {
	for _, topology := range []p2p.Topology{p2p.Mesh, p2p.Served} {
		t.Run(string(topology), func(t *testing.T) {
			tb := newTableWith(t, clean, 4, topology)
			giver, taker, observer := tb.peers[1], tb.peers[2], tb.peers[3]
			e := tb.spawn(giver, free, ball{})
			for _, p := range []*peer{giver, observer} {
				tb.ok(p.w.SetInterest(replica.Interest{Range: 100}))
			}
			tb.ok(spots.Set(giver.w, e, spot{}))
			tb.Run(time.Second)
			tb.ok(taker.Request(e))
			tb.ok(spots.Set(taker.w, e, spot{At: replica.Vec2{X: 500}}))
			tb.Run(5 * time.Second)
			if owners := []int{giver.owner(e), taker.owner(e), observer.owner(e)}; !slices.Equal(owners, []int{-1, 2, -1}) {
				t.Errorf("they take the owner to be %v", owners)
			}
		})
	}
}

func TestWhatIsOutOfEveryRangeOutlivesItsOwner(t *testing.T) {
	for name, owner := range map[string]int{"the host": 0, "a guest": 1} {
		t.Run(name, func(t *testing.T) {
			tb := newTable(t, clean, 4)
			for _, p := range tb.peers {
				tb.ok(p.w.SetInterest(replica.Interest{Range: 100}))
			}
			e := tb.spawn(tb.peers[owner], free, ball{Health: 7})
			tb.ok(spots.Set(tb.peers[owner].w, e, spot{At: replica.Vec2{X: 500}}))
			tb.Run(time.Second)
			tb.peers[owner].Kill()
			tb.Run(8 * time.Second)
			if !slices.ContainsFunc(tb.peers, func(p *peer) bool {
				return p.owner(e) == p.Room.Peer() && p != tb.peers[owner] && p.ball(e).Health == 7
			}) {
				t.Error("nobody has it")
			}
		})
	}
}

// The host has a group at rest with the tick of its last change. A peer that has had a later tick from the owner turns
// that down, and the owner has to define the group again.
func TestAGroupAtRestComesBackIntoRangeByWayOfTheHost(t *testing.T) {
	n := newBare(t, present(0), present(1), present(2), present(3))
	owner, viewer := n.peers[1], n.peers[2]
	for _, p := range n.peers {
		p.w.SetHost(0)
		p.w.SetDelivery(2, replica.Served)
		p.w.SetDelivery(3, replica.Served) // so that the host serves throughout
	}
	e := n.spawn(owner)
	n.ok(spots.Set(owner.w, e, spot{}))
	n.run()
	owner.w.SetDelivery(2, replica.Direct)
	n.run()
	n.ok(viewer.w.SetInterest(replica.Interest{Center: replica.Vec3{X: 500}, Range: 100}))
	n.run()
	owner.w.SetDelivery(2, replica.Served)
	n.run()
	if status, ok := viewer.Status(e); ok {
		t.Fatalf("it is out of range, and the viewer has %+v", status)
	}
	n.ok(viewer.w.SetInterest(replica.Interest{Range: 100}))
	n.run()
	n.follows(viewer, e, 1)
}
