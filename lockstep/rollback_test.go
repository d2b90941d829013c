package lockstep_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/lockstep"
)

var (
	clean = emulate.Conditions{Delay: 50 * ms}
	lossy = emulate.Conditions{Delay: 50 * ms, Jitter: 10 * ms, Loss: 0.05}
	cut   = emulate.Conditions{Loss: 1}
)

func TestRandomMatchesAgreeWithOfflineRun(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			pick := func(from ...int) int { return from[rng.IntN(len(from))] }
			config := lockstep.Config{
				Rules:      lockstep.Rules{TickRate: pick(10, 30, 60, 60, 240), Window: pick(0, 1, 8, 8, 30), SaveConfirmedOnly: seed%3 == 0},
				InputDelay: pick(0, 0, 2, 7),
			}
			peers := 2 + rng.IntN(7)
			for seat := range peers + pick(0, 0, 3, 16-peers) {
				config.Seats = append(config.Seats, seat%peers)
			}
			tb := newTable(t, seed, emulate.Conditions{
				Delay: time.Duration(pick(20, 50, 100)) * ms, Jitter: 20 * ms, Loss: rng.Float64() / 4,
				BurstLoss: 0.05, BurstLength: 6, Duplicate: 0.05, Reorder: 0.05,
			}, config)
			for range 10 {
				tb.Run(500 * ms)
				if err := tb.players[rng.IntN(peers)].SetInputDelay(rng.IntN(9)); err != nil {
					t.Fatal(err)
				}
			}
			if got := tb.play(3 * time.Second); got < 3 {
				t.Errorf("only %d frames in the last 3 s of %+v", got, config)
			}
		})
	}
}

func TestInputsOfEverySizeOnEverySeat(t *testing.T) {
	seats := append(make([]int, 15), 1)
	tb := newTable(t, 1, lossy, lockstep.Config{Rules: usual, Seats: seats, InputDelay: 2})
	rng := rand.NewChaCha8([32]byte{})
	for _, p := range tb.players {
		p.input = func(int) []byte {
			input := make([]byte, []uint64{0, 256, rng.Uint64() % 257}[rng.Uint64()%3])
			_, _ = rng.Read(input)
			return input
		}
	}
	if got := tb.play(4 * time.Second); got < 200 {
		t.Errorf("%d frames in 4 s", got)
	}
}

func TestOnePacketAFrameEvenForEmptyInput(t *testing.T) {
	tb, a, b := duel(t, lossy, usual, 2)
	a.input = func(int) []byte { return nil }
	b.input = func(int) []byte { return []byte{0} }
	tb.fullSpeed()
	if a.packets != a.calls {
		t.Errorf("%d packets in %d calls", a.packets, a.calls)
	}
	if n := b.Stats().Rollbacks; n != 0 {
		t.Errorf("%d rollbacks over an input that never changed", n)
	}
}

func TestPlainLockstepNeedsOnlyOneWayDelay(t *testing.T) {
	tb, a, _ := duel(t, clean, lockstep.Rules{TickRate: 60}, 4) // 50 ms is 3 frames
	a.watch = func(tick lockstep.Tick) {
		for _, r := range tick.Requests {
			if r.Do == lockstep.DoLoad || r.Predicted != 0 {
				t.Fatalf("%v with seats %b predicted", r.Do, r.Predicted)
			}
		}
	}
	tb.fullSpeed()
}

func TestRollbackWithFullWindow(t *testing.T) {
	tb, a, b := duel(t, clean, usual, 0)
	tb.Run(time.Second)
	// Of b's inputs, a sees one more while it is stalled, and that one is a surprise.
	var held [][]byte
	tb.Filter(func(from, _ *simnet.Machine, packet []byte) bool {
		if from == b.machine {
			held = append(held, bytes.Clone(packet))
		}
		return from != b.machine
	})
	b.input = func(int) []byte { return []byte("surprise") }
	tb.Run(time.Second)
	before, stalledAt := a.Stats(), a.game.Frame()
	if err := a.Receive(a.now(), 1, held[0]); err != nil {
		t.Fatal(err)
	}
	tb.Run(time.Second)
	if got := a.Stats(); before.Stalls == 0 || got.Rollbacks != before.Rollbacks+1 || a.game.Frame() != stalledAt+1 {
		t.Errorf("from %+v at %d to %+v at %d", before, stalledAt, got, a.game.Frame())
	}
}

func TestLongStallAndWrappingCounters(t *testing.T) {
	tb, a, b := duel(t, lossy, lockstep.Rules{TickRate: 240, Window: 120}, 60)
	tb.Run(2 * time.Second)
	tb.shape(a, b, cut)
	tb.Run(40 * time.Second)
	tb.shape(a, b, emulate.Conditions{Delay: 10 * ms, Loss: 0.05})
	tb.Run(260 * time.Second)
	tb.fullSpeed()
	if a.game.Confirmed() <= 1<<16 || a.Stats().Stalls < 9000 {
		t.Errorf("only frame %d, after %+v", a.game.Confirmed(), a.Stats())
	}
}

func TestDelayPutsInputsOnThePromisedFrame(t *testing.T) {
	tb, a, _ := duel(t, lossy, usual, 3)
	want := 3
	a.watch = func(tick lockstep.Tick) {
		if got := tick.InputFrame - (tick.Frame - 1); tick.InputFrame >= 0 && got != want {
			t.Fatalf("delay %d, want %d", got, want)
		}
	}
	for _, delay := range []int{9, 0, 1, 4} {
		if tb.play(2*time.Second) < 100 {
			t.Fatalf("no progress at delay %d", want)
		}
		want = delay
		if err := a.SetInputDelay(delay); err != nil {
			t.Fatal(err)
		}
	}
}

func TestOwnPredictorAvoidsRollbacks(t *testing.T) {
	rollbacks := func(predict lockstep.Predictor) int {
		tb := newTable(t, 1, clean, lockstep.Config{Rules: usual, Seats: []int{0, 1}, Predict: predict})
		a, b := tb.players[0], tb.players[1]
		b.input = func(int) []byte { return []byte{byte(b.taken)} }
		tb.Run(5 * time.Second)
		return a.Stats().Rollbacks
	}
	counting := func(guess []byte, _ int, last []byte, age int) []byte {
		if len(last) == 0 {
			return append(guess, byte(age-1))
		}
		return append(guess, last[0]+byte(age))
	}
	if with, without := rollbacks(counting), rollbacks(nil); with != 0 || without < 200 {
		t.Errorf("%d rollbacks with the predictor, %d without", with, without)
	}
}

func TestPredictorMayReturnTheLastInput(t *testing.T) {
	predict := func(guess []byte, _ int, last []byte, age int) []byte {
		if age < 2 {
			return last
		}
		return append(guess, 0)
	}
	newTable(t, 1, lossy, lockstep.Config{Rules: usual, Seats: []int{0, 1}, Predict: predict}).fullSpeed()
}

func TestSaveConfirmedOnly(t *testing.T) {
	tb, a, _ := duel(t, lossy, lockstep.Rules{TickRate: 60, Window: 8, SaveConfirmedOnly: true}, 0)
	a.watch = func(tick lockstep.Tick) {
		for _, r := range tick.Requests {
			if r.Do == lockstep.DoSave && r.Frame > tick.Confirmed {
				t.Fatalf("saved frame %d with %d confirmed", r.Frame, tick.Confirmed)
			}
		}
	}
	tb.fullSpeed()
	if want := a.game.Confirmed()/8 + 1; a.game.Saves != want || a.Stats().Rollbacks == 0 {
		t.Errorf("%d saves, want %d; %+v", a.game.Saves, want, a.Stats())
	}
}

func TestDesyncNamesFirstFrameOnce(t *testing.T) {
	for _, c := range []struct {
		name           string
		sparse         bool
		from, to, want int
	}{
		{"lasting", false, 101, 1 << 30, 101},
		{"one frame", false, 203, 203, 203},
		{"from the start", false, 0, 1 << 30, 0},
		{"confirmed saves only", true, 101, 1 << 30, 104},
	} {
		t.Run(c.name, func(t *testing.T) {
			rules := usual
			rules.SaveConfirmedOnly = c.sparse
			tb := newTable(t, 1, lossy, lockstep.Config{Rules: rules, Seats: []int{0, 1, 2}})
			tb.players[1].checksum = func(frame int, sum uint64) uint64 {
				if frame >= c.from && frame <= c.to {
					sum++
				}
				return sum
			}
			tb.Run(15 * time.Second)
			for peer, others := range [][]int{{1}, {0, 2}, {1}} {
				got := tb.players[peer].desyncs
				slices.SortFunc(got, func(a, b lockstep.Desync) int { return a.Peer - b.Peer })
				if !slices.EqualFunc(got, others, func(d lockstep.Desync, p int) bool { return d == lockstep.Desync{Peer: p, Frame: c.want} }) {
					t.Errorf("peer %d saw %v, want frame %d with %v", peer, got, c.want, others)
				}
			}
		})
	}
}

func TestBadCallsAreRefusedAndChangeNothing(t *testing.T) {
	for want, c := range map[string]lockstep.Config{
		"tick rate 9":   {Rules: lockstep.Rules{TickRate: 9}, Seats: []int{0}},
		"window 121":    {Rules: lockstep.Rules{TickRate: 60, Window: 121}, Seats: []int{0}},
		"seats 17":      {Rules: usual, Seats: make([]int, 17)},
		"delay -1":      {Rules: usual, Seats: []int{0}, InputDelay: -1},
		"has none":      {Rules: usual, Seats: []int{1}},
		"Send function": {Rules: usual, Seats: []int{0, 1}},
	} {
		if _, err := lockstep.New(c); !errors.Is(err, lockstep.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	s, _ := lockstep.New(lockstep.Config{Rules: usual, Seats: []int{0}})
	for _, inputs := range [][][]byte{{}, {nil, nil}, {make([]byte, 257)}} {
		if _, err := s.Advance(0, inputs...); !errors.Is(err, lockstep.ErrInvalid) {
			t.Errorf("%d inputs: %v", len(inputs), err)
		}
	}
	if tick, err := s.Advance(0, nil); err != nil || tick.InputFrame != 0 || !slices.Equal(s.Owed(), []int{0, 1}) {
		t.Fatalf("%+v, %v, owed %v", tick, err, s.Owed())
	}
	if _, err := s.Advance(frame, nil); !errors.Is(err, lockstep.ErrUsage) {
		t.Errorf("with checksums owed: %v", err)
	}
	if err := s.Saved(1, 0); !errors.Is(err, lockstep.ErrUsage) {
		t.Errorf("checksum out of order: %v", err)
	}
}

func FuzzReceive(f *testing.F) {
	tb, _, b := duel(f, clean, usual, 2)
	b.checksum = func(int, uint64) uint64 { return 1 }
	tb.Filter(func(from, _ *simnet.Machine, packet []byte) bool {
		if from == b.machine && b.packets%3 == 0 {
			f.Add(bytes.Clone(packet), bytes.Clone(packet))
		}
		return true
	})
	tb.Run(800 * ms)
	for _, size := range []int{8, 200, 3000} {
		if err := b.game.SendCommand(b.SendCommand, 1, size); err != nil {
			f.Fatal(err)
		}
		tb.Run(300 * ms)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		s, _ := lockstep.New(lockstep.Config{Rules: usual, Seats: []int{1, 0}, InputDelay: 60, Send: func(_ int, packet []byte) {
			if len(packet) > lockstep.MaxPacket {
				t.Fatalf("a packet of %d bytes", len(packet))
			}
		}})
		confirmed := 0
		for i := range 24 {
			now := time.Duration(i) * frame
			_ = s.Receive(now, 1, [][]byte{first, second}[i%2])
			tick, err := s.Advance(now, nil)
			if err != nil || tick.Confirmed < confirmed || tick.Frame-tick.Confirmed > 8 || tick.Next <= 0 || tick.Next > time.Second {
				t.Fatalf("%+v, %v", tick, err)
			}
			confirmed = tick.Confirmed
			for len(s.Owed()) > 0 {
				_ = s.Saved(s.Owed()[0], 0)
			}
		}
	})
}

func FuzzReceiveFree(f *testing.F) {
	open := func(self int, send func(int, []byte)) *rollback.Session {
		view := rollback.View{Present: []int{0, 1}, Eras: []rollback.Era{{Seats: make([]rollback.Seat, 2)}}}
		s, err := rollback.New(rollback.Config{Rules: usual, Self: self, Send: send, View: view, TickOnly: true})
		if err != nil {
			panic(err)
		}
		return s
	}
	host := open(0, func(_ int, packet []byte) { f.Add(bytes.Clone(packet)) })
	for i := range 10 {
		_, _ = host.Advance(time.Duration(i) * frame)
	}
	f.Fuzz(func(t *testing.T, packet []byte) {
		guest := open(1, func(int, []byte) {})
		was := 0
		for i := range 10 {
			now := time.Duration(i) * frame
			_ = guest.Receive(now, 0, packet)
			tick, err := guest.Advance(now)
			if err != nil || tick.Frame < was || len(tick.Requests) > 0 || tick.Next <= 0 || tick.Next > time.Second {
				t.Fatalf("%+v, %v", tick, err)
			}
			was = tick.Frame
		}
	})
}
