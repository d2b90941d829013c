package handoff_test

import (
	"errors"
	"testing"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/sync/replica"
)

func TestARoomsWorldIgnoresTheCallsOfATransport(t *testing.T) {
	for name, call := range map[string]func(*peer){
		"AddPeer":    func(p *peer) { p.w.AddPeer(replica.Peer{Number: 7, Space: 99}) },
		"RemovePeer": func(p *peer) { p.w.RemovePeer(1) },
		"SetHost":    func(p *peer) { p.w.SetHost(1) },
		"Receive":    func(p *peer) { p.w.Receive(time.Hour, 1, []byte{0xff}) },
		"Skip":       func(p *peer) { p.w.Skip(1000) },
		"Begin":      func(p *peer) { p.w.Begin(time.Hour, 1000) },
		"Flush":      func(p *peer) { p.w.Flush(time.Hour) },
		"Leave":      func(p *peer) { p.w.Leave() },
		"SetView":    func(p *peer) { p.SetView(handoff.View{Number: 99}) },
		"Finish":     func(p *peer) { p.Finish() },
		"New":        func(p *peer) { handoff.New(p.w) },
	} {
		t.Run(name, func(t *testing.T) {
			tb := newTable(t, clean, 2)
			host, guest := tb.peers[0], tb.peers[1]
			e := tb.spawn(host, free, ball{Speed: 1})
			host.game = func() {
				tick, stats := host.w.Tick(), host.w.Stats()
				call(host)
				if host.w.Tick() != tick || host.w.Stats() != stats {
					t.Error("it has moved the world")
				}
				host.game = nil
			}
			tb.Run(time.Second)
			tb.ok(balls.SetSingleton(host.w, ball{}))
			tb.ok(guest.Request(e))
			tb.Run(time.Second)
			tb.agree(e, 1)
		})
	}
}

func TestARoomsWorldRefusesInputs(t *testing.T) {
	if err := newTable(t, clean, 1).peers[0].w.SetInputs([]byte{1}); !errors.Is(err, replica.ErrInvalid) {
		t.Errorf("got %v", err)
	}
}

func TestAWorldHasOneBroker(t *testing.T) {
	inRoom := newTable(t, clean, 1).peers[0]
	own := must(replica.NewWorld(replica.Config{Self: replica.Peer{Space: 1}, TickRate: 60}))
	first := handoff.New(own)
	if handoff.New(inRoom.w) != inRoom.Broker || handoff.New(own) != first {
		t.Error("it has been given another")
	}
}

func TestDetachingInsideStepsLeavesTheGameNothing(t *testing.T) {
	world := must(replica.NewDriver(replica.Config{Schema: schema, Self: present(0).Peer, TickRate: 60}))
	driver := handoff.NewDriver(world)
	driver.SetView(handoff.View{Number: 1, Members: []handoff.Member{present(0)}})
	w, owners := world.World(), handoff.New(world.World())
	e := must(owners.Spawn(replica.Spawn{}, free))
	world.Begin(time.Second, 5)
	steps := 0
	for range w.Steps() {
		steps++
		if steps == 1 {
			driver.Detach()
		}
	}
	if _, known := owners.Status(e); known || steps != 1 || handoff.New(w) != owners {
		t.Errorf("after %d steps, that the game has the entity is %v", steps, known)
	}
}
