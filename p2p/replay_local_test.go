package p2p_test

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// fixture is of format version 1, and is never made anew: two matches of adder under
// WhenReady, of which the first is finished and gains a second player.
const fixture = "../internal/replay/testdata/v1.replay"

var adderOptions = p2p.Options{Game: "adder/1"}

// adder is the fixture's game, so its rules must stay as they are.
type adder struct{ sum uint64 }

func (g *adder) Save(buf []byte) []byte { return binary.BigEndian.AppendUint64(buf, g.sum) }

func (g *adder) Load(state []byte) error {
	_, err := binary.Decode(state, binary.BigEndian, &g.sum)
	return err
}

func (g *adder) Step(step p2p.Step) {
	g.sum = g.sum*31 + step.Seed
	all := slices.Concat(slices.Concat(step.Inputs...), step.Settings)
	for _, c := range step.Changes {
		all = append(append(append(all, c.Kind...), c.Name...), c.Data...)
	}
	for _, b := range all {
		g.sum = g.sum*31 + uint64(b)
	}
}

func openReplay(t *testing.T, file string, o p2p.Options) *p2p.Room {
	t.Helper()
	room, err := p2p.Replay(file, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { room.Close() })
	return room
}

// playAdder runs a room until it ends or each says so, and lists its events with their reasons.
func playAdder(t *testing.T, room *p2p.Room, game *adder, each func(p2p.Tick) (stop bool)) (events []string) {
	t.Helper()
	for n := byte(0); room.Wait(t.Context()) == nil; n++ {
		tick, err := room.Advance(game, [][]byte{{n}, {1, n}}[:len(room.Seats())]...)
		for _, e := range tick.Events {
			if events = append(events, string(e.Type)+e.Reason); e.Type == p2p.Loading {
				err = errors.Join(err, room.Loaded())
			} else if e.Type == p2p.Finished {
				err = errors.Join(err, room.SetReady(true))
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		if each != nil && each(tick) {
			break
		}
	}
	return events
}

func TestFormatVersion1StillPlays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room, game := openReplay(t, fixture, adderOptions), &adder{}
		events := playAdder(t, room, game, nil)
		want := []string{"joined", "loading", "started", "joined", "finished", "loading", "started", "dismissedreplay_ended"}
		lobby := room.Lobby()
		if !slices.Equal(events, want) || game.sum != 0x3a452d37d35bf654 || lobby.Match != 1 || string(lobby.Settings) != "to 10" || lobby.Players[1].Name != "blue" {
			t.Errorf("got %q, the sum %#x, %+v", events, game.sum, lobby)
		}
		wantError(t, room.Wait(t.Context()), p2p.ErrEnded, "replay_ended")
	})
}

func TestReplayThatWasCutPlaysAndSaysSo(t *testing.T) {
	whole, err := os.ReadFile(fixture)
	file := filepath.Join(t.TempDir(), "cut.replay")
	if err := errors.Join(err, os.WriteFile(file, whole[:len(whole)-20], 0o600)); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		events := playAdder(t, openReplay(t, file, adderOptions), &adder{}, nil)
		if !slices.Contains(events, "finished") || slices.Contains(events, "desync") || events[len(events)-1] != "dismissedreplay_cut" {
			t.Errorf("got %q", events)
		}
	})
}

func TestReplayRefusals(t *testing.T) {
	_, err := p2p.Replay(fixture, p2p.Options{Game: "adder/2"})
	wantError(t, err, p2p.ErrMismatch, `"adder/1"`, `"adder/2"`)
	_, err = p2p.Replay("doc.go", adderOptions)
	wantError(t, err, p2p.ErrBadReplay, "not a Tandem replay")
	_, err = p2p.Replay(t.TempDir(), adderOptions)
	wantError(t, err, p2p.ErrBadReplay, "not a file")
	_, err = p2p.Replay("missing", adderOptions)
	wantError(t, err, fs.ErrNotExist, `"missing"`)
	for _, speed := range []float64{-1, 1001, math.NaN()} {
		_, err = p2p.Replay(fixture, p2p.Options{Game: "adder/1", ReplaySpeed: speed})
		wantError(t, err, p2p.ErrInvalid, "speed")
	}
}

func TestReplayKeepsItsSpeedAndPauses(t *testing.T) {
	for _, speed := range []float64{0.1, 1, 4} {
		synctest.Test(t, func(t *testing.T) {
			room, game := openReplay(t, fixture, p2p.Options{Game: "adder/1", ReplaySpeed: speed}), &adder{}
			var last p2p.Tick
			until := func(done func() bool) {
				playAdder(t, room, game, func(tick p2p.Tick) bool { last = tick; return done() })
			}
			until(func() bool { return last.Frame == 5 })
			began := time.Now()
			if err := room.Hold(); err != nil {
				t.Fatal(err)
			}
			if until(func() bool { return time.Since(began) > time.Minute }); last.Status != p2p.Paused || last.Frame != 5 {
				t.Errorf("while held: %+v", last)
			}
			if err := room.Resume(); err != nil {
				t.Fatal(err)
			}
			began = time.Now()
			until(func() bool { return last.Frame == 35 })
			if got := time.Since(began).Seconds() * speed; math.Abs(got-0.5) > 0.05 {
				t.Errorf("at speed %v, 30 frames took %.2f s of the match's time", speed, got)
			}
		})
	}
}

func TestOrdersInAReplay(t *testing.T) {
	room := openReplay(t, fixture, adderOptions)
	for _, err := range []error{room.AddPlayer(p2p.Player{}), room.SetSettings(nil), room.Remove(0, ""), room.NewCode(), room.Loaded(), room.Saved(0, 0)} {
		wantError(t, err, p2p.ErrUsage)
	}
	stats := room.Stats()
	if room.Finish(1) != nil || room.Code() != "" || room.Peer() != -1 || room.Rules().Start != p2p.WhenReady || stats.Peers[0].Path != p2p.NoPath {
		t.Errorf("%+v, %+v", room.Rules(), stats)
	}
}

func TestRecordAndReplayWithPlan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := recorded(t)
		run := func(room *p2p.Room, game *adder) (desyncs, saves int) {
			var first []byte
			for tick := (p2p.Tick{}); tick.Frame < 50 && room.Wait(t.Context()) == nil; {
				var requests []p2p.Request
				var err error
				tick, requests, err = room.Plan([]byte{byte(tick.Frame)})
				for _, r := range requests {
					switch r.Do {
					case p2p.DoStep:
						game.Step(r.Step)
					case p2p.DoLoad:
						err = errors.Join(err, game.Load(r.State))
					case p2p.DoSave:
						first, saves, err = game.Save(nil), saves+1, errors.Join(err, room.Saved(r.Frame, game.sum))
					case p2p.DoShare:
						_, _, early := room.Plan(nil)
						wantError(t, early, p2p.ErrUsage, "frame 0")
						err = errors.Join(err, room.Shared(r.Frame, first))
					}
				}
				if err != nil {
					t.Fatal(err)
				}
				if slices.ContainsFunc(tick.Events, func(e p2p.Event) bool { return e.Type == p2p.Desync }) {
					desyncs++
				}
			}
			return desyncs, saves
		}
		room, err := p2p.Local(o, p2p.Rules{})
		if err != nil {
			t.Fatal(err)
		}
		live, again := &adder{sum: 99}, &adder{}
		if run(room, live); room.Close() != nil {
			t.Fatal(room.Close())
		}
		if desyncs, saves := run(openReplay(t, o.Record, options), again); desyncs != 0 || saves != 50 || *again != *live {
			t.Errorf("%d desyncs in %d saves; the sum is %d, and was %d", desyncs, saves, again.sum, live.sum)
		}
	})
}

func TestAReplayHasWhatTheGameDidJustBeforeClosing(t *testing.T) {
	type score struct{ Points int32 }
	schema := &replica.Schema{}
	scores, _ := replica.Register[score](schema, "score")
	for _, background := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			o := recorded(t)
			o.Schema = schema
			live, err := p2p.Local(o, p2p.Rules{NoRollback: true})
			wantError(t, err, nil)
			for tick := (p2p.Tick{}); tick.Frame < 10 && live.Wait(t.Context()) == nil; {
				tick, err = live.Advance(nil)
				wantError(t, err, nil)
			}
			wantError(t, scores.SetSingleton(live.World(), score{7}), nil)
			if background {
				live.BeginClose()
			}
			wantError(t, live.Close(), nil)
			room := openReplay(t, o.Record, o)
			for room.Wait(t.Context()) == nil {
				_, err = room.Advance(nil)
				wantError(t, err, nil)
			}
			if got, _ := scores.Singleton(room.World()); got.Points != 7 {
				t.Errorf("closed in the background %v: the score is %+v", background, got)
			}
		})
	}
}
