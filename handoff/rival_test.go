package handoff_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/sync/replica"
)

// bare is some brokers with no room, so that each can be given a view of its own.
type bare struct {
	t     *testing.T
	now   time.Duration
	peers []*peer
	cut   func(from, to int) bool // the packets that are lost
}

func (n *bare) ok(err error) {
	n.t.Helper()
	if err != nil {
		n.t.Fatal(err)
	}
}

func member(number int, standing handoff.Standing, incarnation int) handoff.Member {
	return handoff.Member{Peer: replica.Peer{Number: number, Space: uint32(number + 1)}, Standing: standing, Incarnation: incarnation}
}

func present(number int) handoff.Member { return member(number, handoff.Present, 0) }

func newBare(t *testing.T, members ...handoff.Member) *bare {
	return newBareWith(t, members, members)
}

// newBareWith links some peers, of which the first view has only the members.
func newBareWith(t *testing.T, peers, members []handoff.Member) *bare {
	t.Parallel()
	n := &bare{t: t}
	for _, m := range peers {
		w := must(replica.NewWorld(replica.Config{Schema: schema, Self: m.Peer, TickRate: 60, Send: func(to int, packet []byte) {
			if n.cut == nil || !n.cut(m.Number, to) {
				n.peers[to].w.Receive(n.now, m.Number, slices.Clone(packet))
			}
		}}))
		for _, other := range peers {
			if other != m {
				w.AddPeer(other.Peer)
			}
		}
		p := &peer{Broker: handoff.New(w), w: w}
		p.SetView(handoff.View{Number: 1, Members: members})
		n.peers = append(n.peers, p)
	}
	return n
}

// run plays a second, in which each owner marks its balls with its number.
func (n *bare) run() {
	for range 60 {
		n.now += time.Second / 60
		for number, p := range n.peers {
			p.w.Begin(n.now, 1)
			for _, event := range p.w.Events() {
				p.sounds = append(p.sounds, string(event.Data))
			}
			for e := range balls.All(p.w) {
				if p.w.Due(e) > 0 {
					_ = p.edit(e, func(b *ball) { b.Health = int16(number) }) // follows would show a failure
				}
			}
			if p.game != nil {
				p.game()
			}
			p.w.Flush(n.now)
		}
	}
}

func (n *bare) spawn(p *peer) replica.Entity {
	e := must(p.Spawn(replica.Spawn{}, free))
	if err := balls.Set(p.w, e, ball{}); err != nil {
		n.t.Fatal(err)
	}
	n.run()
	return e
}

// follows demands that a peer takes its values from an owner.
func (n *bare) follows(p *peer, e replica.Entity, owner int) {
	n.t.Helper()
	if s, _ := p.Status(e); p.owner(e) != owner || s.State != "" || int(p.ball(e).Health) != owner {
		n.t.Fatalf("it has %+v and %+v, want the owner %d", s, p.ball(e), owner)
	}
}

func TestAnOwnerIsFollowedOnlyOnceTheViewAccountsForIt(t *testing.T) {
	watching := member(2, handoff.Watching, 0)
	n := newBare(t, present(0), member(1, handoff.Away, 1), watching)
	host, taker, watcher := n.peers[0], n.peers[1], n.peers[2]
	e := n.spawn(host)

	seated := handoff.View{Number: 2, Members: []handoff.Member{present(0), member(1, handoff.Present, 1), watching}}
	host.SetView(seated)
	taker.SetView(seated)
	if err := host.Give(1, e); err != nil {
		t.Fatal(err)
	}
	n.run()
	if n.follows(host, e, 1); watcher.ball(e).Health != 0 {
		t.Fatal("values were taken from a peer that is away")
	}
	watcher.SetView(seated)
	n.run()
	n.follows(watcher, e, 1)
}

func TestAnOwnerOutbidsTheOtherHalfsAward(t *testing.T) {
	for name, generation := range map[string]int{"earlier": 4, "the same": 5, "later": 9} {
		t.Run(name, func(t *testing.T) {
			watching := member(2, handoff.Watching, 0)
			n := newBare(t, present(0), present(1), watching, present(3))
			ours, theirs, watcher := n.peers[0], n.peers[1], n.peers[2]
			e := n.spawn(n.peers[3])

			// Each half awards the orphan to its founder, and the watcher settles in the other one first.
			ours.w.RemovePeer(1)
			theirs.w.RemovePeer(0)
			for _, p := range n.peers[:3] {
				p.w.RemovePeer(3)
			}
			home := handoff.View{Number: 5, Members: []handoff.Member{present(0), watching}}
			abroad := handoff.View{Number: generation, Host: 1, Members: []handoff.Member{member(0, handoff.Away, 1), present(1), watching}}
			ours.SetView(home)
			theirs.SetView(abroad)
			watcher.SetView(abroad)
			n.run()
			n.follows(ours, e, 0)
			n.follows(watcher, e, 1)

			watcher.w.RemovePeer(1)
			watcher.SetView(home)
			n.run()
			n.follows(watcher, e, 0)
		})
	}
}

func TestNoEventComesAgainAfterARivalsOlderState(t *testing.T) {
	watching := member(2, handoff.Watching, 0)
	n := newBare(t, present(0), present(1), watching)
	owner, rival, watcher := n.peers[0], n.peers[1], n.peers[2]
	e := n.spawn(owner)
	owner.w.RemovePeer(1)
	rival.w.RemovePeer(0)
	if err := balls.Emit(owner.w, e, "Sounds", []byte("bang")); err != nil {
		t.Fatal(err)
	}
	n.run()

	abroad := handoff.View{Number: 5, Host: 1, Members: []handoff.Member{member(0, handoff.Away, 1), present(1), watching}}
	rival.SetView(abroad)
	watcher.SetView(abroad)
	n.run()
	n.follows(watcher, e, 1)

	home := handoff.View{Number: 2, Members: []handoff.Member{present(0), watching}}
	watcher.w.RemovePeer(1)
	owner.SetView(home)
	watcher.SetView(home)
	n.run()
	if n.follows(watcher, e, 0); len(watcher.sounds) != 1 {
		t.Errorf("it heard %q", watcher.sounds)
	}
}

func TestNobodyFollowsAMemberThatAwardsItselfAnEntity(t *testing.T) {
	everyone := []handoff.Member{present(0), present(1), present(2), present(3)}
	n := newBare(t, everyone...)
	owner, thief, third := n.peers[1], n.peers[2], n.peers[3]
	e := n.spawn(owner)
	thief.SetView(handoff.View{Number: 9, Host: 2, Members: []handoff.Member{present(2)}})
	n.run()
	thief.SetView(handoff.View{Number: 1, Members: everyone})
	n.follows(thief, e, 2)

	honest := func() {
		t.Helper()
		n.run()
		n.run()
		for _, p := range []*peer{n.peers[0], owner, third} {
			n.follows(p, e, 1)
		}
	}
	honest()
	if err := thief.Give(3, e); err != nil {
		t.Fatal(err)
	}
	honest()
	if err := thief.w.Despawn(e); err != nil {
		t.Fatal(err)
	}
	honest()
}

func TestTheOtherHalfsFinishTakesNoEntityFromOurs(t *testing.T) {
	n := newBare(t, present(0), present(1))
	cutOff, finisher := n.peers[0], n.peers[1]
	theirs, ours := n.spawn(finisher), n.spawn(cutOff)
	finisher.SetView(handoff.View{Number: 2, Match: 1, Host: 1, Members: []handoff.Member{present(0), present(1)}})
	finisher.Finish()
	if err := cutOff.Give(1, ours); err != nil {
		t.Fatal(err)
	}
	n.run()
	cutOff.w.RemovePeer(1)
	cutOff.SetView(handoff.View{Number: 2, Members: []handoff.Member{present(0)}})
	n.run()
	n.follows(cutOff, theirs, 0)
	n.follows(cutOff, ours, 0)
}

func TestTheOtherHalfsFinishTakesNoEntityThatWasJustPassedOn(t *testing.T) {
	n := newBare(t, present(0), present(1), present(2))
	cutOff, finisher := n.peers[0], n.peers[1]
	e := n.spawn(finisher)
	n.ok(finisher.Give(2, e))
	n.cut = func(from, to int) bool { return from == 2 && (to == 0 || finisher.owner(e) == 2) }
	finisher.game = func() {
		if finisher.owner(e) == 2 { // and it has yet to tell the others
			finisher.SetView(handoff.View{Number: 2, Match: 1, Host: 1, Members: []handoff.Member{present(0), present(1), present(2)}})
			finisher.Finish()
		}
	}
	n.run()
	cutOff.w.RemovePeer(1)
	cutOff.w.RemovePeer(2)
	cutOff.SetView(handoff.View{Number: 2, Members: []handoff.Member{present(0)}})
	n.run()
	n.follows(cutOff, e, 0)
}

func TestAFinishTakesTheEntitiesOfThoseWhoFinishedFirst(t *testing.T) {
	n := newBare(t, present(0), present(1))
	e := n.spawn(n.peers[1])
	for _, p := range []*peer{n.peers[1], n.peers[0]} {
		p.SetView(handoff.View{Number: 2, Match: 1, Members: []handoff.Member{present(0), present(1)}})
		p.Finish()
		if p.owner(e) >= 0 {
			t.Fatal("the entity has outlived its match")
		}
		n.run()
	}
}

func TestAHostThatNeverHeardOfAnOwnerStillReplacesIt(t *testing.T) {
	n := newBare(t, present(0), present(1), present(2))
	// The host was cut off for all the time that peer 2 was in the room.
	w := must(replica.NewWorld(replica.Config{Schema: schema, Self: present(0).Peer, TickRate: 60, Send: func(to int, packet []byte) {
		n.peers[to].w.Receive(n.now, 0, slices.Clone(packet))
	}}))
	w.AddPeer(present(1).Peer)
	n.peers[0] = &peer{Broker: handoff.New(w), w: w}
	without := handoff.View{Number: 2, Members: []handoff.Member{present(0), present(1)}}
	n.peers[0].SetView(without)

	e := n.spawn(n.peers[2])
	n.peers[1].w.RemovePeer(2)
	n.peers[1].SetView(without)
	n.run()
	n.follows(n.peers[0], e, 1)
}

func TestAGiverThatAsksAgainAtOnceLeavesTheOthersTheirCopies(t *testing.T) {
	n := newBare(t, present(0), present(1), present(2))
	giver, third := n.peers[0], n.peers[2]
	e := n.spawn(giver)
	n.ok(giver.Give(1, e))
	asked := false
	giver.game = func() {
		if !asked && giver.owner(e) == 1 { // its draft takes the slot that the entity has just left
			asked = true
			n.ok(giver.Request(e))
		}
	}
	third.game = func() {
		if third.owner(e) < 0 || slices.ContainsFunc(third.w.Changes(), func(c replica.Change) bool { return c.Kind == replica.Despawned }) {
			t.Fatal("the copy has gone")
		}
	}
	n.run()
	n.follows(third, e, 0)
}

func TestALateFinishSparesWhatWasGivenForTheNextMatch(t *testing.T) {
	n := newBare(t, present(0), present(1))
	next := handoff.View{Number: 2, Match: 1, Members: []handoff.Member{present(0), present(1)}}
	old := n.spawn(n.peers[1])
	n.peers[0].SetView(next)
	n.peers[0].Finish()
	e := n.spawn(n.peers[0])
	n.ok(n.peers[0].Give(1, e))
	n.run()

	n.peers[1].SetView(next)
	n.peers[1].Finish()
	n.run()
	for _, p := range n.peers {
		n.follows(p, e, 1)
		if p.owner(old) >= 0 {
			t.Error("an entity has outlived its match")
		}
	}
}

func TestAnOwnerThatIsAwayKeepsWhatALostGiverGaveIt(t *testing.T) {
	n := newBare(t, present(0), present(1), present(2))
	host, taker, giver := n.peers[0], n.peers[1], n.peers[2]
	e := must(giver.Spawn(replica.Spawn{}, handoff.Terms{Policy: handoff.Free}))
	n.ok(balls.Set(giver.w, e, ball{}))
	n.run()
	n.cut = func(from, to int) bool { return from == 1 && to == 0 }
	n.ok(giver.Give(1, e))
	n.run()

	without := handoff.View{Number: 2, Members: []handoff.Member{present(0), member(1, handoff.Away, 1)}}
	for _, p := range []*peer{host, taker} {
		p.w.RemovePeer(2)
		p.SetView(without)
	}
	n.run()
	n.cut = nil
	n.run()
	n.run()
	n.follows(taker, e, 1)
	n.follows(host, e, 1)
}

func TestLastEventsNeverDateAnotherOwnersValues(t *testing.T) {
	watching := member(2, handoff.Watching, 0)
	n := newBare(t, present(0), present(1), watching)
	host, watcher := n.peers[0], n.peers[2]
	e := n.spawn(n.peers[1])

	// The watcher turns the host's definition down, and has yet to get another when the match finishes.
	n.cut = func(from, _ int) bool { return from == 1 }
	without := handoff.View{Number: 2, Members: []handoff.Member{present(0), watching}}
	host.w.RemovePeer(1)
	host.SetView(without)
	n.run()
	watcher.w.RemovePeer(1)
	watcher.SetView(without)
	before, _ := watcher.w.Info(e)
	host.game = func() {
		if watcher.owner(e) == 0 && host.owner(e) == 0 {
			n.ok(balls.Emit(host.w, e, "Sounds", []byte("bang")))
			host.SetView(handoff.View{Number: 3, Match: 1, Members: without.Members})
			host.Finish()
			n.cut = func(from, _ int) bool { return from != 0 }
		}
	}
	n.run()
	if info, _ := watcher.w.Info(e); len(watcher.sounds) != 1 || watcher.ball(e).Health == 1 && info.Tick != before.Tick {
		t.Errorf("it heard %q, and has %+v as of %+v", watcher.sounds, watcher.ball(e), info)
	}
}
