package p2p_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/p2p"
)

func relayedPair(t *testing.T, limits rendezvous.Limits) (host, guest *p2p.Room, node *rendezvous.Node) {
	o, node := atNode(t, rendezvous.NodeConfig{Limits: limits})
	o.RelayOnly = true
	host = hosted(t, o, p2p.Rules{Timeout: time.Minute})
	return host, mustEnter(t)(p2p.Join(patient(t), o, host.Code())), node
}

// floodUntil sends about a megabyte a second.
func floodUntil(t *testing.T, from *p2p.Room, to int, done func() bool) {
	t.Helper()
	for ctx := patient(t); !done(); time.Sleep(ms) {
		wantError(t, ctx.Err(), nil)
		wantError(t, from.SendDatagram(to, make([]byte, 1000)), nil)
	}
}

func TestTheRelayHoldsAPeerToItsRate(t *testing.T) {
	const rate = 30_000
	host, guest, node := relayedPair(t, rendezvous.Limits{RelayRate: rate})
	start, before := time.Now(), node.Stats().Relay
	floodUntil(t, guest, 0, func() bool { return node.Stats().Relay.Throttled > 300 })
	// Each of the two may spend its burst, and the host sends little more.
	if passed := node.Stats().Relay.ForwardedBytes - before.ForwardedBytes; float64(passed) > rate*(2+1.2*time.Since(start).Seconds()) {
		t.Errorf("%d bytes passed in %v", passed, time.Since(start))
	}
	playUntil(t, func(ticks []p2p.Tick) bool { return ticks[1].Confirmed > 30 }, host, guest)
}

func TestARelayedMatchDoesNotRunOnARation(t *testing.T) {
	host, guest, node := relayedPair(t, rendezvous.Limits{})
	var judge referee.Referee
	games := []*referee.Game{judge.NewGame(), judge.NewGame()}
	confirmed := 0
	play := func(frames int, limit time.Duration) bool {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		for goal := confirmed + frames; confirmed < goal && host.Wait(ctx) == nil; {
			for i, room := range []*p2p.Room{host, guest} {
				tick, err := room.Advance(games[i], inputs.Input(i, 100+confirmed))
				wantError(t, err, nil)
				confirmed = tick.Confirmed
			}
		}
		return ctx.Err() == nil
	}
	floodUntil(t, guest, 0, func() bool { return node.Stats().Relay.ForwardedBytes > 300<<10 })
	if !play(60, time.Minute) {
		t.Fatal("the match does not run on a free relay")
	}
	node.Ration(true)
	from := confirmed
	if play(240, 5*time.Second) || node.Stats().Relay.Throttled == 0 {
		t.Errorf("the match ran on; %+v", node.Stats().Relay)
	}
	t.Logf("%d frames of 300", confirmed-from)
	node.Ration(false)
	if !play(120, time.Minute) {
		t.Error("the match does not run again")
	}
}

func TestALargeDirectMatchStartsOnARation(t *testing.T) {
	o, node := atNode(t, rendezvous.NodeConfig{})
	node.Ration(true)
	rooms := []*p2p.Room{hosted(t, o, p2p.Rules{Players: 16, Topology: p2p.Mesh, Timeout: time.Minute})}
	for len(rooms) < 16 {
		rooms = append(rooms, mustEnter(t)(p2p.Join(patient(t), o, rooms[0].Code())))
	}
	indirect := func(room *p2p.Room) bool {
		return slices.ContainsFunc(room.Stats().Peers, func(p p2p.PeerStats) bool { return p.Path != p2p.Direct })
	}
	playUntil(t, func(ticks []p2p.Tick) bool {
		return ticks[15].Confirmed > 30 && !slices.ContainsFunc(rooms, indirect)
	}, rooms...)
	if s := node.Stats().Relay; s.Throttled != 0 {
		t.Errorf("the ration was too small: %+v", s)
	}
}
