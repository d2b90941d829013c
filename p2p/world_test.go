// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

type beacon struct{ Peer, Frame int32 }

var (
	schema     = &replica.Schema{}
	beacons, _ = replica.Register[beacon](schema, "beacon")
	withSchema = p2p.Options{Game: options.Game, Schema: schema}
)

// shine plays a game in which each peer owns one entity that shows its frame.
func (tb *table) shine(peer *p2ptest.Peer, err error) *player {
	tb.t.Helper()
	if err != nil {
		tb.t.Fatal(err)
	}
	p := &player{Peer: peer}
	tb.players = append(tb.players, p)
	var game p2p.Game
	if !p.Rules().NoRollback {
		game = &tally{}
	}
	var own replica.Entity
	p.Play(game, inputs.Input, func(tick p2p.Tick) {
		p.tick, p.events = tick, append(p.events, tick.Events...)
		if tick.Status != p2p.Playing {
			return
		}
		if _, ok := p.World().Info(own); !ok {
			own, _ = p.World().Spawn(replica.Spawn{})
		}
		wantError(tb.t.(*testing.T), beacons.Set(p.World(), own, beacon{int32(p.Room.Peer()), int32(tick.Frame)}), nil)
	})
	return p
}

func shining(t *testing.T, c p2p.Conditions, rules p2p.Rules, peers int) *table {
	tb := &table{Network: p2ptest.New(1, c), t: t}
	tb.shine(tb.Host(p2ptest.Machine{}, withSchema, rules))
	for len(tb.players) < peers {
		tb.shine(tb.Join(p2ptest.Machine{}, withSchema, tb.players[0].Code()))
	}
	tb.Run(4 * time.Second)
	return tb
}

// seeEachOther demands that each has a fresh beacon of each, and no other.
func (tb *table) seeEachOther(players ...*player) {
	tb.t.Helper()
	for _, p := range players {
		seen := 0
		for _, b := range beacons.All(p.World()) {
			if seen++; p.tick.Frame-int(b.Frame) > 20 || int(b.Frame) > p.tick.Frame+15 { // a spectator runs behind
				tb.t.Fatalf("peer %d at frame %d has %+v", p.Room.Peer(), p.tick.Frame, b)
			}
		}
		if seen != len(players) || p.Err() != nil || p.World().Stats().Malformed+p.Stats().Dropped.Malformed > 0 {
			tb.t.Fatalf("peer %d sees %d of %d; %v, %v", p.Room.Peer(), seen, len(players), p.tick.Status, p.Err())
		}
	}
}

func TestThirtyTwoPeersReplicateInAMesh(t *testing.T) {
	tb := shining(t, p2p.Conditions{Delay: 25 * ms, Loss: 0.02}, p2p.Rules{Players: 32, NoRollback: true, TickRate: 20, Topology: p2p.Mesh}, 32)
	tb.seeEachOther(tb.players...)
	if got := tb.players[31].Stats().Peers[20].Path; got != p2p.Direct {
		t.Errorf("path %v", got)
	}
}

func TestEntitiesAloneNeverStall(t *testing.T) {
	for _, peers := range []int{2, 4} {
		tb := shining(t, lossy, p2p.Rules{Players: 5, MinPlayers: 1, NoRollback: true}, peers)
		code, rest := tb.players[0].Code(), tb.without(0)
		wantError(t, beacons.SetSingleton(tb.players[0].World(), beacon{Frame: 7}), nil)
		tb.seeEachOther(tb.players...)
		tb.Run(time.Second)
		tb.players[0].Kill()
		if freeze := tb.longestFreeze(8*time.Second, rest...); freeze > 40*ms {
			t.Errorf("frozen for %v", freeze)
		}
		late := tb.shine(tb.Join(p2ptest.Machine{}, withSchema, code))
		tb.Run(2 * time.Second)
		tb.seeEachOther(append(rest, late)...)
		if got, _ := beacons.Singleton(late.World()); got.Frame != 7 || len(late.saw(p2p.Transfer)) > 0 {
			t.Errorf("the singleton is %+v", got)
		}
		if _, requests, err := late.Plan(); len(requests) > 0 || err != nil {
			t.Errorf("%v, %v", requests, err)
		}
	}
}

func TestEntitiesThroughOutagePauseAndRematch(t *testing.T) {
	for _, noRollback := range []bool{true, false} {
		tb := shining(t, clean, p2p.Rules{Players: 3, NoRollback: noRollback}, 3)
		watch := withSchema
		watch.Spectate = true
		tb.shine(tb.Join(p2ptest.Machine{}, watch, tb.players[0].Code()))
		a := tb.players[0]
		for _, trouble := range []func(){
			func() { tb.Partition(tb.players[2].Peer); tb.After(2*time.Second, tb.Heal) },
			func() { a.Freeze(2 * time.Second) },
			func() {
				_ = a.Hold()
				tb.Run(2 * time.Second)
				if frame := a.tick.Frame; slices.ContainsFunc(tb.players, func(p *player) bool { return p.tick.Status != p2p.Paused || p.tick.Frame != frame }) {
					t.Errorf("not all are paused at frame %d", frame)
				}
				_ = a.Resume()
			},
			func() { _ = a.Finish(0) },
		} {
			trouble()
			tb.Run(6 * time.Second)
			tb.seeEachOther(tb.players...)
		}
		if len(a.saw(p2p.Finished)) != 1 || a.tick.Frame > 400 {
			t.Errorf("at frame %d after %+v", a.tick.Frame, a.saw(p2p.Finished))
		}
	}
}

func TestSchemaIsCheckedAtTheDoor(t *testing.T) {
	tb := shining(t, clean, p2p.Rules{}, 1)
	other := p2p.Options{Game: options.Game, Schema: &replica.Schema{}}
	_, _ = replica.Register[struct{ Peer int32 }](other.Schema, "beacon")
	for _, o := range []p2p.Options{other, options} {
		_, err := tb.Join(p2ptest.Machine{}, o, tb.players[0].Code())
		wantError(t, err, p2p.ErrMismatch, `"beacon"`)
	}
}

func TestMessagesInTheLobbyAndInARollbackMatch(t *testing.T) {
	net := p2ptest.New(1, lossy)
	host, _ := net.Host(p2ptest.Machine{}, options, p2p.Rules{Players: 3, Start: p2p.WhenReady})
	peers := []*p2ptest.Peer{host}
	heard := make([][]string, 3)
	for i := range 3 {
		if i > 0 {
			guest, _ := net.Join(p2ptest.Machine{}, options, host.Code())
			peers = append(peers, guest)
		}
		p := peers[i]
		p.Play(&tally{}, inputs.Input, func(tick p2p.Tick) {
			for _, m := range p.World().Messages() {
				heard[i] = append(heard[i], fmt.Sprint(m.From, " ", string(m.Data), " ", tick.Status))
			}
			if slices.ContainsFunc(tick.Events, func(e p2p.Event) bool { return e.Type == p2p.Loading }) {
				_ = p.Loaded()
			}
		})
	}
	wantError(t, peers[2].World().Send(replica.ToOthers(), replica.Message{Data: []byte("hello")}), nil)
	net.Run(3 * time.Second)
	for _, p := range peers {
		_ = p.SetReady(true)
	}
	net.Run(3 * time.Second)
	wantError(t, peers[1].World().Send(replica.ToHost(), replica.Message{Data: []byte("gg")}), nil)
	net.Run(time.Second)
	if got := fmt.Sprint(heard); got != "[[2 hello waiting 1 gg playing] [2 hello waiting] []]" {
		t.Error(got)
	}
}

func TestACrowdOfSpectatorsCostsPlayersLittle(t *testing.T) {
	for _, rules := range []p2p.Rules{{}, {NoRollback: true}} {
		tb := shining(t, p2p.Conditions{Delay: 40 * ms, Loss: 0.01}, rules, 2)
		players, watching := slices.Clone(tb.players), withSchema
		watching.Spectate = true
		var crowd []*p2ptest.Peer
		for i := range 32 {
			watching.SpectateDelay = time.Duration(i/31) * 2 * time.Second
			peer, err := tb.Join(p2ptest.Machine{}, watching, players[0].Code())
			wantError(t, err, nil)
			peer.Play(&tally{}, nil, nil)
			crowd = append(crowd, peer)
		}
		upload := func(p *player) (bytes int) {
			for _, to := range append([]*p2ptest.Peer{nil, players[0].Peer, players[1].Peer}, crowd...) {
				_, more := tb.Sent(p.Peer, to)
				bytes += more
			}
			return bytes
		}
		tb.Run(6 * time.Second)
		before := []int{upload(players[0]), upload(players[1])}
		tb.Run(3 * time.Second)
		for i, p := range players {
			if rate := (upload(p) - before[i]) / 3; rate > 18_000 {
				t.Errorf("with %+v, player %d sends %d bytes a second", rules.NoRollback, i, rate)
			}
		}
		for i, spectator := range crowd {
			var ages []int
			for _, b := range beacons.All(spectator.World()) {
				ages = append(ages, players[0].tick.Frame-int(b.Frame)-i/31*120)
			}
			if len(ages) != 2 || slices.Min(ages) < -5 || slices.Max(ages) > 30 {
				t.Errorf("spectator %d has beacons that are %v frames old", i, ages)
			}
		}
	}
}
