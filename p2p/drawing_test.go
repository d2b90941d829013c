package p2p_test

import (
	"encoding/binary"
	"math"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// runners is a game in which each of two seats runs by its input, and passes a post every ten steps of the way.
type runners struct {
	state   struct{ Before, At [2]int32 }
	effects p2p.Effects[post]
	news    []p2p.Effect[post]
}

type post struct{ seat, number int }

func (g *runners) Save(buf []byte) []byte {
	buf, _ = binary.Append(buf, binary.LittleEndian, &g.state)
	return buf
}

func (g *runners) Load(state []byte) error {
	_, err := binary.Decode(state, binary.LittleEndian, &g.state)
	return err
}

func (g *runners) Step(s p2p.Step) {
	g.state.Before = g.state.At
	for seat, input := range s.Inputs {
		if len(input) > 0 && input[0] > 0 {
			if g.state.At[seat]++; g.state.At[seat]%10 == 0 {
				g.effects.Emit(s, post{seat, int(g.state.At[seat] / 10)})
			}
		}
	}
}

// run has a peer draw so many times a second. Its runner sets off and stops five times in two seconds.
func run(t *testing.T, net *p2ptest.Network, p *p2ptest.Peer, rate int, draw func(*runners, p2p.Tick)) *runners {
	g := &runners{}
	p.Loop(func() time.Duration {
		var input [][]byte
		for range p.Seats() {
			input = append(input, []byte{byte(net.Now() / (200 * ms) % 2)})
		}
		tick, err := p.Advance(g, input...)
		if err != nil {
			t.Fatal(err)
		}
		g.news = append(g.news, g.effects.Update(tick)...)
		if draw != nil {
			draw(g, tick)
		}
		return time.Second / time.Duration(rate)
	})
	return g
}

func runnersRoom(t *testing.T, c p2p.Conditions, o p2p.Options, rules p2p.Rules) (net *p2ptest.Network, host, guest *p2ptest.Peer) {
	net = p2ptest.New(1, c)
	host, err := net.Host(p2ptest.Machine{}, o, rules)
	wantError(t, err, nil)
	guest, err = net.Join(p2ptest.Machine{}, options, host.Code())
	wantError(t, err, nil)
	return net, host, guest
}

func TestEachEffectIsPredictedOnceAndThenSettled(t *testing.T) {
	for name, c := range map[string]struct {
		p2p.Rules
		ahead int
	}{
		"rollback": {p2p.Rules{InputDelay: 1}, 0}, "run-ahead": {p2p.Rules{InputDelay: 4}, 3},
		"rare saves": {p2p.Rules{InputDelay: 1, SaveConfirmedOnly: true}, 0}, "lockstep": {p2p.Rules{Window: p2p.None}, 2},
	} {
		o := options
		o.RunAhead = c.ahead
		net, host, guest := runnersRoom(t, lossy, o, c.Rules)
		g := run(t, net, host, 144, nil)
		run(t, net, guest, 50, nil)
		net.Run(20 * time.Second)
		late, err := net.Join(p2ptest.Machine{}, p2p.Options{Game: o.Game, Spectate: true}, host.Code())
		wantError(t, err, nil)
		late.Freeze(2 * time.Second)
		watched := run(t, net, late, 60, nil)
		net.Run(5 * time.Second)
		wantError(t, host.Hold(), nil)
		net.Run(2 * time.Second)

		stages, counts := map[post]p2p.EffectStage{}, map[p2p.EffectStage]int{}
		for _, e := range g.news {
			if was := stages[e.What]; (e.Stage == p2p.EffectPredicted) == (was == p2p.EffectPredicted) || was == p2p.EffectConfirmed {
				t.Fatalf("%s: %+v follows %q", name, e, was)
			}
			stages[e.What] = e.Stage
			counts[e.Stage]++
		}
		posts := int(g.state.At[0]/10 + g.state.At[1]/10)
		if cancelled := counts[p2p.EffectCancelled]; counts[p2p.EffectConfirmed] != posts || counts[p2p.EffectPredicted] != posts+cancelled || cancelled == 0 && c.Window == 0 || cancelled > posts/2 {
			t.Errorf("%s: of %d posts, %v", name, posts, counts)
		}
		if heard := len(watched.news) / 2; heard == 0 || heard > posts/4 {
			t.Errorf("%s: a spectator has heard %d of %d posts", name, heard, posts)
		}
	}
}

func TestACatchUpHasNoEffects(t *testing.T) {
	net, host, guest := runnersRoom(t, clean, options, p2p.Rules{Timeout: 20 * time.Second})
	late, err := net.Join(p2ptest.Machine{}, p2p.Options{Game: options.Game, Spectate: true}, host.Code())
	wantError(t, err, nil)
	g := run(t, net, host, 60, nil)
	run(t, net, guest, 60, nil)
	watched := run(t, net, late, 60, nil)
	net.Run(2 * time.Second)
	late.Freeze(8 * time.Second)
	net.Run(12 * time.Second)
	if watched.state.At[0] < g.state.At[0]-20 || len(watched.news) > len(g.news)/2 {
		t.Errorf("the spectator is at %d of %d, and has had %d news of %d", watched.state.At[0], g.state.At[0], len(watched.news), len(g.news))
	}
}

func TestBlendDrawsEvenlyAt144Hz(t *testing.T) {
	net, host, guest := runnersRoom(t, p2p.Conditions{Delay: 90 * ms}, options, p2p.Rules{InputDelay: 1})
	var blends [2]p2p.Blend
	var drawn [2]float64
	var moves [2][]float64
	var raw int32
	jumped := false
	run(t, net, guest, 60, nil)
	run(t, net, host, 144, func(g *runners, tick p2p.Tick) {
		for seat := range blends {
			x := blends[seat].At(tick, float64(g.state.Before[seat]), float64(g.state.At[seat]))
			if tick.Frame > 180 {
				moves[seat] = append(moves[seat], x-drawn[seat])
			}
			drawn[seat] = x
		}
		jumped, raw = jumped || g.state.At[1]-raw >= 4, g.state.At[1]
	})
	net.Run(10 * time.Second)
	even := 0
	for _, move := range moves[0] {
		if math.Abs(move-60.0/144) < 0.03 {
			even++
		}
	}
	if slices.Min(moves[0]) < 0 || slices.Max(moves[0]) > 0.45 || even < len(moves[0])*2/5 {
		t.Errorf("our own runner moves from %.2f to %.2f a frame, and evenly in %d of %d", slices.Min(moves[0]), slices.Max(moves[0]), even, len(moves[0]))
	}
	if !jumped || slices.Min(moves[1]) < -0.7 || slices.Max(moves[1]) > 1.1 {
		t.Errorf("the other moves from %.2f to %.2f a frame", slices.Min(moves[1]), slices.Max(moves[1]))
	}
}

func TestRunAheadShowsAPressSoonerAndChangesNothing(t *testing.T) {
	lag := func(ahead int) (lag time.Duration) {
		o := options
		o.RunAhead, o.Record = ahead, filepath.Join(t.TempDir(), "match")
		net, host, guest := runnersRoom(t, clean, o, p2p.Rules{InputDelay: 5})
		var last p2p.Tick
		run(t, net, guest, 60, nil)
		g := run(t, net, host, 60, func(g *runners, tick p2p.Tick) {
			last = tick
			if slices.ContainsFunc(tick.Events, func(e p2p.Event) bool { return e.Type == p2p.Desync }) {
				t.Fatal("a desync")
			}
			if moving := g.state.At[0] > g.state.Before[0]; !moving && tick.Status == p2p.Playing && tick.Frame < 180 && net.Now()/(200*ms)%2 == 1 {
				lag = net.Now() % (200 * ms)
			}
		})
		net.Run(4 * time.Second)
		wantError(t, host.Hold(), nil)
		net.Run(time.Second)
		wantError(t, host.Close(), nil)
		replay, err := p2p.Replay(o.Record, p2p.Options{Game: o.Game, ReplaySpeed: 1000})
		wantError(t, err, nil)
		defer func() { wantError(t, replay.Close(), nil) }()
		again := &runners{}
		for replay.Wait(t.Context()) == nil {
			_, err := replay.Advance(again)
			wantError(t, err, nil)
		}
		if again.state != g.state || last.Ahead != 0 {
			t.Errorf("the replay ends in %v, and the match in %v, %d ahead", again.state, g.state, last.Ahead)
		}
		return lag
	}
	if none, three := lag(0), lag(3); none-three < 45*ms || none-three > 55*ms {
		t.Errorf("a press shows after %v, and with three frames ahead after %v", none, three)
	}
}

// metronome emits each frame's number. Its state goes wrong in one frame, if that is set.
type metronome struct {
	slips   byte
	wrongAt int
	effects p2p.Effects[int]
}

func (g *metronome) Save(buf []byte) []byte { return append(buf, g.slips) }

func (g *metronome) Load(state []byte) error {
	g.slips = state[0]
	return nil
}

func (g *metronome) Step(s p2p.Step) {
	if g.wrongAt > 0 && s.Frame == g.wrongAt {
		g.slips++
	}
	g.effects.Emit(s, s.Frame)
}

func TestARepairRepeatsNoEffect(t *testing.T) {
	for _, rules := range []p2p.Rules{{}, {SaveConfirmedOnly: true}, {Window: 30, InputDelay: 1}} {
		net, host, guest := runnersRoom(t, p2p.Conditions{Delay: 100 * ms, Jitter: 20 * ms, Loss: 0.05}, options, rules)
		stages, loads := map[int][]p2p.EffectStage{}, 0
		for peer, g := range []*metronome{{}, {wrongAt: 200}} {
			p := []*p2ptest.Peer{host, guest}[peer]
			p.Loop(func() time.Duration {
				slips := g.slips
				tick, err := p.Advance(g, []byte{byte(net.Now() / (200 * ms))})
				wantError(t, err, nil)
				if g.slips < slips {
					loads++
				}
				for _, e := range g.effects.Update(tick) {
					if p == guest {
						stages[e.What] = append(stages[e.What], e.Stage)
					}
				}
				return tick.Next
			})
		}
		net.Run(15 * time.Second)
		if loads != 1 {
			t.Errorf("%d repairs", loads)
		}
		for frame := range 500 {
			if !slices.Equal(stages[frame], []p2p.EffectStage{p2p.EffectPredicted, p2p.EffectConfirmed}) {
				t.Errorf("with a window of %d, the effect of frame %d was %v", rules.Window, frame, stages[frame])
				break
			}
		}
	}
}
