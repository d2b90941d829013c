package conduit

import (
	"bytes"
	"errors"
	"runtime"
	"testing"
	"time"
)

func packetOf(seq int64, k chunk) []byte {
	p := append(k.appendHead(appendHeader(nil, seq, 0)), k.piece...)
	p[0] |= hasChunks
	return p
}

func TestBadPacketsAreRefused(t *testing.T) {
	bomb := deflate(make([]byte, MaxMessage))
	for name, p := range map[string][]byte{
		"short":               {8, 0},
		"unknown watermark":   appendHeader(nil, 9, 5),
		"unsent status":       {8 | hasAck, 0, 0, 1, 4, 1, 0, 0x60, 0x1e},
		"unsent credit":       packetOf(1, chunk{credit: true, number: 1}),
		"missing piece":       packetOf(1, chunk{number: 1, size: 9, stored: 9}),
		"piece past the end":  packetOf(1, chunk{number: 1, size: 2000, stored: 2000, index: 2}),
		"over the limit":      packetOf(1, chunk{number: 1, size: MaxMessage + 1, stored: 1, piece: []byte{1}}),
		"larger than it says": packetOf(1, chunk{number: 1, size: 2000, stored: len(bomb), piece: bomb}),
	} {
		c := New(Config{})
		_, err := c.Receive(0, p)
		if _, came := c.Peek(Structure); !errors.Is(err, ErrMalformed) || came || c.Stats().Malformed != 1 {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func heap() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

func TestASenderThatIgnoresBackPressureIsBounded(t *testing.T) {
	for _, size := range []int{0, 1, 1000, 100_000, MaxMessage} {
		before, c := heap(), New(Config{})
		var last error
		for i := range min(200_000, 100<<20/(size+1)) {
			k := chunk{lane: Lane(i % 3), number: uint64(i + 2), size: size, stored: size, piece: make([]byte, pieceLen(size, 0))}
			_, last = c.Receive(0, packetOf(1, k))
		}
		if held := heap() - before; held > 10<<20 || !errors.Is(last, ErrMalformed) {
			t.Errorf("messages of %d hold %d bytes: %v", size, held, last)
		}
		runtime.KeepAlive(c)
	}
}

// FuzzReceive gives a busy Conduit a series of packets, each after its length.
func FuzzReceive(f *testing.F) {
	busy := func(outcome func(uint32, bool)) *Conduit {
		c := New(Config{Outcome: outcome})
		for lane := range lanes {
			_, _ = c.Queue(lane, bytes.Repeat([]byte("ab"), int(lane)*100+1))
		}
		return c
	}
	far, near := busy(nil), busy(nil)
	var script []byte
	for range 8 {
		p, _ := far.Begin(0, true)
		p = append(p, 1)
		far.Finish(0, p)
		script = append(append(script, byte(len(p))), p[:byte(len(p))]...)
		p, _ = near.Begin(0, true)
		near.Finish(0, p)
		_, _ = far.Receive(0, p)
		far.Pop(Structure)
	}
	f.Add(script)
	packed := deflate(make([]byte, 5000))
	p := packetOf(1, chunk{lane: Unreliable, number: 1, size: 5000, stored: len(packed), piece: packed})
	f.Add(append([]byte{byte(len(p))}, p...))
	f.Fuzz(func(t *testing.T, script []byte) {
		var settled uint32
		c := busy(func(seq uint32, _ bool) {
			if settled++; seq != settled {
				t.Fatalf("Outcome of %d, want %d", seq, settled)
			}
		})
		for now := time.Duration(0); len(script) > 0; now += 40 * ms {
			if p, _ := c.Begin(now, true); len(p) < MaxPacket {
				c.Finish(now, append(p, 1))
			}
			n := min(int(script[0]), len(script)-1)
			a, err := c.Receive(now, script[1:1+n])
			if err != nil && !errors.Is(err, ErrMalformed) {
				t.Fatal(err)
			}
			c.Keep(a.Seq)
			c.Pop(Lane(n) % lanes)
			script = script[1+n:]
			for lane := range lanes {
				if held := c.in.held[lane]; held < 0 || held > MaxMessage+reserve || c.Backlog(lane) < 0 || c.acks.entries.len > maxInFlight {
					t.Fatalf("lane %d holds %d, with a backlog of %d", lane, held, c.Backlog(lane))
				}
			}
		}
	})
}
