package conduit

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
)

const ms = time.Millisecond

var (
	clean = emulate.Conditions{Delay: 50 * ms}
	lossy = emulate.Conditions{Delay: 50 * ms, Loss: 0.05}
	awful = emulate.Conditions{Delay: 60 * ms, Jitter: 25 * ms, Loss: 0.1, BurstLoss: 0.1, Duplicate: 0.1, Reorder: 0.1}
	cut   = emulate.Conditions{Loss: 1}
)

type datagram struct {
	at    time.Duration
	bytes []byte
}

// end is a Conduit, its caller and its way out. It checks Outcome as it goes.
type end struct {
	*Conduit
	far         *end
	tick, next  time.Duration
	shaper      *emulate.Shaper
	neck        int           // bytes a second through a bottleneck, if there is one
	queue, free time.Duration // how much that holds, and when it will be empty
	inbound     []datagram

	tails, tailSize int     // wanted each tick
	refuse          float64 // share of tails not to keep
	deaf            [lanes]bool
	each            func()

	open               []uint32
	settled            uint32
	settledAt          map[uint32]uint32 // by the seq of a tail: the last Outcome before it
	kept               map[uint32]bool
	tailBytes, msgSize int // that came
	got                [lanes][][]byte
}

type world struct {
	t    *testing.T
	rng  *rand.Rand
	now  time.Duration
	a, b *end
}

func newWorld(t *testing.T, seed uint64, hz, budget int, c emulate.Conditions) *world {
	w := &world{t: t, rng: rand.New(rand.NewPCG(seed, 6)), now: time.Hour}
	w.a, w.b = w.newEnd(hz, budget), w.newEnd(hz, budget)
	w.a.far, w.b.far = w.b, w.a
	w.b.tick += w.b.tick / 1000 // so that the ticks drift through every phase
	w.shape(c)
	return w
}

func (w *world) newEnd(hz, budget int) *end {
	e := &end{tick: time.Second / time.Duration(hz), kept: map[uint32]bool{}, settledAt: map[uint32]uint32{}}
	e.next = w.now + time.Duration(w.rng.Int64N(int64(e.tick)))
	e.Conduit = New(Config{Budget: budget, Outcome: func(seq uint32, kept bool) {
		if len(e.open) == 0 || e.open[0] != seq || kept != e.far.kept[seq] {
			w.t.Fatalf("Outcome(%d, %v), with %d open and the far end saying %v", seq, kept, len(e.open), e.far.kept[seq])
		}
		e.open, e.settled = e.open[1:], seq
	}})
	return e
}

func (w *world) shape(c emulate.Conditions) {
	w.a.shaper, w.b.shaper = emulate.NewShaper(c, w.rng), emulate.NewShaper(c, w.rng)
}

func (w *world) run(d time.Duration) {
	for until := w.now + d; ; {
		e := w.a
		if w.b.next < e.next {
			e = w.b
		}
		if w.now = min(e.next, until); e.next > until {
			return
		}
		e.next += e.tick
		w.receive(e)
		if e.each != nil {
			e.each()
		}
		w.send(e)
	}
}

func (w *world) receive(e *end) {
	for ; len(e.inbound) > 0 && e.inbound[0].at <= w.now; e.inbound = e.inbound[1:] {
		a, err := e.Receive(w.now, e.inbound[0].bytes)
		if err != nil {
			w.t.Fatal(err)
		}
		if a.Tail == nil {
			continue
		}
		before := e.far.settledAt[a.Seq]
		if _, again := e.kept[a.Seq]; again || a.Seq <= e.far.settled || a.Seq != binary.BigEndian.Uint32(a.Tail) || a.Watermark < before || a.Watermark >= a.Seq {
			w.t.Fatalf("tail %d, watermark %d: again %v; the sender had %d and has %d", a.Seq, a.Watermark, again, before, e.far.settled)
		}
		e.tailBytes += len(a.Tail)
		if e.kept[a.Seq] = w.rng.Float64() >= e.refuse; e.kept[a.Seq] {
			e.Keep(a.Seq)
		}
	}
	for lane := range lanes {
		for m, ok := e.Peek(lane); ok && !e.deaf[lane]; m, ok = e.Peek(lane) {
			e.got[lane], e.msgSize = append(e.got[lane], m), e.msgSize+len(m)
			e.Pop(lane)
		}
	}
}

func (w *world) send(e *end) {
	for left := e.tails; ; {
		want := left > 0 && e.Allowance(w.now) > 0
		p, seq := e.Begin(w.now, want)
		if want && len(p)+e.tailSize <= cap(p) {
			p = binary.BigEndian.AppendUint32(p, seq)[:len(p)+e.tailSize]
			e.open, e.settledAt[seq] = append(e.open, seq), e.settled
			left--
		}
		if !e.Finish(w.now, p) {
			return
		}
		w.transmit(e, bytes.Clone(p))
	}
}

func (w *world) transmit(e *end, p []byte) {
	leaves := w.now
	if e.neck > 0 {
		if e.free-w.now > e.queue {
			return
		}
		e.free = max(e.free, w.now) + time.Duration(len(p))*time.Second/time.Duration(e.neck)
		leaves = e.free
	}
	delays, copies := e.shaper.Fate()
	for _, d := range delays[:copies] {
		i := len(e.far.inbound)
		for i > 0 && e.far.inbound[i-1].at > leaves+d {
			i--
		}
		e.far.inbound = slices.Insert(e.far.inbound, i, datagram{leaves + d, p})
	}
}

// noise does not compress.
func (w *world) noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(w.rng.Uint32()), byte(w.rng.Uint32()), byte(w.rng.Uint32())}).Read(b)
	return b
}

func (w *world) queue(e *end, lane Lane, m []byte) uint64 {
	w.t.Helper()
	n, err := e.Queue(lane, m)
	if err != nil {
		w.t.Fatal(err)
	}
	return n
}

// flood has a want more than any budget here, for tails, messages or both.
func (w *world) flood(tails, messages bool) {
	if tails {
		w.a.tails, w.a.tailSize = 1<<20, 1000
	}
	if m := w.noise(20_000); messages {
		w.a.each = func() {
			for w.a.Backlog(Ordered) < 1<<20 && w.a.CanQueue(Ordered, len(m)) {
				w.queue(w.a, Ordered, m)
			}
		}
	}
}

// rates runs the world and returns the bytes a second that a sent and b received.
func (w *world) rates(d time.Duration) (sent, tails, messages float64) {
	before := w.a.Stats().BytesSent
	w.b.tailBytes, w.b.msgSize = 0, 0
	w.run(d)
	s := d.Seconds()
	return float64(w.a.Stats().BytesSent-before) / s, float64(w.b.tailBytes) / s, float64(w.b.msgSize) / s
}

func (w *world) wantSilence() {
	w.t.Helper()
	a, b := w.a.Stats(), w.b.Stats()
	w.run(5 * time.Second)
	if a != w.a.Stats() || b != w.b.Stats() || len(w.a.open)+len(w.b.open) > 0 {
		w.t.Errorf("not at rest: %+v became %+v, with %d and %d open", a, w.a.Stats(), len(w.a.open), len(w.b.open))
	}
}
