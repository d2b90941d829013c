// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// sentBy lets time pass, and returns the bytes a second that a player sends to anyone.
func (tb *table) sentBy(p *player, d time.Duration) int {
	total := func() (sum int) {
		for _, q := range append(tb.without(), &player{}) {
			_, bytes := tb.Sent(p.Peer, q.Peer)
			sum += bytes
		}
		return sum
	}
	before := total()
	tb.Run(d)
	return int(float64(total()-before) / d.Seconds())
}

// restless gives a player four new bytes of input in each frame, and counts its stalls.
func (tb *table) restless(peer *p2ptest.Peer, err error, stalls *int) {
	tb.t.Helper()
	if err != nil {
		tb.t.Fatal(err)
	}
	p, random := &player{Peer: peer}, rand.New(rand.NewPCG(uint64(len(tb.players)), 0))
	tb.players = append(tb.players, p)
	p.Play(tb.referee.NewGame(), func(int, int) []byte { return binary.BigEndian.AppendUint32(nil, random.Uint32()) }, func(tick p2p.Tick) {
		p.tick, p.events = tick, append(p.events, tick.Events...)
		if tick.Status == p2p.Stalled {
			*stalls++
		}
	})
}

func TestAServingHostsUploadDoesNotGrowWithTheRoundTrip(t *testing.T) {
	const players = 10
	const floor = (players - 1) * 60 * (56 + 4*(players-1))
	link := p2p.Conditions{Delay: 100 * ms, Loss: 0.01}
	tb, stalls := &table{Network: p2ptest.New(1, link), t: t}, 0
	peer, err := tb.Host(p2ptest.Machine{}, options, p2p.Rules{Players: players, Topology: p2p.Served})
	tb.restless(peer, err, &stalls)
	for range players - 1 {
		peer, err := tb.Join(p2ptest.Machine{}, options, peer.Code())
		tb.restless(peer, err, &stalls)
	}
	host, guest := tb.players[0], tb.players[1]
	tb.Run(12 * time.Second)
	stalls = 0
	if sent := tb.sentBy(host, 5*time.Second); sent > floor*5/2 || stalls > 0 {
		t.Errorf("%d bytes a second against a floor of %d, with %d stalls", sent, floor, stalls)
	}

	// The first burst of loss leaves a gap, which is repaired. For the next, the guest has asked for more copies.
	for _, mayStall := range []bool{true, false} {
		stalls = 0
		tb.Shape(host.Peer, guest.Peer, cut)
		tb.Run(55 * ms)
		tb.Shape(host.Peer, guest.Peer, link)
		tb.advances(220, 4*time.Second, tb.players...)
		if stalls > 0 != mayStall {
			t.Errorf("%d stalls after a burst of loss", stalls)
		}
	}
	if len(guest.saw(p2p.Desync)) > 0 {
		t.Error("the guest has other inputs than the host")
	}
}

func TestSpectatorsCostTheHostLittle(t *testing.T) {
	const spectators = 12
	for name, rules := range map[string]p2p.Rules{"rollback": {}, "no rollback": {NoRollback: true}, "lobby": {Start: p2p.WhenReady}} {
		t.Run(name, func(t *testing.T) {
			tb := &table{Network: p2ptest.New(1, p2p.Conditions{Delay: 40 * ms, Loss: 0.02}), t: t}
			host := tb.enter(tb.Host(p2ptest.Machine{}, options, rules))
			tb.players = append(tb.players, host, tb.enter(tb.Join(p2ptest.Machine{}, options, host.Code())))
			tb.Run(3 * time.Second)
			alone := tb.sentBy(host, 3*time.Second)
			for range spectators {
				tb.players = append(tb.players, tb.enter(tb.Join(p2ptest.Machine{}, p2p.Options{Game: options.Game, Spectate: true}, host.Code())))
			}
			tb.Run(4 * time.Second)
			if more := tb.sentBy(host, 5*time.Second) - alone; more > 2200+spectators*100 || host.Stats().Spectators != spectators {
				t.Errorf("%d spectators cost %d bytes a second", host.Stats().Spectators, more)
			}
		})
	}
}

func TestACrowdOutlivesTheNodeAndADirectPath(t *testing.T) {
	tb := settledTable(t, 1, lossy, p2p.Rules{Players: 2}, nil)
	host := tb.players[0]
	for range 4 {
		tb.spectate(0)
	}
	tb.Run(8 * time.Second)
	tb.shape(host, tb.players[2], cut)
	tb.advances(280, 5*time.Second, tb.players...)
	tb.shape(host, tb.players[2], lossy)
	tb.Run(15 * time.Second)
	tb.KillNode()
	tb.advances(280, 5*time.Second, tb.players...)
	if n := len(host.saw(p2p.SpectatorLeft)); n > 0 {
		t.Errorf("%d spectators were lost", n)
	}
}
