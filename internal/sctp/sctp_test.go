package sctp

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tandem/tandem/internal/vector"
	"github.com/tandem/tandem/internal/wire"
)

// nearWrap is the browser's first TSN, so that the tests cross zero.
const nearWrap = math.MaxUint32 - 2

// browser is the far end of an association.
type browser struct {
	*Association
	packets [][]byte
}

func packet(kind, flags byte, rest []byte, words ...uint32) []byte {
	return endPacket(appendChunk(beginPacket(nil, ourTag), kind, flags, rest, words...))
}

func newBrowser() *browser {
	b := new(browser)
	b.Association = New(func(p []byte) { b.packets = append(b.packets, bytes.Clone(p)) })
	b.Receive(nil, packet(chunkInit, 0, nil, 77, 1<<20, 1<<16|1, nearWrap))
	b.Receive(nil, packet(chunkCookieEcho, 0, nil, 1))
	return b
}

func (b *browser) data(offset uint32, flags byte, text string) (messages []string) {
	got, _ := b.Receive(nil, packet(chunkData, flags, []byte(text), nearWrap+offset, 0, binaryMessage))
	for _, m := range got {
		messages = append(messages, string(m))
	}
	return messages
}

// take returns the first word of each chunk of a kind that has been sent since the last call.
func (b *browser) take(kind byte) (words []uint32) {
	for _, p := range b.packets {
		for c := range chunks(p) {
			if c.kind == kind {
				words = append(words, be.Uint32(c.value))
			}
		}
	}
	b.packets = nil
	return words
}

func TestVectors(t *testing.T) {
	b := newBrowser()
	b.data(0, flagBegin|flagEnd, "ping")
	b.Send([]byte("pong!"))
	vector.PinAll(t, "INIT ACK, COOKIE ACK, and a SACK with a message", [][]byte{b.packets[0], b.packets[2], b.packets[4]})
}

func TestALossIsAcknowledgedLikeAnArrival(t *testing.T) {
	b := newBrowser()
	b.data(0, flagBegin|flagEnd, "first")
	if acks := b.take(chunkSack); len(acks) > 0 || !b.Owes() {
		t.Errorf("one packet has had the SACKs %v", acks)
	}
	b.data(9, flagBegin|flagEnd, "after a gap")
	late := b.data(4, flagBegin|flagEnd, "late")
	b.Flush()
	if acks := b.take(chunkSack); !slices.Equal(acks, []uint32{6, 6}) || !slices.Equal(late, []string{"late"}) || b.Owes() {
		t.Errorf("the SACKs are %v, and the late packet gave %q", acks, late)
	}
}

func TestABrowserIsToldToStopWaitingForWhatItLacks(t *testing.T) {
	b := newBrowser()
	for range 6 {
		b.Send([]byte("x"))
	}
	b.Receive(nil, packet(chunkSack, 0, nil, 1, 0, 1<<16, 2<<16|99))
	if b.Owes() {
		t.Error("it believes a SACK for what it has never sent")
	}
	b.Receive(nil, packet(chunkSack, 0, nil, 1, 0, 2<<16, 2<<16|2, 4<<16|4))
	b.Send([]byte("x"))
	if skips := b.take(chunkForwardTSN); !slices.Equal(skips, []uint32{5}) {
		t.Errorf("it skips to %v", skips)
	}
}

func TestFragmentsJoinInAnyOrder(t *testing.T) {
	flags, texts := []byte{flagBegin, 0, flagEnd}, []string{"a", "b", "c"}
	random, b := rand.New(rand.NewPCG(1, 2)), newBrowser()
	for message := range uint32(100) {
		order, want := random.Perm(3), []string{"abc"}
		if message%3 == 0 {
			order, want = order[1:], nil
		}
		var got []string
		for _, i := range order {
			got = append(got, b.data(3*message+uint32(i), flags[i], texts[i])...)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the fragments %v of message %d give %q", order, message, got)
		}
	}
}

func TestEveryDatagramFits(t *testing.T) {
	from, to := newBrowser(), newBrowser()
	for size := 1; size <= wire.MaxDatagram; size++ {
		from.packets, from.unacked, from.owesSkip = nil, 1, true
		sent := bytes.Repeat([]byte{byte(size)}, size)
		from.Send(sent)
		var got [][]byte
		for _, p := range from.packets {
			if len(p) > MaxPacket {
				t.Fatalf("%d bytes make a packet of %d", size, len(p))
			}
			got, _ = to.Receive(got, p)
		}
		if len(got) != 1 || !bytes.Equal(got[0], sent) {
			t.Fatalf("%d bytes arrive as %d messages", size, len(got))
		}
	}
}

func FuzzReceive(f *testing.F) {
	for _, kind := range []byte{chunkData, chunkInit, chunkSack, chunkHeartbeat, chunkAbort, chunkCookieEcho, chunkForwardTSN} {
		f.Add(packet(kind, flagBegin, []byte("text"), 1, 2, 1<<16, 1), packet(chunkData, flagEnd, []byte("more"), 2, 0, 0), kind != chunkInit)
	}
	f.Fuzz(func(t *testing.T, first, second []byte, open bool) {
		b := newBrowser()
		b.open = open
		b.Send([]byte("x"))
		messages, _ := b.Receive(nil, first)
		messages, _ = b.Receive(messages, second)
		b.Flush()
		longerThan := func(limit int) func([]byte) bool { return func(p []byte) bool { return len(p) > limit } }
		if slices.ContainsFunc(messages, longerThan(wire.MaxDatagram)) || slices.ContainsFunc(b.packets, longerThan(MaxPacket)) {
			t.Error("a message or a packet is too long")
		}
	})
}
