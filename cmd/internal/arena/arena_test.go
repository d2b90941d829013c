package arena

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/tandem/tandem/p2p"
)

// botMatch plays bots against each other, and returns the end and the steps to it.
func botMatch(players, frames int) (*Game, []p2p.Step) {
	g := New(players)
	bots := make([]*Bot, players)
	for seat := range bots {
		bots[seat] = NewBot(seat, 1)
	}
	steps := make([]p2p.Step, frames)
	for frame := range steps {
		for _, bot := range bots {
			steps[frame].Inputs = append(steps[frame].Inputs, bot.Play(g).Append(nil))
		}
		g.Step(steps[frame])
	}
	return g, steps
}

func hold(g *Game, frames int, pads ...Pad) {
	var step p2p.Step
	for _, pad := range pads {
		step.Inputs = append(step.Inputs, pad.Append(nil))
	}
	for range frames {
		g.Step(step)
	}
}

// duel has seat 0 at the given distance from seat 1, who is near the rim.
func duel(distance int32) *Game {
	g := New(2)
	rim := int32(g.Radius()) - Unit
	g.Fighters[0] = Fighter{At: Vector{X: rim - distance}, Facing: Vector{X: Unit}}
	g.Fighters[1] = Fighter{At: Vector{X: rim}}
	return g
}

func TestAHitOverTheRimScores(t *testing.T) {
	for name, c := range map[string]struct {
		distance, shield, score int32
		button                  uint16
	}{
		"shove":                {3 * Unit, 0, 1, Shove},
		"shove from too far":   {6 * Unit, 0, 0, Shove},
		"shove against shield": {3 * Unit, shieldFrames, 0, Shove},
		"shot":                 {6 * Unit, 0, 1, Shoot},
	} {
		g := duel(c.distance)
		g.Fighters[1].Shield = c.shield
		hold(g, 100, Pad{Buttons: c.button}, Pad{})
		if victim := g.Fighters[1]; g.Fighters[0].Score != c.score || victim.Away != 0 || victim.Damage != 0 {
			t.Errorf("%s: want a score of %d and the victim back unhurt, got %+v", name, c.score, g.Fighters)
		}
	}
}

func TestTheRimHoldsAWalkerButNotADasher(t *testing.T) {
	g := New(1)
	hold(g, 200, Pad{X: 127})
	if f := g.Fighters[0]; f.Away != 0 || int64(f.At.X) < g.Radius()-Unit {
		t.Fatalf("after a walk to the rim: %+v", f)
	}
	hold(g, 2, Pad{X: 127, Buttons: Dash})
	if f := g.Fighters[0]; f.Away == 0 || f.Score != 0 {
		t.Fatalf("after a dash over it: %+v", f)
	}
}

func TestAnEmptySeatIsOffTheFloor(t *testing.T) {
	g := New(2)
	g.Step(p2p.Step{Inputs: [][]byte{{}, nil}})
	if g.Fighters[0].Away != 0 || g.Fighters[1].Away == 0 {
		t.Fatalf("with empty input and an empty seat: %+v", g.Fighters)
	}
	hold(g, 1, Pad{}, Pad{})
	if g.Fighters[1] != (Fighter{At: New(2).Fighters[1].At, Facing: Vector{X: -Unit}, Shield: shieldFrames - 1}) {
		t.Fatalf("once the seat is filled: %+v", g.Fighters[1])
	}
}

func TestOnlyAnAbsentPlayerKeepsWhatItEarned(t *testing.T) {
	for score, change := range map[int32]p2p.Change{6: {Kind: p2p.SeatAbsent}, 0: {Kind: p2p.SeatLeft}} {
		g := duel(3 * Unit)
		g.Fighters[0].Score = 5
		hold(g, 1, Pad{Buttons: Shove}, Pad{})
		g.Step(p2p.Step{Inputs: [][]byte{nil, {}}, Changes: []p2p.Change{change}})
		hold(g, 100, Pad{}, Pad{})
		if f := g.Fighters[0]; f.Score != score || f.Away != 0 {
			t.Errorf("%s, and back: %+v", change.Kind, f)
		}
	}
}

func TestBotsScoreAndEveryFrameSurvivesSaveAndLoad(t *testing.T) {
	for _, players := range []int{2, 5, MaxPlayers} {
		want, steps := botMatch(players, 30*TickRate)
		g := New(players)
		for _, step := range steps {
			state := g.Save(nil)
			g = New(players)
			if err := g.Load(state); err != nil {
				t.Fatal(err)
			}
			g.Step(step)
		}
		if !reflect.DeepEqual(g, want) {
			t.Errorf("%d players: Save and Load lose part of the state", players)
		}
		var falls int32
		for _, f := range g.Fighters {
			falls += f.Score
		}
		if int(falls) < players {
			t.Errorf("%d bots scored only %d in 30 s", players, falls)
		}
	}
}

// A change of this figure breaks matches with older builds: raise Name with it.
func TestTheSameMatchOnEveryPlatform(t *testing.T) {
	g, _ := botMatch(4, 1000)
	if got := xxhash.Sum64(g.Save(nil)); got != 0x940ddb532aa7265f {
		t.Errorf("the match ends in state %#x", got)
	}
}

func TestLoadRefusesAnotherSize(t *testing.T) {
	g, _ := botMatch(2, 100)
	before := g.Save(nil)
	if err := g.Load(New(3).Save(nil)); !errors.Is(err, ErrState) || !bytes.Equal(g.Save(nil), before) {
		t.Errorf("got %v, or the game changed", err)
	}
}

func TestLength(t *testing.T) {
	for v, want := range map[Vector]int64{{}: 0, {0, 1}: 1, {-3, 4}: 5, {2, 2}: 2, {math.MinInt32, math.MinInt32}: 3037000499} {
		if got := v.length(); got != want {
			t.Errorf("%v has length %d, want %d", v, got, want)
		}
	}
}

func TestAFrameAllocatesNothing(t *testing.T) {
	g, steps := botMatch(MaxPlayers, 100)
	state := g.Save(nil)
	if n := testing.AllocsPerRun(100, func() { g.Step(steps[99]); _ = g.Load(g.Save(state[:0])) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzAnyStateAndInput(f *testing.F) {
	f.Add(New(2).Save(nil), []byte{0xff}, []byte{0xff, 0xff, 0x80, 0x80, 1})
	f.Add(bytes.Repeat([]byte{0, 0, 0, 0x80}, 2*fighterWords), []byte{}, []byte{0, 3, 1})
	f.Fuzz(func(t *testing.T, state, a, b []byte) {
		g, bot := New(2), NewBot(0, 1)
		if g.Load(state) == nil && !bytes.Equal(g.Save(nil), state) {
			t.Fatal("a loaded state is saved differently")
		}
		for frame := range 20 {
			g.Step(p2p.Step{Inputs: [][]byte{a, b, a}[:3-frame/5]})
			bot.Play(g)
		}
	})
}
