package codec

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/tandem/tandem/internal/wire"
)

func clone(v Value) Value { return Value{slices.Clone(v.Ints), slices.Clone(v.Blobs)} }

// wander changes some fields of v, by a little, by a lot or to an end of the range.
func wander(rng *rand.Rand, l *Layout, v Value) {
	for i := range l.fields {
		switch f := &l.fields[i]; {
		case rng.IntN(3) == 0:
		case f.form == ring:
			_ = l.Push(v, f.at, make([]byte, rng.IntN(3)))
			l.Trim(v, f.at, 1<<30)
		case f.form == text:
			old := v.Blobs[f.at]
			v.Blobs[f.at] = (old[:rng.IntN(len(old)+1)] + "xyz"[rng.IntN(4):] + "01234567")[:rng.IntN(9)]
		case f.form == list:
			var blob []byte
			for range rng.IntN(5) {
				if f.item.form == text {
					blob = appendText(blob, "ab"[rng.IntN(3):])
				} else {
					blob = appendInts(blob, []int32{rng.Int32N(2), 9})
				}
			}
			v.Blobs[f.at] = string(blob)
		case f.form == wide:
			split(f.ints(v), min(max(int64(rng.Uint64())>>rng.IntN(64), f.lo), f.hi))
		default:
			for a, n := range f.ints(v) {
				v.Ints[f.at+a] = int32(min(max(int64(n)+int64(rng.Uint64())>>(63-rng.IntN(1+rng.IntN(36))), f.lo), f.hi))
			}
			if f.form == rotation {
				v.Ints[f.at] &= 1<<headerBits - 1
			}
		}
	}
}

func chosen(s *Shape, history []Sample, have uint32) (past []Sample) {
	for set := s.Choose(have); set != 0; set &= set - 1 {
		if i := len(history) - 1 - bits.TrailingZeros32(set); i >= 0 {
			past = append(past, history[i])
		}
	}
	return past
}

// carry codes now between other bits, checks what arrives, and returns the record.
func carry(t *testing.T, l *Layout, flows Flow, now Sample, past []Sample) (record []byte, size int) {
	t.Helper()
	return carryOver(t, l, flows, now, past, Ground{})
}

func carryOver(t *testing.T, l *Layout, flows Flow, now Sample, past []Sample, ground Ground) (record []byte, size int) {
	t.Helper()
	s := NewShape([]*Layout{l})
	var w, packet wire.BitWriter
	s.EncodeOver(&w, flows, now, past, ground)
	size, record = w.Len(), w.Finish()
	for _, after := range []uint32{0, math.MaxUint32} {
		packet.Reset()
		packet.Bits(after, 3)
		packet.Append(record, size)
		packet.Bits(after, 32)
		r, got, want := wire.ReadBits(packet.Finish()), Sample{now.Tick, blank(l)}, blank(l)
		r.Bits(3)
		s.DecodeOver(&r, flows, &got, past, ground)
		if l.Copy(want, now.Value, flows); r.Bits(32) != after || r.Failed() || !r.Done() || !reflect.DeepEqual(got.Value, want) {
			t.Fatalf("tick %d, failed %v:\ngot  %v\nwant %v", now.Tick, r.Failed(), got.Value, want)
		}
	}
	return record, size
}

// The digest pins the format: every platform must write the same bits, and a
// change to them needs a new protocol version.
func TestAnyHistoryRoundTripsInTheSameBits(t *testing.T) {
	l, _ := bound[hero]()
	s, rng, digest := NewShape([]*Layout{l}), rand.New(rand.NewPCG(1, 2)), xxhash.New()
	var history []Sample
	now := Sample{Value: blank(l)}
	for range 10000 {
		now = Sample{now.Tick + 1 + rng.IntN(50)/49<<rng.IntN(18), clone(now.Value)}
		wander(rng, l, now.Value)
		known := history[:max(len(history)-rng.IntN(8), 0)]
		if rng.IntN(20) == 0 {
			known = nil
		}
		record, _ := carry(t, l, Flow(1+rng.IntN(7)), now, chosen(s, known, rng.Uint32()|1))
		_, _ = digest.Write(record)
		history = append(history, now)
	}
	if got := digest.Sum64(); got != 0x8176ad8d91f6eee8 {
		t.Errorf("the format's digest is %#x", got)
	}
}

type body struct {
	Facing Quat `replica:"bits=9,smooth"`
	At     Vec3 `replica:"min=-500,max=500,precision=0.002,smooth"`
	Awake  bool
}

type point struct {
	At Vec3 `replica:"min=-500,max=500,precision=0.002,smooth"`
}

func thrown(s float64) body {
	sin, cos := math.Sincos(2 * s)
	return body{Quat{0.6 * sin, 0.48 * sin, 0.64 * sin, cos}, Vec3{3.1 * s, -1.7 * s, 40*s - 4.9*s*s}, true}
}

func film[T any](t testing.TB, at func(seconds float64) T) (l *Layout, history []Sample) {
	l, b := bound[T]()
	for tick := range 500 {
		history = append(history, Sample{tick, stored(t, b, at(float64(tick)/60))})
	}
	return l, history
}

func TestSmoothMotionIsCheap(t *testing.T) {
	for name, c := range map[string]struct {
		at   func(float64) body
		bits float64 // a whole value takes 87
	}{
		"resting":  {func(float64) body { return body{} }, 3},
		"gliding":  {func(s float64) body { return body{At: Vec3{X: 3.3 * s, Y: s}} }, 8.5},
		"orbiting": {func(s float64) body { return body{At: Vec3{X: 5 * math.Sin(s), Y: 5 * math.Cos(s)}} }, 15},
		"thrown":   {thrown, 16.5},
	} {
		l, history := film(t, c.at)
		s, total := NewShape([]*Layout{l}), 0
		for _, now := range history[20:] {
			_, size := carry(t, l, Public, now, chosen(s, history[:now.Tick-6], math.MaxUint32))
			total += size
		}
		mean := float64(total) / float64(len(history)-20)
		if t.Logf("%s: %.1f bits, 7 ticks ahead", name, mean); mean > c.bits {
			t.Errorf("%s: want at most %v bits", name, c.bits)
		}
	}
}

func TestGrowthSendsOnlyTheNewPart(t *testing.T) {
	type diary struct {
		Text  string
		Marks []int32
		Shots Events `replica:"maxlen=4"`
	}
	l, b := bound[diary]()
	shots, _ := l.Ring("Shots")
	old := stored(t, b, diary{Text: strings.Repeat("a", 200), Marks: make([]int32, 50)})
	for range 4 {
		_ = l.Push(old, shots, make([]byte, 100))
	}
	now := stored(t, b, diary{Text: strings.Repeat("a", 201), Marks: make([]int32, 51)})
	now.Blobs[shots] = old.Blobs[shots]
	_ = l.Push(now, shots, []byte{1})
	if _, size := carry(t, l, Public, Sample{1, now}, []Sample{{0, old}}); size > 8+32+8+24 {
		t.Errorf("six new bytes took %d bits", size)
	}
}

func TestShapeLaysComponentsEndToEnd(t *testing.T) {
	l, b := bound[hero]()
	s := NewShape([]*Layout{l, l})
	sent := Sample{Value: Value{make([]int32, s.Ints()), make([]string, s.Blobs())}}
	got, want := Sample{Value: clone(sent.Value)}, stored(t, b, someHero())
	l.Zero(s.Part(sent.Value, 0))
	l.Copy(s.Part(sent.Value, 1), want, allFlows)
	var w wire.BitWriter
	s.Encode(&w, allFlows, sent, nil)
	s.Decode(new(wire.ReadBits(w.Finish())), allFlows, &got, nil)
	if l.Differ(s.Part(got.Value, 0), blank(l))|l.Differ(s.Part(got.Value, 1), want) != 0 {
		t.Errorf("got %v, want %v", got, sent)
	}
	for have := uint32(1); have < 2<<Span; have += 2 {
		if set := s.Choose(have); set&^have != 0 || set&1 == 0 || bits.OnesCount32(set) > MaxPast {
			t.Fatalf("Choose(%b) = %b", have, set)
		}
	}
}

func TestSteadyStateDoesNotAllocate(t *testing.T) {
	l, b := bound[hero]()
	s, h, v := NewShape([]*Layout{l}), someHero(), stored(t, b, someHero())
	past, got := []Sample{{1, blank(l)}}, Sample{2, blank(l)}
	_, bodies := bound[body]()
	from, to := stored(t, bodies, thrown(0)), stored(t, bodies, thrown(1))
	var w wire.BitWriter
	if n := testing.AllocsPerRun(100, func() {
		local := h
		_ = b.Store(v, &local, allFlows)
		w.Reset()
		s.Encode(&w, ToOwner, Sample{2, v}, past)
		s.Encode(&w, allFlows, Sample{2, v}, past)
		s.Encode(&w, allFlows, Sample{2, v}, nil)
		r := wire.ReadBits(w.Finish())
		s.Decode(&r, ToOwner, &got, past)
		var shown body
		bodies.Load(&shown, to)
		bodies.Blend(&shown, from, to, 0.5)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// Whatever decodes must be a value that the game could have stored.
func FuzzDecode(f *testing.F) {
	l, b := bound[hero]()
	s, rng, v := NewShape([]*Layout{l}), rand.New(rand.NewPCG(5, 6)), blank(l)
	var past []Sample
	for i := range MaxPast + 1 {
		wander(rng, l, v)
		var w wire.BitWriter
		ground := Ground{axis: 1, pull: int32(i), level: -9}
		ground.Write(&w)
		s.EncodeOver(&w, allFlows, Sample{i, v}, past, ground)
		f.Add(w.Finish(), uint8(i), int32(i))
		past = slices.Insert(past, 0, Sample{i, clone(v)})
	}
	f.Fuzz(func(t *testing.T, data []byte, samples uint8, tick int32) {
		past := past[len(past)-int(samples)%len(past):]
		r, now := wire.ReadBits(data), Sample{int(tick), blank(l)}
		ground := ReadGround(&r)
		s.DecodeOver(&r, allFlows, &now, past, ground)
		if r.Failed() {
			return
		}
		var h hero
		b.Load(&h, now.Value)
		stored(t, b, h)
		carryOver(t, l, allFlows, now, past, ground)
	})
}

func benchmarkCoding[T any](b *testing.B, at func(float64) T) {
	l, history := film(b, at)
	s := NewShape([]*Layout{l})
	var pasts [256][]Sample
	var records [256]wire.BitWriter
	for i := range pasts {
		pasts[i] = chosen(s, history[:i+14], math.MaxUint32)
		s.Encode(&records[i], Public, history[i+20], pasts[i])
	}
	b.Run("encode", func(b *testing.B) {
		var w wire.BitWriter
		for i := uint8(0); b.Loop(); i++ {
			w.Reset()
			s.Encode(&w, Public, history[int(i)+20], pasts[i])
		}
	})
	b.Run("decode", func(b *testing.B) {
		now := Sample{Value: blank(l)}
		for i := uint8(0); b.Loop(); i++ {
			r := wire.ReadBits(records[i].Finish())
			now.Tick = int(i) + 20
			s.Decode(&r, Public, &now, pasts[i])
		}
	})
}

func BenchmarkBody(b *testing.B) { benchmarkCoding(b, thrown) }

func BenchmarkPoint(b *testing.B) {
	benchmarkCoding(b, func(s float64) point { return point{thrown(s).At} })
}
