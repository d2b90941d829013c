package p2p_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/report"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

var topologies = []p2p.Topology{p2p.Mesh, p2p.Served}

// command sends one of each size. The referee fails the test unless they are stepped once, in order, and alike everywhere.
func (tb *table) command(p *player, sizes ...int) {
	tb.t.Helper()
	for _, size := range sizes {
		if err := p.game.SendCommand(p.SendCommand, p.Seats()[0], size); err != nil {
			tb.t.Fatal(err)
		}
	}
}

// untilCommanded waits until these players have confirmed all of a sender's commands, and returns how long that took.
func (tb *table) untilCommanded(sender *player, players ...*player) time.Duration {
	tb.t.Helper()
	began := tb.Now()
	for _, p := range players {
		tb.until("commanded", 20*time.Second, func() bool { return p.game.Lacks(sender.game) == 0 })
	}
	return tb.Now() - began
}

func TestCommandsThroughLoss(t *testing.T) {
	bad := p2p.Conditions{Delay: 50 * ms, Jitter: 20 * ms, Loss: 0.15, BurstLoss: 0.03, Duplicate: 0.05, Reorder: 0.05}
	for _, topology := range topologies {
		// With no window and a delay of 1, a guest's inputs always miss a serving host's deadline.
		for _, rules := range []p2p.Rules{{}, {Window: p2p.None}, {Window: p2p.None, InputDelay: 1}, {SaveConfirmedOnly: true}} {
			t.Run(fmt.Sprint(topology, rules.Window, rules.InputDelay, rules.SaveConfirmedOnly), func(t *testing.T) {
				rules.Players, rules.Topology, rules.OnSilence = 3, topology, p2p.Wait
				tb := newTable(t, 1, bad, rules)
				watcher := tb.join(p2ptest.Machine{}, p2p.Options{Game: options.Game, Spectate: true, SpectateDelay: time.Second})
				tb.untilPlaying(watcher)
				for i := range 30 {
					tb.command(tb.players[i%3], 8, []int{127, 128, 9, 1024, 16 << 10, p2p.MaxCommand, 3000}[i%7])
					tb.Run(200 * ms)
				}
				for _, p := range tb.players[:3] {
					tb.untilCommanded(p, tb.players...)
					if p.game.Retracted > 0 {
						t.Errorf("%d frames were stepped with commands that were not theirs", p.game.Retracted)
					}
				}
			})
		}
	}
}

func TestCommandsArePromptAndStallNobody(t *testing.T) {
	for _, topology := range topologies {
		tb := newTable(t, 2, clean, p2p.Rules{Players: 4, Topology: topology})
		tb.Run(5 * time.Second)
		var before []int
		for _, p := range tb.players {
			before = append(before, p.Stats().Stalls)
		}
		for _, c := range []struct {
			size  int
			limit time.Duration
		}{{20, 200 * ms}, {16 << 10, time.Second}} {
			tb.command(tb.players[2], c.size)
			took := tb.untilCommanded(tb.players[2], tb.players...)
			t.Logf("%s: %d bytes took %v", topology, c.size, took)
			if took > c.limit {
				t.Errorf("%s: %d bytes took %v", topology, c.size, took)
			}
		}
		for i, p := range tb.players {
			if stalls := p.Stats().Stalls - before[i]; stalls > 0 {
				t.Errorf("%s: player %d stalled %d times", topology, i, stalls)
			}
		}
	}
}

func TestCommandsOutliveTheHost(t *testing.T) {
	for _, topology := range topologies {
		for wait := time.Duration(0); wait < 900*ms; wait += 70 * ms {
			tb := newTable(t, uint64(wait), lossy, p2p.Rules{Players: 4, Topology: topology})
			tb.Run(time.Second)
			tb.command(tb.players[1], 8, 10_000, 8)
			tb.command(tb.players[2], 8)
			tb.Run(wait)
			tb.players[0].Kill()
			for _, p := range tb.players[1:] {
				tb.command(p, 8)
			}
			for _, p := range tb.players[1:] {
				tb.untilCommanded(p, tb.players[1:]...)
			}
		}
	}
}

// The sender may come back by its own frames, or after so long that it is sent a state.
func TestCommandsWaitForAnAbsentSender(t *testing.T) {
	for _, topology := range topologies {
		for _, away := range []time.Duration{2 * time.Second, 20 * time.Second} {
			for wait := time.Duration(0); wait < 100*ms; wait += 17 * ms {
				tb := newTable(t, 3, clean, p2p.Rules{Players: 3, Topology: topology, Timeout: time.Minute})
				sender := tb.players[2]
				tb.Run(time.Second)
				tb.command(sender, 8, 8)
				tb.Run(wait)
				sender.Freeze(away)
				tb.command(sender, 5000)
				tb.Run(away)
				tb.untilCommanded(sender, tb.players...)
				if absent := len(tb.players[0].saw(p2p.Absent)); absent != 1 || (sender.game.Transfers > 0) != (away > 17*time.Second) {
					t.Fatalf("%d absences and %d transfers in %v", absent, sender.game.Transfers, away)
				}
			}
		}
	}
}

func TestCommandsAfterALateJoin(t *testing.T) {
	for _, topology := range topologies {
		tb := &table{Network: p2ptest.New(4, lossy), t: t, padding: noise(200 << 10)}
		host := tb.host(p2ptest.Machine{}, options, p2p.Rules{MinPlayers: 1, Topology: topology})
		leaver := tb.join(p2ptest.Machine{}, options)
		tb.untilPlaying(host, leaver)
		tb.command(leaver, 8, 16<<10, p2p.MaxCommand)
		if err := leaver.Close(); err != nil {
			t.Fatal(err)
		}
		tb.untilCommanded(leaver, host)

		// The joiner takes a seat that has had commands, and more are stepped while its state is on the way.
		tb.Run(time.Second)
		joiner := tb.join(p2ptest.Machine{}, options)
		for range 40 {
			tb.command(host, 2000)
			tb.Run(100 * ms)
		}
		tb.untilPlaying(joiner)
		tb.command(joiner, 8, 2000)
		tb.command(host, 8)
		tb.untilCommanded(joiner, host, joiner)
		tb.untilCommanded(host, host, joiner)
		if joiner.Seats()[0] != 1 {
			t.Errorf("the joiner has seats %v", joiner.Seats())
		}
	}
}

func TestCommandsEndWithTheirMatch(t *testing.T) {
	tb := newTable(t, 5, clean, p2p.Rules{})
	host, guest := tb.players[0], tb.players[1]
	tb.Run(time.Second)
	if err := host.Finish(0); err != nil {
		t.Fatal(err)
	}
	tb.command(guest, p2p.MaxCommand, p2p.MaxCommand, p2p.MaxCommand)
	tb.until("finished", 5*time.Second, func() bool { return len(host.ends) > 0 && len(guest.ends) > 0 })
	if err := guest.SendCommand(1, []byte{1}); !errors.Is(err, p2p.ErrUsage) {
		t.Errorf("in the lobby: %v", err)
	}
	if err := errors.Join(host.SetReady(true), guest.SetReady(true)); err != nil {
		t.Fatal(err)
	}
	tb.Run(time.Second)
	tb.untilPlaying(host, guest)
	tb.command(guest, 8) // the referee refuses a leftover, unless it is the first
	tb.untilCommanded(guest, host, guest)
	tb.advances(200, 4*time.Second, host, guest)
}

func TestCommandLimits(t *testing.T) {
	tb := newTable(t, 6, clean, p2p.Rules{})
	host := tb.players[0]
	for _, err := range []error{
		host.SendCommand(0, nil), host.SendCommand(0, make([]byte, p2p.MaxCommand+1)), host.SendCommand(1, []byte{1}), host.SendCommand(-1, []byte{1}),
	} {
		if !errors.Is(err, p2p.ErrInvalid) {
			t.Errorf("got %v, want ErrInvalid", err)
		}
	}
	for size, fit := range map[int]int{8: 256, p2p.MaxCommand: 4} {
		for range fit {
			tb.command(host, size)
		}
		if err := host.SendCommand(0, []byte{1}); !errors.Is(err, p2p.ErrBacklog) {
			t.Errorf("after %d of %d bytes: %v", fit, size, err)
		}
		tb.untilCommanded(host, tb.players...)
		tb.Run(time.Second)
	}
}

func TestCommandsInLocalUnderPlan(t *testing.T) {
	room, err := p2p.Local(p2p.Options{Game: options.Game, Seats: 2}, p2p.Rules{TickRate: 240})
	if err != nil {
		t.Fatal(err)
	}
	defer room.Close()
	var got []string
	for calls := 0; calls < 20 && room.Wait(t.Context()) == nil; calls++ {
		tick, requests, err := room.Plan(nil, nil)
		for _, r := range requests {
			if r.Do == p2p.DoSave {
				err = errors.Join(err, room.Saved(r.Frame, 0))
			}
			for _, c := range r.Commands {
				got = append(got, fmt.Sprint(c.Seat, len(c.Data)))
			}
		}
		if len(tick.Events) > 0 && tick.Events[len(tick.Events)-1].Type == p2p.Started {
			err = errors.Join(err, room.SendCommand(1, noise(20_000)), room.SendCommand(1, noise(1)), room.SendCommand(0, noise(2)))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if fmt.Sprint(got) != "[0 2 1 20000 1 1]" {
		t.Errorf("stepped these seats and sizes: %v", got)
	}
}

func TestALongPathDoesNotSlowALargeCommand(t *testing.T) {
	tb := newTable(t, 2, p2p.Conditions{Delay: 200 * ms}, p2p.Rules{Players: 2})
	tb.Run(5 * time.Second)
	tb.command(tb.players[1], p2p.MaxCommand)
	if took := tb.untilCommanded(tb.players[1], tb.players...); took > 3*time.Second {
		t.Errorf("it took %v", took)
	}
}

func TestAHostPassesManyLargeCommandsOnThroughLoss(t *testing.T) {
	tb := newTable(t, 2, p2p.Conditions{Delay: 50 * ms, Loss: 0.15}, p2p.Rules{Players: 8, Topology: p2p.Served})
	tb.Run(5 * time.Second)
	for _, p := range tb.players[:4] {
		tb.command(p, p2p.MaxCommand)
	}
	var took time.Duration
	for _, p := range tb.players[:4] {
		took += tb.untilCommanded(p, tb.players...)
	}
	if took > 4*time.Second {
		t.Errorf("it took %v", took)
	}
}

func TestALostChunkIsSoonMadeGoodOnALongPath(t *testing.T) {
	tb := newTable(t, 2, p2p.Conditions{Delay: 200 * ms, Loss: 0.3}, p2p.Rules{Players: 2, OnSilence: p2p.Wait, Window: 30})
	tb.Run(5 * time.Second)
	var took []time.Duration
	for range 100 {
		tb.command(tb.players[1], 1500)
		took = append(took, tb.untilCommanded(tb.players[1], tb.players...))
	}
	slices.Sort(took)
	if took[90] > 2300*ms {
		t.Errorf("a tenth of the commands took over %v", took[90])
	}
}

// The host passes each command on to five guests, which its line takes seconds to carry.
func TestCommandsGiveWayToInputs(t *testing.T) {
	tb := newTable(t, 7, clean, p2p.Rules{Players: 6, Topology: p2p.Served})
	tb.players[0].Uplink().Set(p2p.Conditions{Rate: 64_000, Queue: time.Second})
	tb.Run(5 * time.Second)
	tb.command(tb.players[1], 16<<10, 16<<10, 16<<10)
	var pings time.Duration
	for range 40 {
		tb.Run(100 * ms)
		pings += tb.players[2].Lobby().Players[0].RTT
	}
	if pings/40 > 150*ms {
		t.Errorf("a round trip of 50 ms took %v meanwhile", pings/40)
	}
	tb.untilCommanded(tb.players[1], tb.players...)
}

func TestAReturningPlayerFetchesManyCommandsAtOnce(t *testing.T) {
	tb := newTable(t, 8, p2p.Conditions{Delay: 60 * ms}, p2p.Rules{Players: 5, Topology: p2p.Served, Timeout: time.Minute})
	sleeper := tb.players[4]
	tb.Run(time.Second)
	sleeper.Freeze(10 * time.Second)
	for i := range 100 {
		tb.command(tb.players[i%4], []int{100, 300, 300}[i%3])
		tb.Run(100 * ms)
	}
	_, before := tb.Sent(tb.players[0].Peer, sleeper.Peer)
	took := tb.untilCommanded(tb.players[3], sleeper)
	_, after := tb.Sent(tb.players[0].Peer, sleeper.Peer)
	if took > 8*time.Second || after-before > 150_000 || sleeper.game.Transfers > 0 {
		t.Errorf("23 kB of commands took %v, %d bytes and %d states", took, after-before, sleeper.game.Transfers)
	}
}

func TestCommandsReachReportsAndReplays(t *testing.T) {
	folder := t.TempDir()
	tb := &table{Network: p2ptest.New(9, clean), t: t, corrupted: true}
	host := tb.host(p2ptest.Machine{}, p2p.Options{Game: options.Game, Record: filepath.Join(folder, "replay")}, p2p.Rules{})
	guest := tb.join(p2ptest.Machine{}, p2p.Options{Game: options.Game, DesyncReports: folder})
	tb.untilPlaying(host, guest)
	tb.Run(time.Second)
	tb.command(guest, 9)
	tb.untilCommanded(guest, guest)
	guest.game.Corrupt(1)
	tb.command(guest, 20_000)
	tb.Run(3 * time.Second)
	tb.untilCommanded(guest, host)
	if err := errors.Join(guest.Close(), host.Close()); err != nil {
		t.Fatal(err)
	}

	names, _ := filepath.Glob(filepath.Join(folder, "*.desync"))
	written, err := report.Read(files.Disk{}, strings.Join(names, ""))
	if err != nil {
		t.Fatal(err)
	}
	if text := written.Diff().String(); !strings.Contains(text, "seat 1's command of 9 bytes: 000000010000000108") {
		t.Errorf("the report says\n%s", text)
	}

	replay, err := p2p.Replay(filepath.Join(folder, "replay"), p2p.Options{Game: options.Game, ReplaySpeed: 1000})
	if err != nil {
		t.Fatal(err)
	}
	defer replay.Close()
	game := tb.referee.NewGame()
	for err == nil && replay.Wait(t.Context()) == nil {
		var tick p2p.Tick
		tick, err = replay.Advance(game)
		err = errors.Join(err, game.Check(tick.Frame, tick.Confirmed, 0))
	}
	if err != nil || game.Lacks(guest.game) > 0 {
		t.Errorf("the replay lacks %d commands: %v", game.Lacks(guest.game), err)
	}
}

// The host's line takes about ten seconds to pass it on.
func TestALargeCommandWaitsForASlowLine(t *testing.T) {
	tb := newTable(t, 10, clean, p2p.Rules{Players: 8, Topology: p2p.Served, TickRate: 20})
	tb.players[0].Uplink().Set(p2p.Conditions{Rate: 40_000, Queue: time.Second})
	tb.Run(5 * time.Second)
	tb.command(tb.players[1], p2p.MaxCommand)
	for range 12 {
		tb.advances(10, time.Second, tb.players...)
	}
	tb.untilCommanded(tb.players[1], tb.players...)
}

func TestCloseFailsIfThePeerIsPutOutBeforeItsCommandHasArrived(t *testing.T) {
	tb := settledTable(t, 1, p2p.Conditions{Delay: 20 * ms}, p2p.Rules{Players: 4, Timeout: time.Second}, nil)
	leaver := tb.players[3]
	for _, p := range tb.without(3) {
		tb.Shape(leaver.Peer, p.Peer, cut)
	}
	tb.Shape(leaver.Peer, nil, cut)
	tb.command(leaver, 8)
	wantError(t, leaver.Close(), p2p.ErrUndelivered, "command")
}

func TestCloseFailsIfAPlayerTimesOutBeforeItHasTheCommand(t *testing.T) {
	tb := settledTable(t, 1, p2p.Conditions{Delay: 20 * ms}, p2p.Rules{Players: 2, Timeout: time.Second}, nil)
	leaver := tb.players[0]
	tb.players[1].Freeze(time.Hour)
	tb.command(leaver, 8)
	wantError(t, leaver.Close(), p2p.ErrUndelivered, "command")
}
