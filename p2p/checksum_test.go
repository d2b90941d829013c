// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/internal/report"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// summingTable has games with their own checksum. The last player has these options.
func summingTable(t *testing.T, rules p2p.Rules, last p2p.Options) (*table, *player) {
	tb := &table{Network: p2ptest.New(1, clean), t: t, summing: true}
	tb.host(p2ptest.Machine{}, options, rules)
	for len(tb.players) < rules.Players-1 {
		tb.join(p2ptest.Machine{}, options)
	}
	p := tb.join(p2ptest.Machine{}, last)
	tb.untilPlaying(tb.players...)
	tb.Run(3 * time.Second)
	return tb, p
}

func TestALockstepGameWithItsOwnChecksumIsSeldomSaved(t *testing.T) {
	for players, apart := range map[int]int{2: 1 << 20, 3: 8} {
		tb, _ := summingTable(t, p2p.Rules{Players: players, Window: p2p.None}, options)
		for i, p := range tb.players {
			if frames := p.tick.Frame; frames < 150 || p.game.Saves != 1+frames/apart {
				t.Errorf("player %d of %d: %d saves in %d frames", i, players, p.game.Saves, frames)
			}
		}
	}
}

func TestAnOwnChecksumFindsADesyncAtItsFirstFrame(t *testing.T) {
	for _, rules := range []p2p.Rules{{Players: 2}, {Players: 2, Window: p2p.None}, {Players: 3, Window: p2p.None}} {
		for _, folder := range []string{"", t.TempDir()} {
			tb, p := summingTable(t, rules, p2p.Options{Game: options.Game, DesyncReports: folder})
			watcher := tb.spectate(0) // it needs a state that nobody has saved
			tb.untilPlaying(watcher)
			tb.corrupted = true
			frame := p.game.Corrupt(5)
			tb.until("repaired", 5*time.Second, func() bool { return len(p.saw(p2p.Repaired)) > 0 })
			tb.advances(110, 2*time.Second, tb.players...)
			if found := p.saw(p2p.Desync); len(found) != 1 || found[0].Frame != frame || p.game.Flaw() != 0 {
				t.Errorf("%+v: for frame %d, %+v and flaw %d", rules, frame, found, p.game.Flaw())
			}
			if folder == "" {
				continue
			}
			tb.until("reported", time.Hour, func() bool { return len(p.saw(p2p.DesyncReport)) > 0 })
			r, err := report.Read(files.Disk{}, p.saw(p2p.DesyncReport)[0].Text)
			if err != nil || r.StateFrame != frame || r.Diff().Differing != 1 {
				t.Errorf("%+v: for frame %d, the report %+v, %v", rules, frame, r, err)
			}
		}
	}
}

func TestALockstepPlayerThatConfirmedFramesAloneIsSentNoState(t *testing.T) {
	for phase := range 8 {
		tb, p := summingTable(t, p2p.Rules{Players: 3, Window: p2p.None, InputDelay: 5}, options)
		tb.Run(time.Duration(phase) * time.Second / 60)
		p.Uplink().Set(p2p.Conditions{Loss: 1})
		tb.Run(150 * ms)
		p.Freeze(time.Second)
		tb.After(time.Second, func() { p.Uplink().Set(p2p.Conditions{}) })
		tb.returns(p, 3*time.Second)
		if sent := len(p.saw(p2p.Transfer)); sent > 0 || p.game.Transfers != 1 {
			t.Errorf("%d transfer events, and %d states loaded", sent, p.game.Transfers)
		}
	}
}

// playBack returns the frames that a replay has stepped, and those at which it found a desync. each sees every tick.
func playBack(t *testing.T, file string, o p2p.Options, game p2p.Game, each func(p2p.Tick)) (frames int, desyncs []int) {
	synctest.Test(t, func(t *testing.T) {
		for room := openReplay(t, file, o); room.Wait(t.Context()) == nil; {
			tick, err := room.Advance(game)
			if err != nil {
				t.Fatal(err)
			}
			frames = max(frames, tick.Frame)
			each(tick)
			for _, e := range tick.Events {
				switch e.Type {
				case p2p.Desync:
					desyncs = append(desyncs, e.Frame)
				case p2p.Loading:
					wantError(t, room.Loaded(), nil)
				}
			}
		}
	})
	return frames, desyncs
}

func TestAReplayWithOwnChecksumsVerifies(t *testing.T) {
	for _, window := range []int{8, p2p.None} {
		o := recorded(t)
		_, p := summingTable(t, p2p.Rules{Players: 2, Window: window}, o)
		wantError(t, p.Close(), nil)
		game := referee.Summing{Game: new(referee.Referee).NewGame()}
		if frames, desyncs := playBack(t, o.Record, options, game, func(p2p.Tick) {}); frames < 150 || len(desyncs) > 0 || game.Saves > 0 {
			t.Errorf("%d frames, with %d saves and desyncs at %v", frames, game.Saves, desyncs)
		}
		game, wrong := referee.Summing{Game: new(referee.Referee).NewGame()}, 0
		_, desyncs := playBack(t, o.Record, options, game, func(tick p2p.Tick) {
			if wrong == 0 && tick.Frame >= 50 {
				wrong = game.Corrupt(1)
			}
		})
		if len(desyncs) != 1 || desyncs[0] != wrong {
			t.Errorf("desyncs at %v, for a flaw in frame %d", desyncs, wrong)
		}
	}
}

type summingAdder struct{ adder }

func (g *summingAdder) StateChecksum() uint64 { return g.sum }

func TestAReplayFromBeforeAGameHadItsOwnChecksumVerifies(t *testing.T) {
	for _, selfTest := range []bool{false, true} {
		o := adderOptions
		o.SelfTest = selfTest
		if frames, desyncs := playBack(t, fixture, o, &summingAdder{}, func(p2p.Tick) {}); frames == 0 || len(desyncs) > 0 {
			t.Errorf("%d frames, and desyncs at %v", frames, desyncs)
		}
	}
}

// mixedTable has a host with the default checksum, and lets a test add others that may differ from it.
func mixedTable(t *testing.T, rules p2p.Rules) *table {
	tb := &table{Network: p2ptest.New(1, clean), t: t, corrupted: true}
	tb.host(p2ptest.Machine{}, options, rules)
	return tb
}

func TestADesyncOfChecksumsNamesItsCause(t *testing.T) {
	for _, rules := range []p2p.Rules{
		{Players: 2}, {Players: 2, MinPlayers: 1}, {Players: 2, MinPlayers: 1, SaveConfirmedOnly: true}, {Players: 2, MinPlayers: 1, Topology: p2p.Served},
	} {
		var log strings.Builder
		tb := mixedTable(t, rules)
		tb.Run(time.Second)
		p := tb.join(p2ptest.Machine{}, p2p.Options{Game: options.Game, Checksum: p2p.CRC32, Logger: slog.New(slog.NewTextHandler(&log, nil))})
		tb.until("a desync", 5*time.Second, func() bool { return len(p.saw(p2p.Desync)) > 0 })
		if e := p.saw(p2p.Desync)[0]; !strings.Contains(e.Text, "p2p.CRC32") || !strings.Contains(log.String(), "p2p.CRC32") {
			t.Errorf("%+v: the event is %+v, and the log has:\n%s", rules, e, &log)
		}
		if host := tb.players[0]; rules.MinPlayers == 0 && !strings.Contains(host.saw(p2p.Desync)[0].Text, "p2p.CRC32") {
			t.Errorf("of a desync in state 0, the host is told %+v", host.saw(p2p.Desync))
		}
	}
}

func TestADesyncInPlayIsNotPutDownToChecksums(t *testing.T) {
	tb := mixedTable(t, p2p.Rules{Players: 2, MinPlayers: 1})
	tb.Run(time.Second)
	p := tb.join(p2ptest.Machine{}, options)
	tb.untilPlaying(p)
	p.game.Corrupt(5)
	tb.until("a desync", 5*time.Second, func() bool { return len(p.saw(p2p.Desync)) > 0 })
	if e := p.saw(p2p.Desync)[0]; e.Text != "" {
		t.Errorf("%+v", e)
	}
}

func TestAChosenChecksumPlaysAndItsReplayVerifies(t *testing.T) {
	own := func(state []byte) uint64 { return p2p.CRC32(state) + 1 }
	for name, c := range map[string]struct {
		recorded, played func([]byte) uint64
		verifies         bool
	}{
		"CRC-32 needs no option":   {p2p.CRC32, nil, true},
		"from before the option":   {nil, p2p.CRC32, true},
		"the game's own":           {own, own, true},
		"the game's own, left out": {own, nil, false},
	} {
		o := recorded(t)
		o.Checksum = c.recorded
		tb := &table{Network: p2ptest.New(1, clean), t: t}
		host := tb.host(p2ptest.Machine{}, o, p2p.Rules{Players: 2})
		tb.untilPlaying(tb.join(p2ptest.Machine{}, p2p.Options{Game: o.Game, Checksum: c.recorded}))
		tb.Run(2 * time.Second)
		wantError(t, host.Close(), nil)
		frames, desyncs := playBack(t, o.Record, p2p.Options{Game: o.Game, Checksum: c.played}, new(referee.Referee).NewGame(), func(p2p.Tick) {})
		if frames < 100 || (len(desyncs) == 0) != c.verifies {
			t.Errorf("%s: %d frames, and desyncs at %v", name, frames, desyncs)
		}
	}
}
