package conduit

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/vector"
)

func TestVectors(t *testing.T) {
	messages := [lanes][]byte{Structure: []byte("s"), Ordered: []byte("o"), Reliable: []byte("r"), Unreliable: []byte("u")}
	var outcomes []bool
	a, b := New(Config{Outcome: func(_ uint32, kept bool) { outcomes = append(outcomes, kept) }}), New(Config{})
	pass := func(description string, now time.Duration, from, to *Conduit, tail string) Arrival {
		t.Helper()
		packet, _ := from.Begin(now, tail != "")
		if packet = append(packet, tail...); !from.Finish(now, packet) {
			t.Fatalf("%s: not sent", description)
		}
		if packet = vector.Pin(t, description, packet); to == nil {
			return Arrival{}
		}
		arrival, err := to.Receive(now, packet)
		if err != nil || string(arrival.Tail) != tail {
			t.Fatalf("%s: %+v, %v", description, arrival, err)
		}
		return arrival
	}
	for lane, message := range messages {
		if _, err := a.Queue(Lane(lane), message); err != nil {
			t.Fatal(err)
		}
	}
	b.Keep(pass("packet 1: the messages s, o, r and u on lanes 0 to 3, and the tail abc", time.Second, a, b, "abc").Seq)
	for lane, want := range messages {
		if got, _ := b.Peek(Lane(lane)); !bytes.Equal(got, want) {
			t.Errorf("lane %d has %q", lane, got)
		}
		b.Pop(Lane(lane))
	}
	pass("packet 2: the tail d", time.Second, a, nil, "d")
	pass("packet 3: the tail e", time.Second, a, b, "e")
	pass("the answer 5 ms later: 1 was kept, 2 lost and 3 not kept", time.Second+5*time.Millisecond, b, a, "")
	if !slices.Equal(outcomes, []bool{true, false, false}) {
		t.Errorf("the outcomes are %v", outcomes)
	}
}

// A compressor may change its output, so the chunk is pinned around bytes that one has written.
func TestChunkVectors(t *testing.T) {
	packed := vector.Read(t, "zstd: 600 times a")[0]
	if got, err := inflate(packed, 600); !bytes.Equal(got, bytes.Repeat([]byte("a"), 600)) {
		t.Errorf("inflated as %q, %v", got, err)
	}
	for description, k := range map[string]chunk{
		"chunk: a receipt for lane 1 up to number 300":       {lane: Ordered, credit: true, number: 300},
		"chunk: those 600 bytes, as message 2 of lane 2":     {lane: Reliable, number: 2, size: 600, stored: len(packed), piece: packed},
		"chunk: abc, the second piece of a message of 1,027": {number: 3, size: 1027, stored: 1027, index: 1, piece: []byte("abc")},
	} {
		r := reader{rest: vector.Pin(t, description, append(k.appendHead(nil), k.piece...))}
		if got, _ := r.chunk(); r.failed || !reflect.DeepEqual(got, k) {
			t.Errorf("%s: decoded as %+v", description, got)
		}
	}
}
