package handoff_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

func TestEachOrphanMeetsItsFate(t *testing.T) {
	tb := newTable(t, p2p.Conditions{Delay: 25 * ms}, 4)
	host, doomed, living := tb.peers[0], tb.peers[3], tb.peers[:3]
	for _, p := range living {
		tb.ok(p.SetElection(handoff.Election{Score: func(_ replica.Entity, peer int) float64 { return float64(peer) }}))
	}
	fates := map[handoff.Orphan]replica.Entity{}
	for _, fate := range []handoff.Orphan{handoff.Despawn, handoff.Freeze, handoff.Adopt, handoff.Inherit} {
		fates[fate] = tb.spawn(doomed, handoff.Terms{Policy: handoff.Free, Orphan: fate}, ball{Speed: 1})
	}
	doomed.Kill()
	tb.Run(time.Second)
	tb.agree(fates[handoff.Adopt], 2, living...)
	tb.agree(fates[handoff.Inherit], 0, living...)
	tb.told(tb.peers[1], fates[handoff.Adopt], "transferred -1>2")
	tb.agree(fates[handoff.Despawn], 3, living...) // it may yet come back

	tb.Run(5 * time.Second)
	frozen := fates[handoff.Freeze]
	tb.agree(fates[handoff.Despawn], -1, living...)
	tb.agree(frozen, 0, living...)
	x := host.ball(frozen).X
	tb.Run(time.Second)
	if s, _ := tb.peers[1].Status(frozen); !s.Frozen || host.ball(frozen).X != x {
		t.Errorf("it is %+v, and has moved from %v to %v", s, x, host.ball(frozen).X)
	}
	tb.ok(tb.peers[1].Request(frozen))
	if tb.Run(time.Second); host.ball(frozen).X < x+30 {
		t.Errorf("once taken it has moved only from %v to %v", x, host.ball(frozen).X)
	}
}

func TestWithoutScoresOrphansAreSpreadByLoad(t *testing.T) {
	tb := newTable(t, p2p.Conditions{Delay: 10 * ms}, 4)
	for range 300 {
		must(tb.peers[3].Spawn(replica.Spawn{}, free))
	}
	tb.Run(time.Second)
	tb.peers[3].Kill()
	tb.Run(2 * time.Second)
	var load [4]int
	for e := range tb.peers[1].w.Entities() {
		load[tb.peers[1].owner(e)]++
	}
	if slices.Min(load[:3]) < 80 || load[0] <= load[1] || load[3] > 0 {
		t.Errorf("the peers own %v", load)
	}
}

func TestAnOrphanGoesOnFromTheNewestStateThatAnyoneHolds(t *testing.T) {
	tb := newTable(t, p2p.Conditions{Delay: 25 * ms}, 5)
	old, survivor, controller := tb.peers[0], tb.peers[3], tb.peers[4]
	e := tb.spawn(old, handoff.Terms{Orphan: handoff.Inherit}, ball{Health: 1, Ammo: 5})
	tb.ok(old.w.SetController(e, 4))
	tb.Run(time.Second)
	// The next host has never seen it, and its last change reaches only one peer.
	secret := must(old.Spawn(replica.Spawn{Settings: replica.Settings{Allow: []int{3}}}, handoff.Terms{Orphan: handoff.Inherit}))
	tb.Run(time.Second)
	for _, p := range []*peer{tb.peers[1], tb.peers[2], controller} {
		tb.Shape(old.Peer, p.Peer, p2p.Conditions{Loss: 1})
	}
	tb.ok(old.edit(e, func(b *ball) { b.Health = 2 }))
	tb.Run(20 * ms)
	old.Kill()
	tb.Run(2 * time.Second)
	successor := tb.peers[survivor.Stats().Host]
	if tb.agree(e, successor.Room.Peer(), tb.peers[1:]...); successor.ball(e) != (ball{Health: 2, Ammo: 5}) || successor == survivor {
		t.Errorf("peer %d has it as %+v", successor.Room.Peer(), successor.ball(e))
	}
	tb.agree(secret, successor.Room.Peer(), successor, survivor)
	tb.agree(secret, -1, controller)

	tb.ok(successor.HandOver(3))
	tb.Run(2 * time.Second)
	tb.agree(e, 3, tb.peers[1:]...)
}

func TestAnOwnerThatComesBackHasNoSay(t *testing.T) {
	tb := newTable(t, clean, 3)
	host, away := tb.peers[0], tb.peers[2]
	e := tb.spawn(away, free, ball{})
	tb.Partition(away.Peer)
	tb.ok(away.edit(e, func(b *ball) { b.Health = 13 }))
	tb.Run(2 * time.Second)
	host.game = func() {
		if host.ball(e).Health != 0 {
			t.Fatal("the old owner's value was taken")
		}
	}
	tb.Heal()
	tb.Run(3 * time.Second)
	if tb.agree(e, 0); away.ball(e).Health != 0 {
		t.Errorf("the old owner keeps %+v", away.ball(e))
	}
}

func TestADeathInEachPhaseLeavesOneOwner(t *testing.T) {
	for victim := range 3 { // the host, the giver, the taker
		for after := time.Duration(0); after < 200*ms; after += 40 * ms {
			t.Run("", func(t *testing.T) {
				tb := newTable(t, clean, 4)
				e := tb.spawn(tb.peers[1], free, ball{Speed: 1, Health: 7})
				tb.ok(tb.peers[2].Request(e))
				tb.Run(after)
				tb.peers[victim].Kill()
				tb.Run(3 * time.Second)
				living := slices.Delete(slices.Clone(tb.peers), victim, victim+1)
				owner := living[0].owner(e)
				if tb.agree(e, owner, living...); owner == victim || owner < 0 || tb.peers[owner].ball(e).Health != 7 {
					t.Errorf("peer %d died %v after the request, and the owner is %d", victim, after, owner)
				}
			})
		}
	}
}

func TestNothingIsFrozenThatAnAbsentPeerHolds(t *testing.T) {
	tb := newTable(t, p2p.Conditions{Delay: 10 * ms}, 4)
	host, giver, taker := tb.peers[0], tb.peers[1], tb.peers[2]
	e := tb.spawn(giver, handoff.Terms{Policy: handoff.Free, Orphan: handoff.Freeze}, ball{Speed: 1})
	// The host hears nothing of the handoff, and the taker is absent for a moment after the split.
	tb.Partition(host.Peer)
	tb.ok(giver.w.Configure(e, replica.Settings{Deny: []int{0}}))
	tb.Run(60 * ms)
	tb.ok(taker.Request(e))
	tb.Run(100 * ms)
	giver.Kill()
	tb.peers[3].Kill()
	tb.Run(100 * ms)
	tb.Heal()
	tb.Run(10 * time.Second)
	tb.agree(e, 2, taker)
	tb.agree(e, -1, host)
}

// A delayed world cannot ask the host anything. If its game stalls, it reads a verdict only under a later view.
func TestADelayedSpectatorLosesAnOrphanThatHasEnded(t *testing.T) {
	tb := newTable(t, clean, 3)
	spectator := tb.join(p2p.Options{Spectate: true, SpectateDelay: 3 * time.Second})
	e := tb.spawn(tb.peers[2], handoff.Terms{Orphan: handoff.Despawn}, ball{})
	tb.Run(5 * time.Second)
	tb.ok(tb.peers[2].Close())
	tb.Run(time.Second)
	tb.ok(tb.peers[0].HandOver(1))
	tb.Run(time.Second)
	if spectator.owner(e) != 2 {
		t.Fatal("the spectator is not behind")
	}
	spectator.Freeze(3 * time.Second)
	tb.Run(8 * time.Second)
	if status, ok := spectator.Status(e); ok {
		t.Errorf("the spectator still has %+v", status)
	}
}
