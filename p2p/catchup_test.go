package p2p_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// slowGame takes time for each step, and to load another peer's state.
type slowGame struct {
	*referee.Game
	step, load, spent time.Duration
}

func (g *slowGame) Step(s p2p.Step) {
	g.spent += g.step
	g.Game.Step(s)
}

func (g *slowGame) Load(state []byte) error {
	before := g.Transfers
	err := g.Game.Load(state)
	g.spent += time.Duration(g.Transfers-before) * g.load
	return err
}

// duelWithFreeSeat is a match that has run for a while.
func duelWithFreeSeat(t *testing.T, topology p2p.Topology, padding []byte) *table {
	t.Helper()
	tb := &table{Network: p2ptest.New(1, clean), t: t, padding: padding}
	tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 3, MinPlayers: 2, Topology: topology})
	tb.join(p2ptest.Machine{}, options)
	tb.untilPlaying(tb.players...)
	tb.Run(3 * time.Second)
	return tb
}

// joinSlowly adds a player whose next call waits for the work of its last.
func (tb *table) joinSlowly(step, load time.Duration) *player {
	tb.t.Helper()
	peer, err := tb.Join(p2ptest.Machine{}, options, tb.players[0].Code())
	if err != nil {
		tb.t.Fatal(err)
	}
	p := &player{Peer: peer, game: tb.referee.NewGame()}
	p.game.Epoch = p.Epoch
	game := &slowGame{Game: p.game, step: step, load: load}
	p.Loop(func() time.Duration {
		game.spent = 0
		p.tick, err = p.Advance(game, []byte{1})
		if err == nil {
			err = p.game.Check(p.tick.Frame, p.tick.Confirmed, p.Rules().Window)
		}
		if err != nil {
			tb.t.Fatal(err)
		}
		return max(p.tick.Next, game.spent)
	})
	return p
}

func TestASlowJoinerIsSeatedOnceItKeepsUp(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		for _, c := range []struct{ step, load time.Duration }{{0, 600 * ms}, {8 * ms, time.Second}, {ms, 4 * time.Second}, {12 * ms, 3 * time.Second}} {
			t.Run(fmt.Sprint(c.step, ",", c.load), func(t *testing.T) {
				tb := duelWithFreeSeat(t, topology, nil)
				late := tb.joinSlowly(c.step, c.load)
				least := time.Duration(float64(c.load) / (1 - 60*c.step.Seconds()))
				freeze := tb.longestFreeze(least*5/4+2*time.Second, tb.players...)
				if late.tick.Status == p2p.CatchingUp {
					t.Error("it is still catching up")
				}
				freeze = max(freeze, tb.longestFreeze(5*time.Second, tb.players...))
				if absences := len(tb.players[0].saw(p2p.Absent)); absences > 0 || late.game.Transfers != 1 || freeze > 200*ms {
					t.Errorf("%d absences, %d states, and a freeze of %v", absences, late.game.Transfers, freeze)
				}
			})
		}
	})
}

func TestAJoinerThatCannotKeepUpHoldsNobodyUp(t *testing.T) {
	tb := duelWithFreeSeat(t, p2p.Mesh, nil)
	late := tb.joinSlowly(20*ms, 500*ms)
	tb.advances(595, 10*time.Second, tb.players...)
	if late.tick.Status != p2p.CatchingUp {
		t.Errorf("it is %v", late.tick.Status)
	}
}

// The host keeps 17 s of frames, and the state takes longer than that.
func TestAJoinerCatchesUpAfterALongTransfer(t *testing.T) {
	padding := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(padding)
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		tb := duelWithFreeSeat(t, topology, padding)
		late, began := tb.join(p2ptest.Machine{}, options), tb.Now()
		late.Downlink().Set(p2p.Conditions{Rate: 24_000})
		tb.until("loaded", 2*time.Minute, func() bool { return late.game.Transfers > 0 })
		took := tb.Now() - began
		tb.until("playing", took/6+2*time.Second, func() bool { return late.tick.Status == p2p.Playing })
		if took < 40*time.Second || late.game.Transfers != 1 {
			t.Errorf("%d states, the first after %v", late.game.Transfers, took)
		}
		tb.advances(115, 2*time.Second, tb.players...)
	})
}
