package handoff_test

import (
	"fmt"
	"testing"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/sync/replica"
)

// split is a match that has lost peer 4, the owner of a ball. Peers 0 and 1 have each founded a half, and both
// count on peers 2 and 3. Those follow peer 1 at first, and will go over to peer 0, whose half is home.
type split struct {
	*bare
	e    replica.Entity
	home handoff.View
}

// newSplit takes the number of the other half's view, and so the generation of its award. That of home's is 5.
func newSplit(t *testing.T, terms handoff.Terms, number int) *split {
	s := &split{bare: newBare(t, present(0), present(1), present(2), present(3), present(4))}
	s.e = must(s.peers[4].Spawn(replica.Spawn{}, terms))
	s.ok(balls.Set(s.peers[4].w, s.e, ball{}))
	s.run()

	s.peers[0].w.RemovePeer(1)
	s.peers[1].w.RemovePeer(0)
	s.home = handoff.View{Number: 5, Lineage: 1, Members: []handoff.Member{present(0), member(2, handoff.Away, 1), member(3, handoff.Away, 1)}}
	abroad := handoff.View{Number: number, Lineage: 2, Host: 1, Members: []handoff.Member{present(1), member(2, handoff.Present, 1), member(3, handoff.Present, 1)}}
	for i, view := range []handoff.View{s.home, abroad, abroad, abroad} {
		s.peers[i].w.RemovePeer(4)
		s.peers[i].SetView(view)
	}
	s.run()
	s.ok(s.peers[2].Request(s.e))
	s.run()
	s.follows(s.peers[3], s.e, 2)
	return s
}

// goHome moves peers 2 and 3 over, and seats them once they have caught up.
func (s *split) goHome() {
	s.cut = func(from, _ int) bool { return from <= 1 } // what they have sent each other comes before any word from home
	for _, p := range s.peers[2:4] {
		p.w.RemovePeer(1)
		p.SetView(s.home)
	}
	s.run()
	s.cut = func(from, _ int) bool { return from == 1 }
	s.run()
	seated := handoff.View{Number: 6, Lineage: 1, Members: []handoff.Member{present(0), member(2, handoff.Present, 1), member(3, handoff.Present, 1)}}
	for _, i := range []int{0, 2, 3} {
		s.peers[i].SetView(seated)
	}
	s.run()
	s.run()
}

func (s *split) agree(owner int) {
	s.t.Helper()
	for _, i := range []int{0, 2, 3} {
		s.follows(s.peers[i], s.e, owner)
	}
}

func TestATokenFromAnAbandonedHalfYields(t *testing.T) {
	for name, before := range map[string]func(*split){
		"held": func(*split) {},
		"despawned": func(s *split) {
			s.ok(s.peers[2].w.Despawn(s.e))
			s.run()
		},
		"with its grant on the way": func(s *split) {
			s.cut = func(from, to int) bool { return from == 2 && to == 3 }
			s.ok(s.peers[3].Request(s.e))
			s.run()
		},
		"with its grant on the way to a peer that has no copy": func(s *split) {
			s.ok(s.peers[2].w.Configure(s.e, replica.Settings{Deny: []int{3}}))
			s.run()
			s.ok(s.peers[2].Give(3, s.e))
			s.peers[3].game = func() { // by now it has had the give, and has asked
				s.cut = func(from, to int) bool { return from == 2 && to == 3 }
				s.peers[3].game = nil
			}
			s.run()
		},
	} {
		for _, number := range []int{4, 5, 9} {
			t.Run(fmt.Sprint(name, " in generation ", number), func(t *testing.T) {
				s := newSplit(t, free, number)
				before(s)
				s.goHome()
				s.agree(0)
			})
		}
	}
}

func TestATokenFromAnAbandonedHalfYieldsToAnOwnerThatHidesTheGroup(t *testing.T) {
	for _, number := range []int{4, 5, 9} {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			s := newSplit(t, free, number)
			s.ok(s.peers[0].w.Configure(s.e, replica.Settings{Deny: []int{2, 3}}))
			s.run()
			s.goHome()
			s.run()
			s.follows(s.peers[0], s.e, 0)
			for _, p := range s.peers[2:4] {
				if status, ok := p.Status(s.e); ok {
					t.Errorf("a peer that it is hidden from has %+v", status)
				}
			}
		})
	}
}

// A group that would be frozen outlasts its owner's absence, so home awards it only once those who are away have
// reported. It must not take their reports from the other half, though the views have one number.
func TestAHostWaitsForReportsFromItsOwnHalf(t *testing.T) {
	s := newSplit(t, handoff.Terms{Policy: handoff.Free, Orphan: handoff.Freeze}, 5)
	s.goHome()
	s.agree(2)
}

// A process that has joined only the other half may have a space that home has yet to give, and so never be void
// there. A spectator may know its token, with or without having seen a view that has it.
func TestATokenOfAJoinerOfTheOtherHalfYields(t *testing.T) {
	for _, fate := range []string{"kept", "hidden", "despawned"} {
		for _, met := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s at home, met %v", fate, met), func(t *testing.T) {
				watching := member(2, handoff.Watching, 0)
				n := newBareWith(t, []handoff.Member{present(0), present(1), watching, present(3)}, []handoff.Member{present(0), present(1), watching})
				home, founder, spectator, joiner := n.peers[0], n.peers[1], n.peers[2], n.peers[3]
				n.cut = func(from, to int) bool { return from == 3 || to == 3 }
				e := n.spawn(home)

				// The spectator follows the other half, which adopts the ball and passes it to its joiner.
				n.cut = func(from, to int) bool { return from == 0 || to == 0 || !met && from == 3 && to == 2 }
				abroad := handoff.View{Number: 9, Lineage: 2, Host: 1, Members: []handoff.Member{present(1), watching}}
				founder.SetView(abroad)
				spectator.SetView(abroad)
				n.run()
				abroad.Number++
				abroad.Members = []handoff.Member{present(1), watching, present(3)}
				founder.SetView(abroad)
				joiner.SetView(abroad)
				if met {
					spectator.SetView(abroad)
				}
				n.ok(founder.Give(3, e))
				n.run()
				if _, known := spectator.Ownership(e); known.Owner.Peer != 3 {
					t.Fatalf("the spectator has %+v", known)
				}

				switch fate {
				case "hidden":
					n.ok(home.w.Configure(e, replica.Settings{Deny: []int{2}}))
				case "despawned":
					n.ok(home.w.Despawn(e))
				}
				n.cut = func(from, to int) bool { return from%2 == 1 || to%2 == 1 }
				for _, p := range []*peer{home, spectator} {
					p.w.RemovePeer(1)
					p.w.RemovePeer(3)
					p.SetView(handoff.View{Number: 5, Lineage: 1, Members: []handoff.Member{present(0), watching}})
				}
				for range 5 {
					n.run()
				}
				if fate == "kept" {
					n.follows(spectator, e, 0)
				} else if status, ok := spectator.Status(e); ok {
					t.Errorf("the spectator still has %+v", status)
				}
			})
		}
	}
}
