package replica_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/sync/replica"
)

// eachFanOut runs a test with a host, two other players and four more peers, who are served one by one and then as a crowd.
func eachFanOut(t *testing.T, c emulate.Conditions, test func(t *testing.T, n *net)) {
	for name, crowdFrom := range map[string]int{"served": 0, "broadcast": 3} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newServedNet(t, c, crowdFrom, 7))
		})
	}
}

func newServedNet(t *testing.T, c emulate.Conditions, crowdFrom, peers int) *net {
	n := newNet(t, 1, c, 0, replica.Options{})
	n.served, n.crowdFrom = true, crowdFrom
	for range peers {
		n.add()
	}
	n.run(180, nil)
	return n
}

// upload is what a peer has sent, with a multicast counted once.
func (n *net) upload(p *peer) (bytes int) {
	for _, q := range n.peers {
		bytes += n.Sent(p.machine, q.machine).Bytes
	}
	if p == n.peers[0] {
		bytes -= n.copies
	}
	return bytes
}

// shoot has a peer emit so many numbered events in each tick, from the number next on.
func (n *net) shoot(p *peer, e replica.Entity, each int, next *int) func(int) {
	return func(int) {
		for range each {
			n.ok(guns.Emit(p.World, e, "Shots", fmt.Append(nil, *next)))
			*next++
		}
	}
}

func (n *net) wantShots(peers []*peer, count int) {
	n.t.Helper()
	for i, p := range peers {
		for shot, event := range p.events {
			if string(event.Data) != fmt.Sprint(shot) || event.Missed > 0 {
				n.t.Fatalf("receiver %d has %+v in place of shot %d", i, event, shot)
			}
		}
		if len(p.events) != count {
			n.t.Errorf("receiver %d has %d shots of %d", i, len(p.events), count)
		}
	}
}

func (n *net) spawnGun(p *peer) replica.Entity {
	e := n.spawn(p, replica.Spawn{}, sheet{})
	n.ok(guns.Set(p.World, e, gun{}))
	n.run(120, nil)
	return e
}

func TestAnOwnerSendsOnlyToAServingHost(t *testing.T) {
	eachFanOut(t, clean, func(t *testing.T, n *net) {
		owner := n.peers[1]
		e := n.spawn(owner, replica.Spawn{}, sheet{})
		n.run(60, func(tick int) { n.ok(sheets.Set(owner.World, e, sheet{A: int32(tick)})) })
		for i, p := range n.peers[2:] {
			if info, _ := p.Info(e); info.Owner != 1 || p.sheet(e).A < 50 || n.Sent(owner.machine, p.machine).Packets > 0 {
				t.Errorf("peer %d has %+v and %+v, and was sent %+v", i+2, info, p.sheet(e), n.Sent(owner.machine, p.machine))
			}
		}
	})
}

func TestAnOwnerSendsForItselfOnceItsHostIsFull(t *testing.T) {
	eachFanOut(t, foul, func(t *testing.T, n *net) {
		n.peers[0].ServeAtMost(3)
		owner, shots := n.peers[1], 0
		var all []replica.Entity
		for range 3 {
			all = append(all, n.spawn(owner, replica.Spawn{}, sheet{A: 1}))
		}
		n.run(120, nil)
		extra := n.spawn(owner, replica.Spawn{}, sheet{A: 1})
		n.ok(guns.Set(owner.World, extra, gun{}))
		n.run(180, nil)
		n.run(60, n.shoot(owner, extra, 1, &shots))
		for _, e := range append(all, extra) {
			n.ok(sheets.Set(owner.World, e, sheet{A: 2}))
		}
		n.run(300, nil)
		n.wantShots(n.peers[2:], shots)
		for i, p := range n.peers {
			for _, e := range append(all, extra) {
				if p.sheet(e).A != 2 {
					t.Errorf("peer %d has %+v for %v", i, p.sheet(e), e)
				}
			}
		}
	})
}

func TestFanOutKeepsWhatIsHiddenAndPrivate(t *testing.T) {
	eachFanOut(t, clean, func(t *testing.T, n *net) {
		owner := n.peers[1]
		secret := n.spawn(owner, replica.Spawn{Settings: replica.Settings{Deny: []int{0}}}, sheet{})
		fogged, driven := n.spawn(owner, replica.Spawn{}, sheet{}), n.spawn(owner, replica.Spawn{}, sheet{Ammo: 7})
		n.ok(owner.SetController(driven, 4))
		fog := false
		owner.SetVisibility(func(e replica.Entity, peer int) bool { return e != fogged || peer != 5 || !fog })
		n.run(60, nil)
		fog = true
		n.ok(sheets.Set(owner.World, fogged, sheet{A: 1}))
		n.ok(sheets.Set(n.peers[4].World, driven, sheet{Aim: 9}))
		n.run(30, func(int) {
			if n.peers[5].sheet(fogged).A == 1 {
				t.Fatal("a value from within the fog")
			}
		})
		for i, p := range n.peers {
			ammo, despawns := p.sheet(driven).Ammo, slices.ContainsFunc(p.changes, func(c replica.Change) bool { return c.Kind == replica.Despawned })
			if p.knows(secret) != (i != 0) || (p.sheet(fogged).A == 1) != (i != 5) || despawns != (i == 5) || (ammo == 7) != (i == 1 || i == 4) {
				t.Errorf("peer %d has been told of %v, and has %d shots left", i, p.changes, ammo)
			}
		}
		if aim := owner.sheet(driven).Aim; aim != 9 {
			t.Errorf("the owner has the aim %d", aim)
		}
	})
}

func TestFanOutLosesNoEventOnAFoulLink(t *testing.T) {
	eachFanOut(t, foul, func(_ *testing.T, n *net) {
		e, shots := n.spawnGun(n.peers[1]), 0
		n.run(300, n.shoot(n.peers[1], e, 2, &shots))
		n.ok(n.peers[1].Despawn(e))
		n.run(600, nil)
		n.wantShots(n.peers[2:], shots)
	})
}

func TestAServingHostTakesNothingToItsGrave(t *testing.T) {
	eachFanOut(t, clean, func(t *testing.T, n *net) {
		host, owner := n.peers[0], n.peers[1]
		lasting := n.spawn(owner, replica.Spawn{}, sheet{})
		e, shots := n.spawnGun(owner), 0
		n.run(30, n.shoot(owner, e, 2, &shots))
		for _, p := range n.peers[2:] { // the host acknowledges what nobody gets from it
			n.Shape(host.machine, p.machine, cut)
		}
		n.run(30, n.shoot(owner, e, 2, &shots))
		n.ok(owner.Despawn(e))
		n.ok(sheets.Set(owner.World, lasting, sheet{A: 5}))
		n.run(20, nil)
		host.frozen = true
		for _, p := range n.peers[1:] {
			p.SetHost(2)
			p.RemovePeer(0)
		}
		n.run(400, nil)
		n.wantShots(n.peers[2:], shots)
		for i, p := range n.peers[2:] {
			if p.knows(e) || p.sheet(lasting).A != 5 || len(p.changes) != 3 {
				t.Errorf("peer %d has %+v after %v", i+2, p.sheet(lasting), p.changes)
			}
		}
	})
}

func TestACrowdCostsItsHostAsMuchAsOnePeer(t *testing.T) {
	cost := func(peers int) int {
		n := newServedNet(t, emulate.Conditions{Delay: 50 * ms, Loss: 0.01}, 2, peers)
		host, guest := n.peers[0], n.peers[1]
		ours, theirs := n.spawn(host, replica.Spawn{}, sheet{}), n.spawn(guest, replica.Spawn{}, sheet{})
		before := n.upload(host)
		n.run(600, func(tick int) {
			n.ok(sheets.Set(host.World, ours, sheet{A: int32(tick)}))
			n.ok(sheets.Set(guest.World, theirs, sheet{A: int32(tick)}))
			n.ok(bodies.SetSingleton(host.World, body{At: replica.Vec2{X: float64(tick)}}))
			if tick%10 == 0 {
				n.ok(guest.Despawn(theirs))
				theirs = n.spawn(guest, replica.Spawn{}, sheet{A: int32(tick)})
			}
		})
		last := n.peers[peers-1]
		if score, _ := bodies.Singleton(last.World); last.sheet(ours).A < 580 || score.At.X < 580 || len(last.changes) < 110 {
			t.Errorf("the last of %d has %+v and %+v after %d changes", peers, last.sheet(ours), score, len(last.changes))
		}
		return n.upload(host) - before
	}
	if one, crowd := cost(3), cost(42); crowd > one*3/2 {
		t.Errorf("the host sends %d bytes with one spectator, and %d with forty", one, crowd)
	}
}

func TestALateSubscriberDisturbsNobody(t *testing.T) {
	n := newServedNet(t, clean, 1, 4)
	host := n.peers[0]
	var all []replica.Entity
	for range 2000 {
		all = append(all, n.spawn(host, replica.Spawn{}, sheet{Name: "one of many"}))
	}
	secret := n.spawn(host, replica.Spawn{Settings: replica.Settings{Allow: []int{1, 2, 3}}}, sheet{})
	n.run(120, nil)
	late, alone := n.add(), 0
	n.run(600, func(tick int) {
		for _, e := range []replica.Entity{all[0], all[1999], secret} {
			n.ok(sheets.Set(host.World, e, sheet{A: int32(tick)}))
		}
		if got := n.peers[1].sheet(all[1999]).A; got < int32(tick)-8 || late.knows(secret) {
			t.Fatalf("at tick %d an old subscriber is at %d", tick, got)
		}
		if tick == 540 {
			alone = n.upload(host)
		}
	})
	if alone = n.upload(host) - alone; len(late.changes) != len(all) || late.sheet(all[1999]).A < 590 || alone > 60*4*60 {
		t.Errorf("the late one has had %d changes, and is at %d; the host sends %d bytes a second", len(late.changes), late.sheet(all[1999]).A, alone)
	}
}

func TestASubscriberThatFallsBehindLosesNothingAndHoldsNobodyUp(t *testing.T) {
	n := newServedNet(t, clean, 2, 6)
	host, slow := n.peers[0], n.peers[5]
	e, shots := n.spawnGun(host), 0
	shoot := n.shoot(host, e, 2, &shots)
	n.Shape(host.machine, slow.machine, cut)
	n.run(int(4*time.Second/period), shoot)
	if got := len(n.peers[4].events); got < shots-20 {
		t.Errorf("another has %d shots of %d", got, shots)
	}
	n.Shape(host.machine, slow.machine, clean)
	n.run(900, shoot)
	before := n.upload(host)
	n.run(60, shoot)
	cost := n.upload(host) - before
	n.run(60, nil)
	n.wantShots(n.peers[1:], shots)
	if len(slow.changes) != 1 || cost > 3*n.Sent(host.machine, n.peers[1].machine).Bytes/20 {
		t.Errorf("it has been told of %v, and the host sends %d bytes a second", slow.changes, cost)
	}
}

func TestACopyFindsItsWayAmongThreeStreams(t *testing.T) {
	n := newServedNet(t, clean, 2, 5)
	owner, far := n.peers[1], n.peers[4]
	n.Shape(n.peers[0].machine, far.machine, emulate.Conditions{Delay: 400 * ms})
	e := n.spawn(owner, replica.Spawn{Settings: replica.Settings{Deny: []int{2}}}, sheet{})
	n.run(60, nil) // it comes on the host's link
	n.ok(owner.Configure(e, replica.Settings{}))
	n.run(6, nil) // then in the broadcast, which the owner's own link overtakes
	n.ok(owner.SetController(e, 4))
	n.run(120, func(tick int) { n.ok(sheets.Set(owner.World, e, sheet{A: int32(tick)})) })
	if far.sheet(e).A < 110 || len(far.changes) != 1 {
		t.Errorf("it has %+v after %v", far.sheet(e), far.changes)
	}
}

func TestLastEventsOutliveASubscribersArrival(t *testing.T) {
	for owner := range 2 {
		for wait := range 6 {
			n := newServedNet(t, clean, 2, 5)
			e, shots := n.spawnGun(n.peers[owner]), 0
			n.ok(n.peers[owner].Configure(e, replica.Settings{Deny: []int{5}}))
			n.run(30, nil)
			n.add()
			n.run(wait, nil)
			n.shoot(n.peers[owner], e, 1, &shots)(0)
			n.ok(n.peers[owner].Despawn(e))
			n.run(30, nil)
			n.wantShots(n.peers[2:5], shots)
			if n.peers[2].knows(e) {
				t.Errorf("peer %d's gun is still there", owner)
			}
		}
	}
}

func TestAFormerHostIsToldOfADespawnOnce(t *testing.T) {
	n := newServedNet(t, clean, 0, 4)
	former, owner := n.peers[0], n.peers[3]
	e, shots := n.spawnGun(owner), 0
	for _, p := range n.peers {
		p.SetHost(1)
	}
	n.Shape(n.peers[1].machine, former.machine, emulate.Conditions{Delay: 200 * ms})
	n.Shape(n.peers[1].machine, owner.machine, cut) // so the owner keeps its final
	n.run(1, nil)
	n.shoot(owner, e, 1, &shots)(0)
	n.ok(owner.Despawn(e))
	n.run(1, nil)
	for _, p := range n.peers {
		p.SetHost(0)
	}
	n.run(200, nil)
	if n.wantShots(n.peers[:3], shots); len(former.changes) != 2 {
		t.Errorf("it has been told of %v", former.changes)
	}
}

func TestANewControllerGetsTheEventsOfItsOnlyTick(t *testing.T) {
	n := newServedNet(t, clean, 0, 3)
	owner, controller := n.peers[1], n.peers[2]
	e, shots := n.spawnGun(owner), 0
	n.Shape(owner.machine, controller.machine, emulate.Conditions{Delay: 300 * ms})
	n.ok(owner.SetController(e, 2))
	n.shoot(owner, e, 1, &shots)(0)
	n.ok(owner.Despawn(e))
	n.run(120, nil)
	n.wantShots(n.peers[2:], shots)
}

func TestAnEntityThatIsHiddenAsItLeavesTheBroadcastGoesAtOnce(t *testing.T) {
	for name, c := range map[string]struct {
		owner   int
		deny    []int
		despawn bool
	}{
		"the host's, despawned":         {0, []int{4}, true},
		"a guest's, despawned":          {1, []int{4}, true},
		"a guest's, also from the host": {1, []int{0, 4}, false},
	} {
		t.Run(name, func(t *testing.T) {
			n := newServedNet(t, clean, 2, 5)
			owner, shots := n.peers[c.owner], 0
			e := n.spawnGun(owner)
			n.ok(owner.Configure(e, replica.Settings{Deny: c.deny}))
			n.shoot(owner, e, 1, &shots)(0)
			if c.despawn {
				n.ok(owner.Despawn(e))
			}
			n.run(30, nil)
			n.wantShots(n.peers[2:4], shots)
			n.wantShots(n.peers[4:], 0)
			for i, p := range n.peers[2:] {
				gone := c.despawn || p == n.peers[4]
				if p.knows(e) == gone || len(p.changes) > 2 {
					t.Errorf("peer %d has been told of %v", i+2, p.changes)
				}
			}
		})
	}
}

func TestALaggingStreamDoesNotBringAHiddenEntityBack(t *testing.T) {
	eachFanOut(t, clean, func(t *testing.T, n *net) {
		host, owner, far := n.peers[0], n.peers[1], n.peers[4]
		n.Shape(host.machine, far.machine, emulate.Conditions{Delay: 700 * ms})
		e := n.spawn(owner, replica.Spawn{}, sheet{A: 1})
		n.run(6, nil)
		n.ok(owner.SetController(e, 4)) // so the owner's own link overtakes the host's
		n.ok(sheets.Set(owner.World, e, sheet{A: 2}))
		n.run(6, nil)
		n.ok(owner.Configure(e, replica.Settings{Deny: []int{4}}))
		n.run(180, nil)
		if far.knows(e) || len(far.changes) != 2 {
			t.Errorf("it has %+v after %v", far.sheet(e), far.changes)
		}
	})
}

// A host has an entity at rest with the tick of its last change, which is older than what its owner has sent since.
func TestAnEntityAtRestComesBackIntoRangeByWayOfTheHost(t *testing.T) {
	n := newServedNet(t, clean, 0, 4)
	owner, viewer := n.peers[1], n.peers[2]
	e := n.spawn(owner, replica.Spawn{}, sheet{A: 1})
	n.ok(spots.Set(owner.World, e, spot{}))
	n.run(60, nil)
	owner.SetDelivery(2, replica.Direct)
	n.run(60, nil)
	n.ok(viewer.SetInterest(replica.Interest{Center: replica.Vec3{X: 500}, Range: 100}))
	n.run(120, nil)
	owner.SetDelivery(2, replica.Served)
	n.run(60, nil)
	if viewer.knows(e) {
		t.Fatal("it is out of range, and known")
	}
	n.ok(viewer.SetInterest(replica.Interest{Range: 100}))
	n.run(60, nil)
	if viewer.sheet(e).A != 1 {
		t.Errorf("it has %+v after %v", viewer.sheet(e), viewer.changes)
	}
}

func TestAHostThatLagsTheOwnerDoesNotBringOlderValuesBack(t *testing.T) {
	eachFanOut(t, clean, func(t *testing.T, n *net) {
		host, owner, viewer := n.peers[0], n.peers[1], n.peers[4]
		e := n.spawn(owner, replica.Spawn{}, sheet{A: 1})
		n.ok(spots.Set(owner.World, e, spot{}))
		n.ok(viewer.SetInterest(replica.Interest{Center: replica.Vec3{X: 500}, Range: 100}))
		n.run(120, nil)

		n.Shape(owner.machine, host.machine, cut)
		n.ok(owner.SetController(e, 4)) // so it comes from the owner, whatever the range
		n.ok(sheets.Set(owner.World, e, sheet{A: 2}))
		n.run(20, nil)
		had := viewer.sheet(e)
		n.ok(owner.Configure(e, replica.Settings{Deny: []int{4}}))
		n.ok(owner.SetController(e, -1))
		n.run(20, nil)
		if had.A != 2 || viewer.knows(e) {
			t.Fatalf("it had %+v, and has %+v", had, viewer.sheet(e))
		}

		n.ok(owner.Configure(e, replica.Settings{}))
		n.ok(viewer.SetInterest(replica.Interest{Range: 100}))
		n.run(150, func(tick int) {
			if viewer.sheet(e).A == 1 {
				t.Fatalf("the older values are back after %d ticks", tick)
			}
		})
		n.Shape(owner.machine, host.machine, clean)
		n.run(180, nil)
		if viewer.sheet(e).A != 2 {
			t.Errorf("it has %+v after %v", viewer.sheet(e), viewer.changes)
		}
	})
}
