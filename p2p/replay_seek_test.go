package p2p_test

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// viewer plays a replay as a game with a scrub bar does.
type viewer struct {
	*p2p.Room
	p2p.Game
	t            *testing.T
	tick         p2p.Tick
	steps, shown int // of those, the ones that were no catch-up
	events       []p2p.Event
	seats        map[int]p2p.EventType // the last news of each that is taken
}

func newViewer(t *testing.T, room *p2p.Room, game p2p.Game) *viewer {
	return &viewer{Room: room, Game: game, t: t, seats: map[int]p2p.EventType{}}
}

func (v *viewer) Step(step p2p.Step) {
	v.steps++
	if !step.CatchUp {
		v.shown++
	}
	v.Game.Step(step)
}

func (v *viewer) advance() {
	v.t.Helper()
	var err error
	v.tick, err = v.Advance(v)
	wantError(v.t, err, nil)
	v.events = append(v.events, v.tick.Events...)
	for _, e := range v.tick.Events {
		switch e.Type {
		case p2p.Loading:
			wantError(v.t, v.Loaded(), nil)
		case p2p.Left:
			delete(v.seats, e.Seat)
		case p2p.Joined, p2p.Returned:
			v.seats[e.Seat] = p2p.Joined
		case p2p.Absent:
			v.seats[e.Seat] = p2p.Absent
		case p2p.Desync:
			v.t.Fatalf("%+v", e)
		}
	}
}

// forgetful is the referee's game without its memory of the frames that it has stepped.
type forgetful struct{ *referee.Game }

func (f forgetful) Load(state []byte) error {
	f.Reset()
	return f.Game.Load(state)
}

// goTo seeks in a replay that is held, and counts the steps afresh.
func (v *viewer) goTo(match, frame int) {
	v.t.Helper()
	v.steps, v.shown = 0, 0
	wantError(v.t, v.SeekMatch(match, frame), nil)
	for range 100 {
		v.advance()
		if v.tick.Status == p2p.Paused {
			return
		}
	}
	v.t.Fatalf("no arrival at frame %d of match %d: %+v", frame, match, v.tick)
}

// The file has two matches, a late joiner, a repair, and a jump over an absence.
func TestSeekAgreesWithPlayingThrough(t *testing.T) {
	for _, rules := range []p2p.Rules{{}, {SaveConfirmedOnly: true}} {
		o := recorded(t)
		rules.Players, rules.MinPlayers, rules.Timeout = 4, 3, time.Minute
		tb := &table{Network: p2ptest.New(1, clean), t: t, corrupted: true}
		a, b, c := tb.host(p2ptest.Machine{}, options, rules), tb.join(p2ptest.Machine{}, options), tb.join(p2ptest.Machine{}, o)
		tb.untilPlaying(a, b, c)
		tb.Run(25 * time.Second)
		c.game.Corrupt(1)
		tb.Run(5 * time.Second)
		for _, loss := range []float64{1, 0} {
			for _, to := range []*p2ptest.Peer{a.Peer, b.Peer, nil} {
				tb.Shape(c.Peer, to, p2p.Conditions{Delay: 25 * ms, Loss: loss})
			}
			tb.Run(4*time.Second + time.Duration(loss)*16*time.Second)
		}
		tb.join(p2ptest.Machine{}, options)
		tb.Run(12 * time.Second)
		wantError(t, a.Finish(a.tick.Frame), nil)
		tb.Run(15 * time.Second)
		wantError(t, c.Close(), nil)
		synctest.Test(t, func(t *testing.T) { seekAtRandom(t, o.Record) })
	}
}

func seekAtRandom(t *testing.T, file string) {
	type moment struct {
		state string
		seats [4]p2p.EventType
	}
	now := func(v *viewer) moment {
		return moment{string(v.Save(nil)), [4]p2p.EventType{v.seats[0], v.seats[1], v.seats[2], v.seats[3]}}
	}
	whole, seen := newViewer(t, openReplay(t, file, options), forgetful{new(referee.Referee).NewGame()}), map[[2]int]moment{}
	for whole.Wait(t.Context()) == nil {
		whole.advance()
		if whole.tick.Status == p2p.Playing {
			seen[[2]int{whole.Lobby().Match, whole.tick.Frame}] = now(whole)
		}
	}
	matches := whole.Recorded()
	if len(matches) != 2 || len(seen) >= matches[0].Last+matches[1].Last {
		t.Fatalf("%+v with %d states: the file needs two matches and a gap", matches, len(seen))
	}
	rng := rand.New(rand.NewPCG(1, 2))
	fresh := newViewer(t, openReplay(t, file, options), forgetful{new(referee.Referee).NewGame()})
	for _, v := range []*viewer{whole, fresh} {
		wantError(t, v.Hold(), nil)
		for i := range 600 {
			m := matches[i/50%2]
			frame, was := []int{m.First, m.Last, rng.IntN(m.Last), rng.IntN(m.Last), min(v.tick.Frame+1, m.Last)}[rng.IntN(5)], v.tick.Frame
			v.goTo(m.Match, frame)
			for _, ok := seen[[2]int{m.Match, frame}]; !ok; _, ok = seen[[2]int{m.Match, frame}] {
				frame++
			}
			if v.tick.Frame != frame || now(v) != seen[[2]int{m.Match, frame}] || len(v.Lobby().Players) != len(v.seats) {
				t.Fatalf("seek %d, to frame %d of match %d: %+v, seats %v", i, frame, m.Match, v.tick, v.seats)
			}
			if v.shown > 0 || v.steps > 600 && (v == whole || frame < was && i%50 > 0) || frame < was && v.tick.From > frame {
				t.Fatalf("from frame %d to %d took %d steps, and showed %d: %+v", was, frame, v.steps, v.shown, v.tick)
			}
		}
	}
}

func TestSeekInAStoredFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		game := &adder{}
		v := newViewer(t, openReplay(t, fixture, p2p.Options{Game: "adder/1", SelfTest: true}), game)
		matches := v.Recorded()
		wantError(t, v.Seek(matches[0].Last+1), p2p.ErrInvalid, "holds frames 0 to")
		wantError(t, v.Seek(-1), p2p.ErrInvalid)
		wantError(t, v.SeekMatch(2, 0), p2p.ErrInvalid, "match 2")
		for range 2 { // the second time from its end
			wantError(t, v.SeekMatch(1, 3), nil)
			v.shown = 0
			for v.Wait(t.Context()) == nil {
				v.advance()
			}
			if game.sum != 0x3a452d37d35bf654 || v.shown != matches[1].Last-3 {
				t.Errorf("the sum is %#x after %d steps of %+v", game.sum, v.shown, matches)
			}
		}
	})
}

func TestSingleStepsAndAChangeOfSpeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := newViewer(t, openReplay(t, fixture, p2p.Options{Game: "adder/1", ReplaySpeed: 0.01}), &adder{})
		for range 3 {
			wantError(t, v.SingleStep(), nil)
		}
		for range 20 {
			v.advance()
		}
		if v.tick.Frame != 3 || v.shown != 3 || v.tick.Status != p2p.Paused {
			t.Fatalf("%d steps shown: %+v", v.shown, v.tick)
		}
		wantError(t, v.Resume(), nil)
		v.advance() // the next frame is now over a second away
		wantError(t, v.SetReplaySpeed(math.NaN()), p2p.ErrInvalid)
		wantError(t, v.SetReplaySpeed(2), nil)
		began := time.Now()
		for v.tick.Frame < 34 && v.Wait(t.Context()) == nil {
			v.advance()
		}
		if took := time.Since(began); took < 230*ms || took > 280*ms {
			t.Errorf("30 frames at twice the speed took %v", took)
		}
	})
}

// stepCount's state is the number of its steps.
type stepCount struct{ n uint64 }

func (g *stepCount) Save(buf []byte) []byte { return binary.BigEndian.AppendUint64(buf, g.n) }
func (g *stepCount) Step(p2p.Step)          { g.n++ }

func (g *stepCount) Load(state []byte) error {
	g.n = binary.BigEndian.Uint64(state)
	return nil
}

func TestSeekWithPlan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var game stepCount
		var steps int
		run := func(room *p2p.Room, to int, inputs ...[]byte) {
			saved := map[int][]byte{}
			for tick := (p2p.Tick{Frame: -1}); tick.Frame != to; {
				wantError(t, room.Wait(t.Context()), nil)
				var requests []p2p.Request
				var err error
				tick, requests, err = room.Plan(inputs...)
				wantError(t, err, nil)
				for _, r := range requests {
					switch r.Do {
					case p2p.DoStep:
						game.n, steps = game.n+1, steps+1
					case p2p.DoLoad:
						wantError(t, game.Load(r.State), nil)
						clear(r.State) // it is the game's now
					case p2p.DoSave:
						if !r.ChecksumOnly {
							saved[r.Frame] = game.Save(nil)
						}
						wantError(t, room.Saved(r.Frame, game.n), nil)
					case p2p.DoShare:
						wantError(t, room.Shared(r.Frame, saved[r.Frame]), nil)
					}
				}
			}
		}
		o := recorded(t)
		live, err := p2p.Local(o, p2p.Rules{})
		wantError(t, err, nil)
		run(live, 3000, nil)
		wantError(t, live.Seek(0), p2p.ErrUsage, "live")
		wantError(t, live.Close(), nil)
		room := openReplay(t, o.Record, options)
		wantError(t, room.Hold(), nil)
		for i, frame := range []int{2900, 1500, 1499, 7, 2000} {
			steps = 0
			wantError(t, room.Seek(frame), nil)
			run(room, frame)
			if int(game.n) != frame || i > 0 && steps > 600 {
				t.Errorf("frame %d has the state %d, after %d steps", frame, game.n, steps)
			}
		}
	})
}

func TestLookBackPlaysTheLastSecondsWhileTheMatchGoesOn(t *testing.T) {
	for name, rules := range map[string]p2p.Rules{
		"mesh": {}, "served": {Topology: p2p.Served}, "few saves": {SaveConfirmedOnly: true}, "no window": {Window: p2p.None},
	} {
		t.Run(name, func(t *testing.T) {
			tb := &table{Network: p2ptest.New(1, lossy), t: t, summing: rules.Window == p2p.None}
			o := recorded(t)
			o.LookBack = 5 * time.Second
			a := tb.host(p2ptest.Machine{}, o, rules)
			_, err := a.LookBack(time.Second)
			wantError(t, err, p2p.ErrUsage, "nothing has been played")
			b := tb.join(p2ptest.Machine{}, options)
			_, err = b.LookBack(time.Second)
			wantError(t, err, p2p.ErrUsage, "Options.LookBack")
			tb.untilPlaying(a, b)
			states := map[[2]int]string{}
			for _, c := range []struct{ after, length time.Duration }{{time.Second, 3 * time.Second}, {20 * time.Second, 3 * time.Second}, {333 * ms, time.Minute}} {
				tb.Run(c.after)
				end := a.tick.Confirmed
				first := max(0, end-60*min(int(c.length/time.Second), 5))
				room, err := a.LookBack(c.length)
				wantError(t, err, nil)
				v, began := newViewer(t, room, new(referee.Referee).NewGame()), tb.Now()
				for v.tick.Status != p2p.Ended && tb.Now()-began < time.Minute {
					v.advance()
					if v.tick.Status == p2p.Playing {
						states[[2]int{0, v.tick.Frame}] = string(v.Save(nil))
					}
					tb.Run(time.Second / 60)
				}
				frames := int((tb.Now() - began) / (time.Second / 60))
				if v.tick.Frame != end || v.shown != end-first || frames > v.shown+5 || len(v.seats) != 2 || !slices.Equal(v.Recorded(), []p2p.RecordedMatch{{0, first, end}}) {
					t.Fatalf("for frames %d to %d, %d were shown in %d ticks: %+v, %v", first, end, v.shown, frames, v.tick, v.Recorded())
				}
				wantError(t, v.Close(), nil)
			}
			wantError(t, a.Close(), nil)
			view(t, o.Record).agree(t, &viewing{states: states}, 400)
		})
	}
}

func TestLookBackOutlastsItsMatch(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, lossy), t: t}
	ready := []p2p.Player{{Ready: true}}
	a := tb.host(p2ptest.Machine{}, p2p.Options{Game: options.Game, LookBack: time.Second, Players: ready}, p2p.Rules{Start: p2p.WhenReady, Players: 1})
	tb.until("loading", time.Second, func() bool { return len(a.saw(p2p.Loading)) == 1 })
	wantError(t, a.Loaded(), nil)
	tb.Run(3 * time.Second)
	wantError(t, a.Finish(a.tick.Frame+5), nil)
	tb.Run(3 * time.Second)
	room, err := a.LookBack(time.Second)
	wantError(t, err, nil)
	defer room.Close()
	if got := room.Recorded(); len(a.ends) != 1 || got[0].Last != a.ends[0] || got[0].First != a.ends[0]-60 {
		t.Errorf("the match ended at %v, and the look-back has %+v", a.ends, got)
	}
}

func TestSeekToFrameZeroRewindsAnyReplay(t *testing.T) {
	for _, rules := range []p2p.Rules{{MinPlayers: 1}, {MinPlayers: 1, NoRollback: true}} {
		o, net := options, p2ptest.New(1, clean)
		host, err := net.Host(p2ptest.Machine{}, o, rules)
		wantError(t, err, nil)
		run(t, net, host, 60, nil)
		net.Run(2 * time.Second)
		o.Record = filepath.Join(t.TempDir(), "match")
		late, err := net.Join(p2ptest.Machine{}, o, host.Code())
		wantError(t, err, nil)
		run(t, net, late, 60, nil)
		net.Run(3 * time.Second)
		wantError(t, late.Close(), nil)

		replay, err := p2p.Replay(o.Record, options)
		wantError(t, err, nil)
		wantError(t, replay.Hold(), nil)
		m, game := replay.Recorded()[0], &runners{}
		for _, frame := range []int{m.Last, 0} {
			wantError(t, replay.Seek(frame), nil)
			var tick p2p.Tick
			for range 3 {
				tick, err = replay.Advance(game)
				wantError(t, err, nil)
			}
			if m.First == 0 || tick.Frame != max(frame, m.First) {
				t.Errorf("in %+v, Seek(%d) has led to frame %d", m, frame, tick.Frame)
			}
		}
		wantError(t, replay.Close(), nil)
	}
}
