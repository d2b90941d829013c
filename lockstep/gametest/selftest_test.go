package gametest_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/lockstep/gametest"
)

// runners is a sound game, but for what its bug does.
type runners struct {
	players [3]struct{ X int32 }
	level   []int32 // not saved
	mark    int32   // likewise
	bug     func(*runners, lockstep.Step)
}

func (g *runners) Save(buf []byte) []byte {
	buf, _ = binary.Append(buf, binary.LittleEndian, g.players)
	return buf
}

func (g *runners) Load(state []byte) error {
	_, err := binary.Decode(state, binary.LittleEndian, &g.players)
	return err
}

func (g *runners) Step(step lockstep.Step) {
	for seat, input := range step.Inputs {
		g.players[seat].X += int32(input[0])
	}
	if g.bug != nil {
		g.bug(g, step)
	}
}

// presses has the seats take turns, with a pause between.
func presses(frame, seat int) []byte {
	if frame%10 == 5*seat+1 {
		return []byte{1}
	}
	return []byte{0}
}

func withBug(bug func(*runners, lockstep.Step)) gametest.Script {
	return gametest.Script{New: func() lockstep.Game { return &runners{bug: bug} }, Input: presses, Frames: 100}
}

// when returns a game whose state gains one in frame 40, if that step meets a condition.
func when(condition func(lockstep.Step) bool) gametest.Script {
	return withBug(func(g *runners, s lockstep.Step) {
		if s.Frame == 40 && condition(s) {
			g.players[2].X++
		}
	})
}

func TestSelfTestFindsEachKindOfFault(t *testing.T) {
	for name, c := range map[string]struct {
		script gametest.Script
		want   string
	}{
		"Predicted":         {when(func(s lockstep.Step) bool { return s.Predicted != 0 }), "Step.Predicted changed state 41 in players[2].X: 1 against 0"},
		"one seat's guess":  {when(func(s lockstep.Step) bool { return s.Predicted == 2 }), "Step.Predicted changed state 41"},
		"Replay":            {when(func(s lockstep.Step) bool { return s.Replay }), "Step.Replay changed state 41 in players[2].X: 1 against 0"},
		"CatchUp":           {when(func(s lockstep.Step) bool { return s.CatchUp }), "Step.CatchUp changed state 41"},
		"a seen rollback":   {when(func(s lockstep.Step) bool { return s.Replay && !s.CatchUp }), "Step.CatchUp changed state 41"},
		"a first guess":     {when(func(s lockstep.Step) bool { return s.Predicted != 0 && !s.Replay }), "changed state 41"},
		"a first catch-up":  {when(func(s lockstep.Step) bool { return s.CatchUp && !s.Replay }), "Step.Replay changed state 41"},
		"a guess's mark":    {withBug(marked), "Load does not restore mark: 0 against 1"},
		"an unsaved level":  {withBug(unsavedLevel(false)), "in a fresh game, replaying step 30 changed state 31 in players[2].X: 0 against 7"},
		"a level's absence": {withBug(unsavedLevel(true)), "panic: runtime error: index out of range"},
	} {
		err := gametest.SelfTest(c.script)
		if _, found := errors.AsType[*lockstep.NondeterminismError](err); !found || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

// marked remembers that both have pressed at once, which only a guess can bring about.
func marked(g *runners, s lockstep.Step) {
	if s.Inputs[0][0]+s.Inputs[1][0] == 2 {
		g.mark = 1
	}
	g.players[2].X += g.mark
}

func unsavedLevel(needed bool) func(*runners, lockstep.Step) {
	return func(g *runners, s lockstep.Step) {
		if s.Frame == 0 {
			g.level = []int32{7}
		}
		if s.Frame >= 30 && (needed || g.level != nil) {
			g.players[2].X += g.level[0]
		}
	}
}

func TestSelfTestGoesAsDeepAsTheWindow(t *testing.T) {
	// The game keeps a history of ten frames outside its state, and counts on that being enough.
	script := withBug(func(g *runners, s lockstep.Step) {
		g.mark = max(g.mark, int32(s.Frame))
		if int(g.mark)-s.Frame >= 10 {
			g.players[2].X++
		}
	})
	for window, sound := range map[int]bool{0: true, 10: true, 11: false} {
		script.Window = window
		if err := gametest.SelfTest(script); (err == nil) != sound {
			t.Errorf("with a window of %d: %v", window, err)
		}
	}
}

func TestSelfTestKeepsCommandsAndChanges(t *testing.T) {
	var order [1]byte
	steps := 0
	script := withBug(func(_ *runners, s lockstep.Step) {
		steps++
		if len(s.Commands) != s.Frame%2 || len(s.Commands) > 0 && int(s.Commands[0].Data[0]) != s.Frame || (len(s.Changes) == 2) != (s.Frame == 0) {
			t.Fatalf("%+v", s)
		}
	})
	script.Commands = func(frame int) []lockstep.Command {
		order[0] = byte(frame)
		return []lockstep.Command{{Seat: 1, Data: order[:]}}[:frame%2]
	}
	if err := gametest.SelfTest(script); err != nil || steps < 1000 {
		t.Errorf("after %d steps: %v", steps, err)
	}
}

func TestAScriptThatTestsNothingIsRefused(t *testing.T) {
	sound := withBug(nil)
	for i, script := range []gametest.Script{
		{Input: presses}, {New: sound.New}, {New: sound.New, Input: presses, Recording: "x"},
		{New: sound.New, Input: presses, Frames: -1}, {New: sound.New, Input: presses, Seats: 17}, {New: sound.New, Recording: "missing"},
	} {
		if gametest.SelfTest(script) == nil {
			t.Errorf("script %d passed", i)
		}
	}
}

func ExampleSelfTest() {
	err := gametest.SelfTest(gametest.Script{
		New:   func() lockstep.Game { return new(runners) },
		Input: func(frame, seat int) []byte { return []byte{byte(frame / 10 * seat)} },
	})
	fmt.Println(err)
	// Output: <nil>
}
