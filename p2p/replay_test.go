package p2p_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/report"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

var rough = p2p.Conditions{Delay: 70 * ms, Jitter: 20 * ms, Loss: 0.1}

func recorded(t *testing.T) p2p.Options {
	return p2p.Options{Game: options.Game, Record: filepath.Join(t.TempDir(), "match.replay")}
}

// viewing is what a game saw of a replay.
type viewing struct {
	player
	replay.Summary
	states map[[2]int]string // by match and frame
}

// watch closes a room and plays its replay, in which every checksum must be asked for and match.
func watch(t *testing.T, room *p2p.Room, o p2p.Options) *viewing {
	t.Helper()
	if err := room.Close(); err != nil {
		t.Fatal(err)
	}
	v := view(t, o.Record)
	checksums := 0
	for _, m := range v.Matches {
		checksums += m.Checksums
	}
	if v.Cut || checksums == 0 || v.game.Saves != checksums || len(v.saw(p2p.Desync)) > 0 {
		t.Fatalf("%d saves for %+v; events %+v", v.game.Saves, v.Summary, v.events)
	}
	return v
}

func view(t *testing.T, file string) *viewing {
	t.Helper()
	reader, err := replay.Open(files.Disk{}, file)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	v := &viewing{Summary: reader.Summary, states: map[[2]int]string{}}
	v.game = new(referee.Referee).NewGame()
	synctest.Test(t, func(t *testing.T) {
		room, err := p2p.Replay(file, options)
		if err != nil {
			t.Fatal(err)
		}
		defer room.Close()
		saves := 0
		for room.Wait(t.Context()) == nil {
			before := v.game.Saves
			tick, err := room.Advance(rewinder{v.game}, []byte("ignored"))
			if err != nil {
				t.Fatal(err)
			}
			saves, v.events = saves+v.game.Saves-before, append(v.events, tick.Events...)
			if tick.Status == p2p.Playing {
				v.states[[2]int{room.Lobby().Match, tick.Frame}] = string(v.game.Save(nil))
			}
			for _, e := range tick.Events {
				if e.Type == p2p.Finished {
					v.ends = append(v.ends, v.game.Frame())
					v.game.Reset()
				} else if e.Type == p2p.Loading && room.Loaded() != nil {
					t.Fatal("Loaded failed")
				}
			}
		}
		v.game.Saves = saves
	})
	return v
}

// rewinder fails if a replay takes a game back, which is what a rollback would look like.
type rewinder struct{ *referee.Game }

func (r rewinder) Load(state []byte) error {
	was := r.Frame()
	if err := r.Game.Load(state); err != nil || r.Frame() >= was {
		return err
	}
	return errors.New("the replay went back")
}

// agree demands that two replays have the same state wherever they have the same frame.
func (v *viewing) agree(t *testing.T, other *viewing, atLeast int) {
	t.Helper()
	common := 0
	for at, state := range v.states {
		if theirs, ok := other.states[at]; ok && theirs != state {
			t.Fatalf("the replays differ in match and frame %v", at)
		} else if ok {
			common++
		}
	}
	if common < atLeast {
		t.Errorf("the replays have %d frames in common, want %d", common, atLeast)
	}
}

func TestReplaysReproduceARoomsWholeLife(t *testing.T) {
	for name, rules := range map[string]p2p.Rules{
		"mesh": {}, "served": {Topology: p2p.Served}, "few saves": {SaveConfirmedOnly: true},
	} {
		t.Run(name, func(t *testing.T) {
			rules.Players, rules.MinPlayers, rules.InputDelay, rules.Window = 3, 2, p2p.None, 20
			tb := &table{Network: p2ptest.New(1, rough), t: t}
			first, second, late, watcher := recorded(t), recorded(t), recorded(t), recorded(t)
			first.Settings, late.Players, watcher.Spectate = []byte("map"), []p2p.Player{{Name: "late", Data: []byte{7}}}, true
			a, b := tb.host(p2ptest.Machine{}, first, rules), tb.join(p2ptest.Machine{}, second)
			tb.untilPlaying(a, b)
			tb.Run(3 * time.Second)
			c, d := tb.join(p2ptest.Machine{}, late), tb.join(p2ptest.Machine{}, watcher)
			tb.untilPlaying(c, d)
			tb.Run(3 * time.Second)
			if err := b.Finish(b.tick.Frame); err != nil {
				t.Fatal(err)
			}
			tb.Run(8 * time.Second)
			if rollbacks := b.Stats().Rollbacks; rollbacks < 30 || len(a.ends) != 1 {
				t.Fatalf("%d rollbacks, ends %v", rollbacks, a.ends)
			}

			whole := watch(t, a.Room, first)
			m := whole.Matches[0]
			if want := map[bool]int{false: m.Steps, true: (m.Steps + 7) / 8}[rules.SaveConfirmedOnly]; m.Steps != a.ends[0] || m.Checksums != want {
				t.Errorf("the match ended at %d, and the replay has %+v", a.ends[0], m)
			}
			if joined := whole.saw(p2p.Joined); len(joined) != 3 || m.Players[2].Name != "late" || string(m.Settings) != "map" {
				t.Errorf("%+v, %+v", joined, m)
			}
			for p, o := range map[*player]p2p.Options{b: second, c: late, d: watcher} {
				v := watch(t, p.Room, o)
				v.agree(t, whole, 400)
				if len(v.Matches) != 2 || !slices.Equal(v.ends, a.ends) || (v.Matches[0].First == 0) != (p == b) || len(v.saw(p2p.Joined)) != 3 {
					t.Errorf("peer %d: ends %v, %+v, %+v", p.Room.Peer(), v.ends, v.Matches, v.events)
				}
			}
		})
	}
}

// trio is three players in a match, the first and the last with these options.
func trio(t *testing.T, seed uint64, rules p2p.Rules, first, last p2p.Options) (tb *table, a, c *player) {
	rules.Players = 3
	tb = &table{Network: p2ptest.New(seed, lossy), t: t}
	a = tb.host(p2ptest.Machine{}, first, rules)
	tb.join(p2ptest.Machine{}, options)
	c = tb.join(p2ptest.Machine{}, last)
	tb.untilPlaying(tb.players...)
	tb.Run(2 * time.Second)
	return tb, a, c
}

func TestReplayOfAPeerThatWasRepaired(t *testing.T) {
	for seed := range uint64(4) {
		right, wrong := recorded(t), recorded(t)
		if seed%2 == 0 {
			wrong.DesyncReports = t.TempDir() // the right state is then of the first wrong frame
		}
		tb, a, c := trio(t, seed, p2p.Rules{SaveConfirmedOnly: seed >= 2}, right, wrong)
		tb.corrupted = true
		c.game.Corrupt(1)
		tb.until("repaired", 5*time.Second, func() bool { return len(c.saw(p2p.Repaired)) == 1 })
		tb.Run(2 * time.Second)
		v := watch(t, c.Room, wrong)
		if v.agree(t, watch(t, a.Room, right), 240); v.Matches[0].Reloads != 1 {
			t.Errorf("seed %d: %+v", seed, v.Matches)
		}
	}
}

func TestReplayOfAPeerThatStayedWrongNamesTheFrame(t *testing.T) {
	wrong := recorded(t)
	tb, _, c := trio(t, 1, p2p.Rules{NoRepair: true}, options, wrong)
	tb.corrupted = true
	frame := c.game.Corrupt(1)
	tb.Run(2 * time.Second)
	_ = c.Close()
	if got := view(t, wrong.Record).saw(p2p.Desync); len(got) != 1 || got[0].Frame != frame {
		t.Errorf("got %+v, want frame %d", got, frame)
	}
}

// A peer that nobody hears confirms frames with inputs of its own that the others never use.
func TestReplayLeavesOutFramesThatASealUndid(t *testing.T) {
	for seed := range uint64(4) {
		stays, cut := recorded(t), recorded(t)
		tb, a, c := trio(t, seed, p2p.Rules{}, stays, cut)
		for _, loss := range []float64{1, 0} {
			for _, to := range []*p2ptest.Peer{a.Peer, tb.players[1].Peer, nil} {
				tb.Shape(c.Peer, to, p2p.Conditions{Delay: 50 * ms, Loss: loss})
			}
			tb.Run(3 * time.Second)
		}
		v, whole := watch(t, c.Room, cut), watch(t, a.Room, stays)
		if v.agree(t, whole, 150); v.Matches[0].Reloads == 0 || len(whole.saw(p2p.Absent)) != 1 || len(whole.saw(p2p.Returned)) != 1 {
			t.Errorf("seed %d: %+v, %+v", seed, v.Matches, whole.events)
		}
	}
}

// Under heavy loss a guest may hear of the end before it hears that all have the last frames.
func TestReplayOfAFinishedMatchHasItsEnd(t *testing.T) {
	for seed := range uint64(12) {
		o := recorded(t)
		tb, a, c := trio(t, seed, p2p.Rules{}, options, o)
		tb.Shape(tb.players[1].Peer, c.Peer, p2p.Conditions{Delay: 150 * ms, Loss: 0.8})
		if err := a.Finish(a.tick.Frame + 30); err != nil {
			t.Fatal(err)
		}
		tb.until("finished", 5*time.Second, func() bool { return len(c.ends) == 1 })
		if v := watch(t, c.Room, o); !slices.Equal(v.ends, c.ends) {
			t.Errorf("seed %d: the replay ends at %v, and the match at %v", seed, v.ends, c.ends)
		}
	}
}

func TestDesyncReportHasBothStates(t *testing.T) {
	o := p2p.Options{Game: options.Game, DesyncReports: filepath.Join(t.TempDir(), "new", "folder")}
	tb, _, c := trio(t, 1, p2p.Rules{}, options, o)
	tb.corrupted = true
	outcome := func(kind p2p.EventType, n int) p2p.Event {
		t.Helper()
		tb.until(string(kind), time.Hour, func() bool { return len(c.saw(kind)) == n })
		tb.Run(time.Second)
		return c.saw(kind)[n-1]
	}
	names := map[string]bool{}
	for n := 1; n <= 2; n++ {
		frame := c.game.Corrupt(5)
		e := outcome(p2p.DesyncReport, n)
		r, err := report.Read(files.Disk{}, e.Text)
		if err != nil {
			t.Fatal(err)
		}
		d := r.Diff()
		if e.Frame != frame || d.Frame != frame || d.Game != o.Game || d.Peer != 2 || d.Differing != 1 || r.Own[18] != 5 || len(d.Steps) != 8 {
			t.Errorf("for frame %d, %+v and\n%v", frame, e, d)
		}
		if len(d.Fields) != 1 || d.Fields[0].String() != "flaw: 5 against 0" {
			t.Errorf("the fields are %v", d.Fields)
		}
		names[e.Text] = true
	}
	if found, _ := filepath.Glob(filepath.Join(o.DesyncReports, "*")); !slices.Equal(found, slices.Sorted(maps.Keys(names))) || len(found) != 2 {
		t.Errorf("the folder has %q", found)
	}

	if err := errors.Join(os.RemoveAll(o.DesyncReports), os.WriteFile(o.DesyncReports, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	c.game.Corrupt(5)
	outcome(p2p.ReportFailed, 1)
	tb.advances(50, time.Second, c)
}

func TestBadFilesAreRefusedBeforeEntering(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	host := tb.host(p2ptest.Machine{}, options, p2p.Rules{})
	taken, fresh := recorded(t), recorded(t)
	if err := os.WriteFile(taken.Record, []byte("precious"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, o := range map[string]p2p.Options{
		"another name":   taken,
		"to record in":   {Game: options.Game, Record: filepath.Join(taken.Record, "below")},
		"desync reports": {Game: options.Game, DesyncReports: taken.Record},
	} {
		_, err := tb.Host(p2ptest.Machine{}, o, p2p.Rules{})
		wantError(t, err, p2p.ErrInvalid, want)
		_, err = tb.Join(p2ptest.Machine{}, o, host.Code())
		wantError(t, err, p2p.ErrInvalid, want)
	}
	_, err := tb.Join(p2ptest.Machine{}, fresh, "0000-0000-0000")
	wantError(t, err, p2p.ErrNoRoom)
	tb.Run(time.Second)
	content, _ := os.ReadFile(taken.Record)
	if _, err := os.Stat(fresh.Record); !errors.Is(err, fs.ErrNotExist) || string(content) != "precious" || len(host.saw(p2p.Joined)) != 1 {
		t.Errorf("%v, %q, %+v", err, content, host.events)
	}
}
