package p2p_test

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/report"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

type walker struct{ x int32 }

// walkers needs its constructor, and describes nothing.
type walkers struct {
	players []walker
	level   map[int]int32 // built in frame 0 if it has buildsLevel, and never saved
	sounds  p2p.Effects[int]

	buildsLevel, stumbles bool
	soundsPerStep         int
	deepest, reached      int
}

func newWalkers() *walkers { return &walkers{players: make([]walker, 3)} }

func (g *walkers) Save(buf []byte) []byte {
	for _, p := range g.players {
		buf = binary.BigEndian.AppendUint32(buf, uint32(p.x))
	}
	return buf
}

func (g *walkers) Load(state []byte) error {
	for i := range g.players {
		g.players[i].x = int32(binary.BigEndian.Uint32(state[4*i:]))
	}
	return nil
}

func (g *walkers) Step(step p2p.Step) {
	if step.Frame == 0 && g.buildsLevel {
		g.level = map[int]int32{20: 5}
	}
	g.players[2].x += 10 + g.level[step.Frame]
	if g.stumbles && step.Frame == 103 {
		g.players[2].x++
	}
	for i := range g.soundsPerStep {
		g.sounds.Emit(step, i)
	}
	g.reached = max(g.reached, step.Frame+1)
	g.deepest = max(g.deepest, g.reached-step.Frame)
}

func TestADesyncReportNamesTheFieldOfAStruct(t *testing.T) {
	for _, rules := range []p2p.Rules{{}, {NoRepair: true}} {
		net, o := p2ptest.New(1, p2p.Conditions{Delay: 30 * time.Millisecond}), p2p.Options{Game: "walkers/1", DesyncReports: t.TempDir()}
		var file string
		play := func(p *p2ptest.Peer, err error) (*p2ptest.Peer, *walkers) {
			if err != nil {
				t.Fatal(err)
			}
			game := newWalkers()
			p.Loop(func() time.Duration {
				tick, err := p.Advance(game, nil)
				if err != nil || tick.Frame > 0 && int(game.players[2].x)/10 != tick.Frame {
					t.Fatalf("in frame %d the game is %v: %v", tick.Frame, game.players, err)
				}
				for _, e := range tick.Events {
					if e.Type == p2p.DesyncReport {
						file = e.Text
					}
				}
				return tick.Next
			})
			return p, game
		}
		host, _ := play(net.Host(p2ptest.Machine{}, o, rules))
		_, wrong := play(net.Join(p2ptest.Machine{}, o, host.Code()))
		wrong.stumbles = true
		net.RunUntil(func() bool { return file != "" }, time.Hour)
		r, err := report.Read(files.Disk{}, file)
		if err != nil {
			t.Fatal(err)
		}
		if len(r.Fields) != 1 || r.Fields[0].String() != "players[2].x: 1041 against 1040" {
			t.Errorf("got %v", r.Fields)
		}
	}
}

// selfTested plays up to 100 frames under Options.SelfTest, several in a call.
func selfTested(t *testing.T, game p2p.Game, rules p2p.Rules, each func(p2p.Tick)) (err error) {
	synctest.Test(t, func(t *testing.T) {
		room, failure := p2p.Local(p2p.Options{SelfTest: true, RunAhead: 2}, rules)
		if failure != nil {
			t.Fatal(failure)
		}
		defer room.Close()
		for tick := (p2p.Tick{}); tick.Frame < 100 && err == nil; time.Sleep(50 * time.Millisecond) {
			tick, err = room.Advance(game, []byte{byte(tick.Frame)})
			each(tick)
		}
	})
	return err
}

func TestSelfTestNeedsNoConstructorToFindAnUnsavedLevel(t *testing.T) {
	game := newWalkers()
	game.buildsLevel = true
	err := selfTested(t, game, p2p.Rules{}, func(p2p.Tick) {})
	found, ok := errors.AsType[*p2p.NondeterminismError](err)
	if !ok || !found.Fresh || found.Frame != 21 || !strings.Contains(err.Error(), "players[2].x: 210 against 215") || !strings.Contains(err.Error(), "level[20]") {
		t.Errorf("got %v", err)
	}
}

func TestSelfTestUsesTheWindowAndLeavesEffectsAlone(t *testing.T) {
	game, frames, heard := newWalkers(), 0, map[p2p.EffectStage]int{}
	game.soundsPerStep = 600 // so many that the extra steps of one call emit more than Effects can hold
	err := selfTested(t, game, p2p.Rules{Window: 60}, func(tick p2p.Tick) {
		frames = tick.Frame
		for _, e := range game.sounds.Update(tick) {
			heard[e.Stage]++
		}
	})
	if err != nil || game.deepest != 60 || heard[p2p.EffectPredicted] != 600*frames || heard[p2p.EffectCancelled] > 0 {
		t.Errorf("%d frames, rollbacks of %d, effects %v: %v", frames, game.deepest, heard, err)
	}
}

func TestRunAheadDoesNotMakeTheSelfTestShallow(t *testing.T) {
	game := newWalkers()
	if err := selfTested(t, game, p2p.Rules{Window: 20, InputDelay: 3}, func(p2p.Tick) {}); err != nil || game.deepest != 20 {
		t.Errorf("rollbacks of %d: %v", game.deepest, err)
	}
}

// dice points into itself, which a copy of it would not.
type dice struct {
	source rand.PCG
	random *rand.Rand
}

func (g *dice) Save(buf []byte) []byte {
	buf, _ = g.source.AppendBinary(buf)
	return buf
}

func (g *dice) Load(state []byte) error { return g.source.UnmarshalBinary(state) }
func (g *dice) Step(p2p.Step)           { g.random.Uint64() }

func TestSelfTestDoesNotBlameAGameForABadCopy(t *testing.T) {
	game := new(dice)
	game.random = rand.New(&game.source)
	if err := selfTested(t, game, p2p.Rules{}, func(p2p.Tick) {}); err != nil {
		t.Error(err)
	}
}
