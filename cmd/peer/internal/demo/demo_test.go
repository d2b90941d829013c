package demo

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/internal/pads"
	"github.com/tandem/tandem/p2p"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestPlayersEndOnTheSameFrame(t *testing.T) {
	for _, c := range []struct {
		config Config
		frames int
	}{
		{Config{Players: 1, Length: time.Second / 4}, 15},
		{Config{Players: 2, Inputs: pads.Generate(1, 50), Link: p2p.Conditions{Delay: 50 * time.Millisecond, Loss: 0.05}}, 50},
		{Config{Players: 4, Length: time.Second, Link: p2p.Conditions{Delay: 50 * time.Millisecond}}, 60},
	} {
		t.Run(fmt.Sprint(c.config.Players), func(t *testing.T) {
			t.Parallel()
			r, err := Run(t.Context(), c.config)
			if err != nil || !r.InSync || r.Frames != c.frames || len(r.Players) != c.config.Players {
				t.Fatalf("got %+v, %v", r, err)
			}
			for seat, p := range r.Players {
				if p.Seat != seat || p.Checksum != r.Players[0].Checksum {
					t.Errorf("row %d is %+v", seat, p)
				}
				if c.config.Players > 1 && (p.PingMS < 90 || p.BytesPerSecond == 0) {
					t.Errorf("row %d shows no sign of the network: %+v", seat, p)
				}
			}
		})
	}
}

// faulty is an arena with a bug in it.
type faulty struct {
	*arena.Game
	afterStep func(p2p.Step)
	loadErr   error
}

func (f faulty) Step(step p2p.Step) {
	f.Game.Step(step)
	f.afterStep(step)
}

func (f faulty) Load(state []byte) error { return errors.Join(f.loadErr, f.Game.Load(state)) }

func TestAGameThatDivergesIsCaughtAtItsFrame(t *testing.T) {
	t.Parallel()
	r, err := Run(t.Context(), Config{Players: 2, tamper: func(seat int, g *arena.Game) p2p.Game {
		return faulty{Game: g, afterStep: func(step p2p.Step) {
			if step.Frame == 20 {
				g.Fighters[0].Score += int32(seat)
			}
		}}
	}})
	if !errors.Is(err, ErrDiverged) || r.InSync || r.Frames != 20 || r.Players[0].Checksum == r.Players[1].Checksum {
		t.Fatalf("got %+v, %v", r, err)
	}
	var table strings.Builder
	if err := r.WriteTable(&table); err != nil || !strings.Contains(table.String(), "OUT OF SYNC after 20 frames") {
		t.Errorf("the table is %q, %v", table.String(), err)
	}
}

func TestAFailingPlayerBreaksOffTheMatch(t *testing.T) {
	t.Parallel()
	bug := errors.New("cannot load")
	r, err := Run(t.Context(), Config{Players: 2, Link: p2p.Conditions{Delay: 75 * time.Millisecond}, tamper: func(_ int, g *arena.Game) p2p.Game {
		return faulty{Game: g, afterStep: func(p2p.Step) {}, loadErr: bug}
	}})
	if !errors.Is(err, ErrBrokeOff) || !errors.Is(err, bug) || r.Error == "" || r.Frames >= r.PlannedFrames {
		t.Fatalf("got %+v, %v", r, err)
	}
}

// freezing makes the last of three players stop once for a time, as a dragged window does.
func freezing(d time.Duration) func(int, *arena.Game) p2p.Game {
	return func(seat int, g *arena.Game) p2p.Game {
		return faulty{Game: g, afterStep: func(step p2p.Step) {
			if seat == 2 && step.Frame == 20 && !step.Replay {
				time.Sleep(d)
			}
		}}
	}
}

func TestAPlayerThatReturnsIsNoDisagreement(t *testing.T) {
	t.Parallel()
	for _, topology := range []p2p.Topology{p2p.Mesh, p2p.Served} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			r, err := Run(t.Context(), Config{Players: 3, Length: 3 * time.Second, Topology: topology, tamper: freezing(1200 * time.Millisecond)})
			if err != nil || !r.InSync || r.Frames != 180 || r.Topology != topology || r.Players[2].Checksum != r.Players[0].Checksum {
				t.Fatalf("got %+v, %v", r, err)
			}
		})
	}
}

func TestAPlayerThatLeavesBreaksOffTheMatch(t *testing.T) {
	t.Parallel()
	r, err := Run(t.Context(), Config{Players: 3, timeout: time.Second, tamper: freezing(2 * time.Second)})
	if !errors.Is(err, ErrBrokeOff) || !strings.Contains(r.Error, "lost seat 2") || !r.InSync {
		t.Fatalf("got %+v, %v", r, err)
	}
}

func TestALoadedStateExcusesOnlyTheNewestFrames(t *testing.T) {
	const wrong = 5
	for after, want := range map[int]error{maxRevoked - 1: nil, maxRevoked: ErrDiverged} {
		r, leftOut := newReferee(2, 300), make([]uint64, wrong+1+after)
		leftOut[wrong] = 1
		err := errors.Join(r.confirm(1, leftOut), r.confirm(0, make([]uint64, 10)))
		r.restart(1, 200)
		err = errors.Join(err, r.confirm(0, make([]uint64, 290)), r.confirm(1, make([]uint64, 100)))
		if !errors.Is(err, want) || (r.agreed == 300) != (want == nil) {
			t.Errorf("with %d frames after the wrong one: %d agreed, %v", after, r.agreed, err)
		}
	}
}

func TestCancellingEndsEarlyWithAReport(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, err := Run(ctx, Config{Players: 2, Progress: func(r Report) {
		if r.Frames > 0 {
			cancel()
		}
	}})
	if err != nil || !r.InSync || r.Frames == 0 || r.Frames >= 600 || r.PlannedFrames != 600 || len(r.Players) != 2 {
		t.Fatalf("got %+v, %v", r, err)
	}
}

func TestRefereeWaitsForTheSlowestAndForgets(t *testing.T) {
	r := newReferee(2, 3)
	over := func() bool {
		select {
		case <-r.done:
			return true
		default:
			return false
		}
	}
	if err := errors.Join(r.confirm(0, []uint64{1, 2, 3, 4}), r.confirm(1, []uint64{1, 2})); err != nil || over() || len(r.records[0].digests) != 2 {
		t.Fatalf("with a frame to go: %v, %+v", err, r)
	}
	if err := r.confirm(0, make([]uint64, maxAhead)); err == nil {
		t.Error("one player may run ahead without bound")
	}
	if err := r.confirm(1, []uint64{3, 99}); err != nil || !over() {
		t.Fatalf("after the last frame: %v, %+v", err, r)
	}
}

func TestWitnessHoldsTheLibraryToItsWord(t *testing.T) {
	step := func(frame int, input ...byte) p2p.Step { return p2p.Step{Frame: frame, Inputs: [][]byte{input}} }
	a, b := digester{Game: arena.New(1)}, digester{Game: arena.New(1)}
	a.Step(step(0, 0, 0, 1))
	b.Step(step(0, 0, 0, 2)) // both within the stick's dead zone
	if a.digests[0] == b.digests[0] {
		t.Error("different inputs have one digest")
	}
	if _, err := b.settle(2); err == nil {
		t.Error("a frame was confirmed before it was stepped")
	}
	if _, err := a.settle(1); err != nil {
		t.Fatal(err)
	}
	a.Step(step(0, 0))
	if _, err := a.settle(1); err == nil {
		t.Error("a confirmed frame was stepped again")
	}
}
