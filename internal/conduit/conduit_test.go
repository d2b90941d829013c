package conduit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
)

func TestLanesKeepTheirPromises(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := []emulate.Conditions{awful, lossy, {Reorder: 0.3, Duplicate: 0.3}, {Delay: 150 * ms, Loss: 0.25}}[seed%4]
			w := newWorld(t, seed, []int{10, 60, 240}[seed%3], 0, c)
			sent := map[*end]*[lanes][][]byte{w.a: {}, w.b: {}}
			for _, e := range []*end{w.a, w.b} {
				e.tails, e.tailSize, e.refuse = 1+w.rng.IntN(4), 40, 0.2
				e.each = func() { w.chatter(e, sent[e]) }
			}
			for range 3 {
				w.run(2 * time.Second)
				for _, e := range [][]*end{{w.a}, {w.b}, {w.a, w.b}}[w.rng.IntN(3)] {
					e.shaper = emulate.NewShaper(cut, w.rng)
				}
				w.run(time.Duration(w.rng.IntN(4000)) * ms)
				w.shape(c)
			}
			for _, e := range []*end{w.a, w.b} {
				e.tails, e.each, e.deaf = 0, nil, [lanes]bool{}
			}
			w.run(time.Minute)
			w.wantSilence()
			for e, all := range sent {
				for lane := range lanes {
					wantPromise(t, lane, all[lane], e.far.got[lane])
					if e.Delivered(lane) != uint64(len(all[lane])) || e.Backlog(lane) != 0 || e.out.held[lane] != 0 {
						t.Errorf("lane %d: %d of %d delivered, and a backlog of %d", lane, e.Delivered(lane), len(all[lane]), e.Backlog(lane))
					}
				}
			}
		})
	}
}

// chatter queues about twenty distinct messages a second, and is slow to pop at times.
func (w *world) chatter(e *end, sent *[lanes][][]byte) {
	for range 2 {
		if w.rng.Float64() > 10*e.tick.Seconds() {
			continue
		}
		lane := Lane(w.rng.IntN(int(lanes)))
		m := w.noise([]int{8, 8, 8, 100, pieceSize, pieceSize + 1, 3000}[w.rng.IntN(7)])
		if w.rng.IntN(8) == 0 {
			m = bytes.Repeat(m, 30)
		}
		if len(sent[lane]) == 3 {
			m = nil
		}
		sent[lane] = append(sent[lane], m)
		if n := w.queue(e, lane, m); n != uint64(len(sent[lane])) {
			w.t.Fatalf("message %d is numbered %d", len(sent[lane]), n)
		}
		if lane != Unreliable && e.Delivered(lane) > uint64(len(e.far.got[lane])) {
			w.t.Fatalf("lane %d: delivered before it was popped", lane)
		}
		e.deaf[lane] = w.rng.IntN(4) == 0
	}
}

func wantPromise(t *testing.T, lane Lane, sent, got [][]byte) {
	t.Helper()
	if lane >= Reliable {
		slices.SortFunc(sent, bytes.Compare)
		slices.SortFunc(got, bytes.Compare)
	}
	if lane == Unreliable {
		sent = slices.DeleteFunc(slices.Clone(sent), func(m []byte) bool {
			_, came := slices.BinarySearchFunc(got, m, bytes.Compare)
			return !came
		})
	}
	if len(got) == 0 || !slices.EqualFunc(sent, got, bytes.Equal) {
		t.Errorf("lane %d: the %d messages that came are not the %d wanted", lane, len(got), len(sent))
	}
}

func TestALostMessageIsRepeatedInARoundTrip(t *testing.T) {
	for tails := range 2 {
		w := newWorld(t, 1, 60, 0, clean)
		w.a.tails, w.a.tailSize = 1, 40
		w.run(time.Second)
		w.a.tails = tails
		w.run(time.Second)
		w.queue(w.a, Reliable, []byte("lost"))
		w.a.shaper = emulate.NewShaper(cut, w.rng)
		w.run(w.a.tick)
		w.shape(clean)
		w.queue(w.a, Structure, nil)
		w.run(150*ms + 4*w.a.tick)
		if len(w.b.got[Reliable]) != 1 {
			t.Errorf("with %d tails a tick, it has not come", tails)
		}
	}
}

func TestTheLastMessageIsRepeatedUnasked(t *testing.T) {
	w := newWorld(t, 1, 60, 0, clean)
	w.queue(w.a, Ordered, []byte("timed"))
	w.run(time.Second)
	w.queue(w.a, Ordered, []byte("lost"))
	w.shape(cut)
	w.run(w.a.tick)
	w.shape(clean)
	if w.run(150*ms + 4*w.a.tick); len(w.b.got[Ordered]) != 2 {
		t.Error("it has not come")
	}
}

func TestReliableDoesNotWaitForAnEarlierMessage(t *testing.T) {
	w := newWorld(t, 1, 60, 0, cut)
	w.queue(w.a, Reliable, []byte("first"))
	w.run(w.a.tick)
	w.shape(clean)
	w.queue(w.a, Reliable, []byte("second"))
	if w.run(100 * ms); fmt.Sprintf("%s", w.b.got[Reliable]) != "[second]" {
		t.Errorf("got %s", w.b.got[Reliable])
	}
}

func TestReorderingIsLearntAndForgotten(t *testing.T) {
	w := newWorld(t, 1, 60, 0, emulate.Conditions{Delay: 5 * ms, Reorder: 0.2})
	w.a.tails, w.a.tailSize = 1, 40
	if w.run(20 * time.Second); w.a.Stats().PacketsLost > 10 {
		t.Errorf("%d were given up", w.a.Stats().PacketsLost)
	}
	w.shape(lossy)
	if w.run(time.Minute); w.b.acks.reorderWindow > ms {
		t.Errorf("gaps still wait %v", w.b.acks.reorderWindow)
	}
}

func TestAnOutageFillsTheWindowAndIsSettled(t *testing.T) {
	w := newWorld(t, 1, 60, 0, clean)
	w.a.tails, w.a.tailSize = 10, 8
	w.b.shaper = emulate.NewShaper(cut, w.rng)
	if w.run(10 * time.Second); len(w.a.open) != maxShare || w.a.Allowance(w.now) != 0 {
		t.Fatalf("%d open, and an allowance of %d", len(w.a.open), w.a.Allowance(w.now))
	}
	w.a.tails = 0
	w.shape(clean)
	w.run(500 * ms)
	w.wantSilence()
	if n := len(w.a.flight.packets.items) + len(w.b.acks.entries.items); n > maxInFlight {
		t.Errorf("buffers for %d packets are kept", n)
	}
}

func TestBackPressure(t *testing.T) {
	w := newWorld(t, 1, 60, 64<<20, lossy)
	if _, err := w.a.Queue(Ordered, make([]byte, MaxMessage+1)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	w.b.deaf = [lanes]bool{Ordered: true, Unreliable: true}
	w.queue(w.a, Unreliable, make([]byte, MaxMessage))
	w.run(time.Second)
	count, m := 0, w.noise(50_000)
	for ; w.a.CanQueue(Ordered, len(m)) && count < 1000; count++ {
		w.queue(w.a, Ordered, m)
		w.run(20 * ms)
	}
	w.run(2 * time.Second)
	if _, err := w.a.Queue(Ordered, m); !errors.Is(err, ErrFull) || w.a.Delivered(Ordered) != 0 || w.a.Backlog(Ordered) != 0 {
		t.Fatalf("after %d messages: %v, and a backlog of %d", count, err, w.a.Backlog(Ordered))
	}
	large := w.noise(MaxMessage)
	w.queue(w.a, Structure, large)
	w.queue(w.a, Reliable, m)
	w.run(3 * time.Second)
	wantPromise(t, Structure, [][]byte{large}, w.b.got[Structure])
	wantPromise(t, Reliable, [][]byte{m}, w.b.got[Reliable])
	w.wantSilence()
	w.b.deaf[Ordered] = false
	if w.run(time.Second); w.a.Delivered(Ordered) != uint64(count) || !w.a.CanQueue(Ordered, MaxMessage) {
		t.Errorf("%d of %d delivered", w.a.Delivered(Ordered), count)
	}
}

func TestAnUnfinishedPacketLosesNothing(t *testing.T) {
	w := newWorld(t, 1, 60, 0, clean)
	w.queue(w.a, Ordered, []byte("hello"))
	w.a.Begin(w.now, false)
	w.run(100 * ms)
	wantPromise(t, Ordered, [][]byte{[]byte("hello")}, w.b.got[Ordered])
}

// exchange returns a tick in which a sends a tail, and the size of its header.
func exchange(skip int64) func() int {
	a, b := New(Config{}), New(Config{})
	a.flight.watermark, b.acks.watermark, b.acks.final = skip, skip, skip
	var now time.Duration
	return func() int {
		now += 16 * ms
		p, _ := a.Begin(now, true)
		header := len(p)
		p = p[:header+400]
		a.Finish(now, p)
		got, _ := b.Receive(now, p)
		b.Keep(got.Seq)
		p, _ = b.Begin(now, false)
		b.Finish(now, p)
		if _, err := a.Receive(now, p); err != nil || got.Tail == nil || a.flight.packets.len > 0 {
			return -1
		}
		return header
	}
}

func TestATailCostsFourBytesAndNoAllocation(t *testing.T) {
	for _, skip := range []int64{0, 1<<seqBits - 50, 1<<32 - 50} {
		tick := exchange(skip)
		all := func() {
			for range 100 {
				if header := tick(); header != 4 {
					t.Fatalf("from %d: a header of %d", skip, header)
				}
			}
		}
		if n := testing.AllocsPerRun(1, all); n != 0 {
			t.Errorf("%v allocations", n)
		}
	}
}

func BenchmarkTailAndAcknowledgement(b *testing.B) {
	b.ReportAllocs()
	for tick := exchange(0); b.Loop(); {
		tick()
	}
}
