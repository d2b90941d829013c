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
