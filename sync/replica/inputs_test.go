package replica_test

import (
	"testing"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/sync/replica"
)

func TestASilentControllersInputEnds(t *testing.T) {
	g := newWalk(t, clean, 2, replica.Options{})
	g.pads[1] = 1
	g.play(20, nil)
	g.Shape(g.peers[1].machine, g.peers[0].machine, cut)
	if g.play(90, nil); g.peers[0].x(g.walkers[1]) > 20+15 {
		t.Errorf("it has run on to %v", g.peers[0].x(g.walkers[1]))
	}
}

func TestALeadShrinksWithoutLosingAnInput(t *testing.T) {
	g := newWalk(t, clean, 2, replica.Options{})
	host, client, near := g.peers[0], g.peers[1], emulate.Conditions{Delay: 5 * ms}
	g.Shape(client.machine, host.machine, near)
	g.Shape(host.machine, client.machine, near)
	for tick := range 200 {
		g.pads[1] = int8(1 + tick%2)
		g.play(1, nil)
	}
	g.pads[1] = 0
	if g.play(30, nil); host.x(g.walkers[1]) < 300 { // one may count twice
		t.Errorf("the host has %v of 300", host.x(g.walkers[1]))
	}
}

func TestADespawnThatTheOwnerNeverMakesIsTakenBack(t *testing.T) {
	g := newWalk(t, clean, 2, replica.Options{})
	client, e := g.peers[1], g.walkers[1]
	g.rule = func(p *peer, step *replica.Step, e replica.Entity, _ *body) {
		if p == client {
			g.ok(step.Despawn(e))
		}
	}
	if g.play(1, nil); client.knows(e) {
		t.Error("it is still there")
	}
	g.rule = nil
	if g.play(90, nil); !client.knows(e) {
		t.Error("it has not returned")
	}
}

func TestARewindTakesBackTheShotsOfAStandIn(t *testing.T) {
	g := newWalk(t, clean, 2, replica.Options{Rewind: 300 * ms})
	host, client := g.peers[0], g.peers[1]
	g.shoot(1000, func(*peer) bool { return true })
	g.play(1, nil) // sends the press
	g.Shape(client.machine, host.machine, cut)
	g.play(12, nil)
	guessed := len(host.shots())
	g.Shape(client.machine, host.machine, clean)
	if g.play(40, nil); guessed < 2 || len(host.shots()) != 1 || len(client.shots()) != 1 {
		t.Errorf("of %d shots, the host has %v left, and the client %v", guessed, host.shots(), client.shots())
	}
}
