// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

// busyTable has every player give new inputs in each frame or, without rollback, change so many entities at random.
func busyTable(t *testing.T, seed uint64, players, entities int) *table {
	tb := &table{Network: p2ptest.New(seed, p2p.Conditions{Delay: 30 * ms, Jitter: 2 * ms, Loss: 0.005}), t: t}
	rng := rand.New(rand.NewPCG(1, 0))
	o := options
	if entities > 0 {
		o = withSchema
	}
	peer, err := tb.Host(p2ptest.Machine{}, o, p2p.Rules{Players: players, NoRollback: entities > 0})
	for ; err == nil; peer, err = tb.Join(p2ptest.Machine{}, o, tb.players[0].Code()) {
		p := &player{Peer: peer}
		var own []replica.Entity
		p.Play(&tally{}, func(int, int) []byte { return []byte{byte(rng.Uint32())} }, func(tick p2p.Tick) {
			p.tick, p.events = tick, append(p.events, tick.Events...)
			for len(own) < entities && tick.Status == p2p.Playing {
				e, _ := p.World().Spawn(replica.Spawn{})
				own = append(own, e)
			}
			for _, e := range own {
				wantError(t, beacons.Set(p.World(), e, beacon{rng.Int32(), int32(tick.Frame)}), nil)
			}
		})
		tb.players = append(tb.players, p)
		if len(tb.players) == players {
			break
		}
	}
	wantError(t, err, nil)
	tb.Run(4 * time.Second)
	return tb
}

// moves lists the changes of topology and of host that a player has seen.
func (p *player) moves() string {
	var moves []string
	for _, e := range p.events {
		switch e.Type {
		case p2p.TopologyChanged:
			moves = append(moves, string(e.Topology))
		case p2p.HostChanged:
			moves = append(moves, fmt.Sprint(e.Peer))
		}
	}
	return strings.Join(moves, " ")
}

func TestAutoChoosesByTheUplinks(t *testing.T) {
	for name, c := range map[string]struct {
		players, entities int
		others            int         // kB/s
		rates             map[int]int // by peer
		queue             time.Duration
		want              string
	}{
		"all carry a mesh":                     {players: 6, others: 40, want: ""},
		"a thin guest":                         {players: 6, others: 500, rates: map[int]int{3: 12}, want: "host"},
		"a thin guest with a short queue":      {players: 6, others: 500, rates: map[int]int{3: 12}, queue: 40 * ms, want: "host"},
		"a thin host":                          {players: 6, others: 500, rates: map[int]int{0: 12}, want: "any host"},
		"one good line in a mesh":              {players: 6, others: 14, rates: map[int]int{4: 500}, want: "host 4"},
		"one good line in a crowd":             {players: 12, others: 50, rates: map[int]int{9: 500}, want: "9"},
		"entities and no good line in a crowd": {players: 9, entities: 4, others: 80, want: ""},
		"entities that fit":                    {players: 4, entities: 20, others: 125, want: ""},
		"entities and a thin guest":            {players: 4, entities: 20, others: 500, rates: map[int]int{2: 20}, want: "host"},
		"entities and one good line":           {players: 10, entities: 4, others: 90, rates: map[int]int{8: 1000}, want: "8"},
		"entities and no good line":            {players: 4, entities: 20, others: 20, want: "host mesh"},
	} {
		t.Run(name, func(t *testing.T) {
			tb := busyTable(t, 1, c.players, c.entities)
			for i, p := range tb.players {
				rate, own := c.rates[i]
				if !own {
					rate = c.others
				}
				p.Uplink().Set(p2p.Conditions{Rate: 1000 * rate, Queue: c.queue})
			}
			watcher := tb.players[1]
			for _, d := range []time.Duration{30 * time.Second, 40 * time.Second} {
				tb.Run(d)
				got, want := watcher.moves(), strings.Replace(c.want, "any", fmt.Sprint(watcher.Stats().Host), 1)
				if got != want || len(watcher.saw(p2p.Left)) > 0 {
					t.Fatalf("at %v the moves are %q, want %q; these have left: %v", tb.Now(), got, c.want, watcher.saw(p2p.Left))
				}
			}
		})
	}
}

// Every line but one is flooded, so the messages that find that one are late, and many are lost.
func TestAFloodedRoomNearlyAlwaysFindsItsOneGoodLine(t *testing.T) {
	var astray []string
	for seed := range uint64(20) {
		tb := busyTable(t, seed, 6, 0)
		for i, p := range tb.players {
			if i != 4 {
				p.Uplink().Set(p2p.Conditions{Rate: 14_000})
			}
		}
		tb.Run(30 * time.Second)
		if moves := tb.players[1].moves(); moves != "host 4" {
			astray = append(astray, moves)
		}
	}
	if len(astray) > 2 {
		t.Errorf("of 20 rooms, some moved thus: %q", astray)
	}
}

func TestAutoReturnsToAMeshWhenAThinLineHasRecovered(t *testing.T) {
	tb := busyTable(t, 1, 5, 0)
	thin := tb.players[2]
	thin.Uplink().Set(p2p.Conditions{Rate: 11_000})
	tb.until("served", 10*time.Second, func() bool { return thin.Stats().Topology == p2p.Served })
	tb.Run(3 * time.Second)
	tb.advances(595, 10*time.Second, tb.players...)
	thin.Uplink().Set(p2p.Conditions{})
	tb.Run(30 * time.Second)
	if got := thin.moves(); got != "host mesh" {
		t.Errorf("the moves are %q", got)
	}
}

func TestAThinLineIsLastToSucceedTheHost(t *testing.T) {
	tb := busyTable(t, 1, 5, 0)
	tb.players[1].Uplink().Set(p2p.Conditions{Rate: 11_000})
	tb.Run(20 * time.Second)
	tb.players[0].Kill()
	tb.Run(2 * time.Second)
	if host := tb.players[4].Stats().Host; host < 2 {
		t.Errorf("the host is %d", host)
	}
}

// Every round trip then looks like a queue, to everyone.
func TestALongerRouteMovesNoHostAndSoonSlowsNobody(t *testing.T) {
	tb := busyTable(t, 1, 4, 0)
	for _, p := range tb.players {
		p.Uplink().Set(p2p.Conditions{Delay: 60 * ms})
	}
	tb.Run(25 * time.Second)
	tb.advances(3500, time.Minute, tb.players...)
	if got := tb.players[1].moves(); len(got) > len("host mesh") || tb.players[1].Stats().Host != 0 { // it looks like a queue at first
		t.Errorf("the moves are %q", got)
	}
}

// The second packets that loss calls for overrun this line. Its queue then makes every packet longer.
func TestADuelOnAThinAndLossyLineDrainsItsQueue(t *testing.T) {
	for _, tickRate := range []int{60, 120} {
		tb, stalls := &table{Network: p2ptest.New(1, p2p.Conditions{Delay: 100 * ms, Jitter: 10 * ms, Loss: 0.15}), t: t}, 0
		host, err := tb.Host(p2ptest.Machine{}, options, p2p.Rules{Players: 2, TickRate: tickRate})
		tb.restless(host, err, &stalls)
		guest, err := tb.Join(p2ptest.Machine{}, options, host.Code())
		tb.restless(guest, err, &stalls)
		guest.Uplink().Set(p2p.Conditions{Rate: 230 * tickRate, Queue: time.Second})
		tb.Run(45 * time.Second)
		if stats := guest.Stats(); stats.Peers[0].RTT > 260*ms || stats.InputDelay > tickRate/10 {
			t.Errorf("at %d Hz the round trip is %v, and the input delay %d", tickRate, stats.Peers[0].RTT, stats.InputDelay)
		}
	}
}
