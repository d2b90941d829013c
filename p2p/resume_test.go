package p2p_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// eachAbsentee runs a test on the host and on a guest of three, under both ways of saving. That player records.
func eachAbsentee(t *testing.T, rules p2p.Rules, test func(*testing.T, *table, *player, p2p.Options)) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		for i := range 4 {
			victim := i / 2 * 2
			rules.Players, rules.Topology, rules.SaveConfirmedOnly = 3, topology, i%2 == 1
			t.Run(fmt.Sprint("player ", victim, ", few saves ", rules.SaveConfirmedOnly), func(t *testing.T) {
				tb, o := &table{Network: p2ptest.New(1, clean), t: t}, []p2p.Options{options, options, options}
				o[victim] = recorded(t)
				tb.host(p2ptest.Machine{}, o[0], rules)
				tb.join(p2ptest.Machine{}, o[1])
				tb.join(p2ptest.Machine{}, o[2])
				tb.untilPlaying(tb.players...)
				tb.Run(3 * time.Second)
				test(t, tb, tb.players[victim], o[victim])
			})
		}
	})
}

// returns demands that a player is absent once more, and plays again within a time.
func (tb *table) returns(p *player, limit time.Duration) {
	tb.t.Helper()
	witness := tb.players[1]
	before := len(witness.saw(p2p.Returned))
	tb.until("back", limit, func() bool { return len(witness.saw(p2p.Returned)) > before && p.tick.Status == p2p.Playing })
	tb.Run(time.Second)
	tb.advances(55, time.Second, tb.players...)
}

func TestAGameThatHangsStepsThroughWhatItMissed(t *testing.T) {
	eachAbsentee(t, p2p.Rules{Timeout: time.Minute}, func(t *testing.T, tb *table, p *player, o p2p.Options) {
		for _, hang := range []time.Duration{700 * ms, 3 * time.Second, 16 * time.Second} {
			p.Freeze(hang)
			tb.returns(p, hang+hang/6+time.Second)
		}
		own := 0
		if p == tb.players[0] {
			own = 1 // it wakes while it is being replaced, and confirms a few frames alone
		}
		if sent := len(p.saw(p2p.Transfer)); sent > 0 || p.game.Transfers > own {
			t.Errorf("%d transfer events, and %d states loaded", sent, p.game.Transfers)
		}
		confirmed := p.tick.Confirmed
		if v := watch(t, p.Room, o); len(v.states) < confirmed-20 || v.game.Transfers > 1+own {
			t.Errorf("its replay has %d of %d frames, from %d states", len(v.states), confirmed, v.game.Transfers)
		}
	})
}

func TestAPlayerThatConfirmedFramesAloneGoesBackToItsOwnState(t *testing.T) {
	eachAbsentee(t, p2p.Rules{}, func(t *testing.T, tb *table, p *player, o p2p.Options) {
		p.Uplink().Set(p2p.Conditions{Loss: 1})
		tb.Run(150 * ms)
		p.Freeze(time.Second)
		tb.After(time.Second, func() { p.Uplink().Set(p2p.Conditions{}) })
		tb.returns(p, 3*time.Second)
		want := 1
		if p.Rules().Topology == p2p.Served && p != tb.players[0] {
			want = 0 // it confirms only what the host has settled
		}
		if sent := len(p.saw(p2p.Transfer)); sent > 0 || p.game.Transfers != want {
			t.Errorf("%d transfer events, and %d states loaded", sent, p.game.Transfers)
		}
		watch(t, p.Room, o)
	})
}

func TestAPlayerIsSentAStateOnceItsInputsAreGone(t *testing.T) {
	eachAbsentee(t, p2p.Rules{Timeout: time.Minute}, func(t *testing.T, tb *table, p *player, o p2p.Options) {
		p.Freeze(18 * time.Second)
		tb.returns(p, 20*time.Second)
		if p.game.Transfers != 1 {
			t.Errorf("%d states loaded", p.game.Transfers)
		}
		watch(t, p.Room, o)
	})
}

// Packets name a frame by its low 16 bits, which come round in 273 s at this rate.
func TestAPlayerReturnsAfterFrameNumbersHaveWrapped(t *testing.T) {
	tb := settledTable(t, 1, clean, p2p.Rules{Players: 3, TickRate: 240, Window: 30, Timeout: 10 * time.Minute}, nil)
	tb.players[2].Freeze(150 * time.Second)
	tb.returns(tb.players[2], 152*time.Second)
}

func TestAPlayerThatWentWrongBeforeItHungIsRepaired(t *testing.T) {
	eachTopology(t, func(t *testing.T, topology p2p.Topology) {
		for wait := 20 * ms; wait < 500*ms; wait += 90 * ms {
			tb := settledTable(t, 1, clean, p2p.Rules{Players: 3, Topology: topology}, nil)
			p := tb.players[2]
			tb.corrupted = true
			p.game.Corrupt(1)
			tb.Run(wait)
			p.Freeze(time.Second)
			tb.returns(p, 4*time.Second)
			if p.game.Flaw() != 0 || tb.players[0].game.Flaw() != 0 {
				t.Errorf("after %v: it is still wrong", wait)
			}
		}
	})
}

// A seat's tentative inputs are void once it has returned, so to replay them would be to guess what was known.
func TestAnAbsentPlayerStepsNoGuesses(t *testing.T) {
	for seed := range uint64(5) {
		tb := settledTable(t, seed, rough, p2p.Rules{Players: 3, Topology: p2p.Mesh}, nil)
		p := tb.players[2]
		p.Freeze(time.Second)
		replayed := p.Stats().ReplayedFrames
		tb.until("absent", 2*time.Second, func() bool { return p.tick.Status == p2p.CatchingUp })
		if p.tick.Frame == p.tick.Confirmed {
			continue
		}
		tb.until("confirmed", time.Second, func() bool { return p.Stats().ReplayedFrames > replayed || p.tick.Frame == p.tick.Confirmed })
		if p.tick.Frame != p.tick.Confirmed {
			t.Errorf("seed %d: it replayed up to frame %d, with %d confirmed", seed, p.tick.Frame, p.tick.Confirmed)
		}
	}
}
