package p2p_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

func (tb *table) shape(a, b *player, c p2p.Conditions) {
	tb.Shape(a.Peer, b.Peer, c)
	tb.Shape(b.Peer, a.Peer, c)
}

// worsen changes every link of one player.
func (tb *table) worsen(p *player, c p2p.Conditions) {
	for _, q := range append(tb.without(p.Seats()...), &player{}) {
		tb.shape(p, q, c)
	}
}

// upload plays for 20 s, and returns the bytes a second that a player sends to anyone.
func (tb *table) upload(p *player) (rate int) {
	count := func(sign int) {
		for _, q := range append(tb.without(), &player{}) {
			_, bytes := tb.Sent(p.Peer, q.Peer)
			rate += sign * bytes
		}
	}
	count(-1)
	tb.advances(1195, 20*time.Second, tb.players...)
	count(+1)
	return rate / 20
}

func TestSixteenPlayersAtFullSpeedForTheUploadOfTwo(t *testing.T) {
	link := p2p.Conditions{Delay: 50 * ms, Loss: 0.05}
	duel, crowd := settledTable(t, 1, link, p2p.Rules{Players: 2}, nil), settledTable(t, 1, link, p2p.Rules{Players: 16}, nil)
	crowd.Run(3 * time.Second)
	two, sixteen := duel.upload(duel.players[1]), crowd.upload(crowd.players[1])
	t.Logf("%d bytes a second with two players, %d with sixteen", two, sixteen)
	if sixteen > two || crowd.players[1].Stats().Topology != p2p.Served {
		t.Errorf("%d bytes a second with two players, %d with sixteen", two, sixteen)
	}
	for _, p := range crowd.players {
		if p.game.Missed*100 > p.tick.Confirmed {
			t.Errorf("seats %v: %d of %d inputs missed their deadline", p.Seats(), p.game.Missed, p.tick.Confirmed)
		}
	}
	crowd.players[0].Kill()
	if freeze := crowd.longestFreeze(4*time.Second, crowd.players[1:]...); freeze > 2500*ms {
		t.Errorf("frozen for %v after the host's death", freeze)
	}
}

func TestHostSteersEachGuestsLead(t *testing.T) {
	for _, delay := range []time.Duration{0, 25 * ms, 100 * ms, 250 * ms} {
		t.Run(fmt.Sprint(delay), func(t *testing.T) {
			tb := settledTable(t, 2, clean, p2p.Rules{Players: 3, Topology: p2p.Served}, nil)
			host, near, far := tb.players[0], tb.players[1], tb.players[2]
			tb.worsen(far, p2p.Conditions{Delay: delay, Jitter: delay / 10})
			if freeze := tb.longestFreeze(30*time.Second, host, near); freeze > 20*ms {
				t.Errorf("the others froze for %v", freeze)
			}
			// Once corrected, it neither swings nor is late, and is early by no more than a margin.
			missed, least, most := far.game.Missed, 1000, -1000
			for range 600 {
				tb.Run(time.Second / 60)
				early := far.tick.Frame + far.Stats().InputDelay - host.tick.Frame - int(delay*60/time.Second)
				least, most = min(least, early), max(most, early)
			}
			if far.game.Missed > missed+3 || least < -1 || most > 7 || most-least > 5 {
				t.Errorf("%d inputs missed; from %d to %d frames early", far.game.Missed-missed, least, most)
			}
			if got := far.Stats().InputDelay; near.Stats().InputDelay > 2 || (got > 2) != (delay >= 100*ms) {
				t.Errorf("input delays %d and %d", near.Stats().InputDelay, got)
			}
			tb.advances(597, 10*time.Second, tb.players...)
		})
	}
}

// presses counts the frames in which seat 1's button is down.
type presses struct{ tally }

func (g *presses) Step(s p2p.Step) {
	if len(s.Inputs[1]) > 0 {
		g.sum[0] += s.Inputs[1][0]
	}
}

func TestMergeKeepsAShortPressThatCameLate(t *testing.T) {
	for want, merge := range []p2p.Merger{nil, p2p.MergeOr} {
		tb := &table{Network: p2ptest.New(1, clean), t: t}
		host := tb.host(p2ptest.Machine{}, p2p.Options{Game: options.Game, Merge: merge}, p2p.Rules{Topology: p2p.Served})
		guest := tb.join(p2ptest.Machine{}, options)
		games := [2]presses{}
		host.Play(&games[0], inputs.Input, nil)
		guest.Play(&games[1], func(_, n int) []byte {
			switch n {
			case 198:
				tb.Shape(guest.Peer, nil, cut)
				tb.Shape(guest.Peer, host.Peer, cut)
				tb.After(250*ms, func() { tb.Shape(guest.Peer, host.Peer, clean) })
			case 200:
				return []byte{1}
			}
			return []byte{0}
		}, nil)
		tb.Run(6 * time.Second)
		if games[0] != games[1] || int(games[0].sum[0]) != want {
			t.Errorf("%v presses, want %d", games, want)
		}
	}
}

func TestHeadlessHost(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		tb := &table{Network: p2ptest.New(1, lossy), t: t}
		server := tb.host(p2ptest.Machine{NAT: p2ptest.Public}, p2p.Options{Game: options.Game, Seats: p2p.None}, p2p.Rules{Topology: topology})
		a, b := tb.join(p2ptest.Machine{}, options), tb.join(p2ptest.Machine{}, options)
		tb.untilPlaying(server, a, b)
		tb.advances(590, 10*time.Second, server, a, b)
		_, _ = a.Close(), b.Close()
		tb.Run(time.Second)
		tb.untilPlaying(tb.join(p2ptest.Machine{}, options))
		if len(server.Seats()) != 0 || server.Stats().Host != 0 {
			t.Errorf("seats %v, host %d", server.Seats(), server.Stats().Host)
		}
	})
}

func TestAutoTopologyFollowsTheGuestsLinksWithoutANode(t *testing.T) {
	for seed := range uint64(5) {
		tb := settledTable(t, seed, clean, p2p.Rules{Players: 3, InputDelay: 2}, nil)
		b, c := tb.players[1], tb.players[2]
		tb.KillNode()
		tb.Run(3 * time.Second)
		play := func(d time.Duration, link p2p.Conditions, want p2p.Topology) {
			t.Helper()
			tb.shape(b, c, link)
			if freeze := tb.longestFreeze(d, tb.players...); freeze > 50*ms || b.Stats().Topology != want {
				t.Fatalf("seed %d at %v: %v after freezing for %v", seed, tb.Now(), b.Stats().Topology, freeze)
			}
		}
		play(600*ms, cut, p2p.Mesh)
		if path := b.Stats().Peers[1].Path; path != p2p.ViaHost {
			t.Errorf("the path is %v", path)
		}
		play(3*time.Second, cut, p2p.Served)
		play(3*time.Second, clean, p2p.Served)
		play(time.Second, cut, p2p.Served)
		play(10*time.Second, clean, p2p.Mesh)
		tb.wantStory("topology host, topology mesh", "", tb.players...)
		if missed := b.game.Missed + c.game.Missed; missed > 4 {
			t.Errorf("%d inputs missed", missed)
		}
	}
}

func TestSlowPunchingDoesNotSwitchTopology(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, lossy), t: t}
	tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 3})
	tb.join(p2ptest.Machine{NAT: p2ptest.Symmetric}, options)
	c := tb.join(p2ptest.Machine{}, options)
	tb.Run(30 * time.Second)
	if tb.wantStory("", "", tb.players...); c.Stats().Peers[1].Path != p2p.Direct {
		t.Errorf("%+v", c.Stats().Peers[1])
	}
}
