package broadcast

import (
	"encoding/binary"
	"slices"
	"time"
)

const (
	// MaxUnread bounds the bytes that a Receiver holds. What lies beyond is dropped, and asked for later.
	MaxUnread = 5 << 20
	maxSpans  = 1024
	// A receiver reports every ackEvery while packets come, and every askEvery while it lacks something.
	ackEvery, askEvery = 250 * time.Millisecond, 40 * time.Millisecond
)

// Receiver puts the stream together again.
type Receiver struct {
	buffer  []byte
	start   uint64 // the offset of buffer
	whole   uint64 // we have everything up to here
	beyond  []span // and these, in order and apart
	newest  uint64 // the stream is known to reach so far
	heard   bool   // since the last status
	spokeAt time.Duration
}

// NewReceiver returns one that begins at an offset.
func NewReceiver(from uint64) *Receiver { return &Receiver{start: from, whole: from, newest: from} }

// Receive takes a packet, and reports whether that was well-formed.
func (r *Receiver) Receive(packet []byte) bool {
	from, size := binary.Uvarint(packet)
	if size <= 0 || from >= 1<<62 {
		return false
	}
	data := packet[size:]
	got := span{max(from, r.whole), from + uint64(len(data))}
	r.Expect(got.to)
	if got.from >= got.to || got.to > r.start+MaxUnread || len(r.beyond) >= maxSpans && got.from > r.whole {
		return true
	}
	if short := int(got.to-r.start) - len(r.buffer); short > 0 {
		r.buffer = append(r.buffer, make([]byte, short)...)
	}
	copy(r.buffer[got.from-r.start:], data[got.from-from:])
	r.note(got)
	return true
}

// note merges bytes that have come with those that they touch.
func (r *Receiver) note(got span) {
	first := 0
	for first < len(r.beyond) && r.beyond[first].to < got.from {
		first++
	}
	last := first
	for ; last < len(r.beyond) && r.beyond[last].from <= got.to; last++ {
		got = span{min(got.from, r.beyond[last].from), max(got.to, r.beyond[last].to)}
	}
	if got.from == r.whole {
		r.whole = got.to
		r.beyond = slices.Delete(r.beyond, first, last)
	} else {
		r.beyond = slices.Replace(r.beyond, first, last, got)
	}
}

// Expect notes that the stream reaches an offset.
func (r *Receiver) Expect(offset uint64) {
	r.newest = max(r.newest, offset)
	r.heard = true
}

// Peek returns the bytes that are next in order. They are valid until the next Receive.
func (r *Receiver) Peek() []byte { return r.buffer[:r.whole-r.start] }

// Discard moves past some of them.
func (r *Receiver) Discard(n int) {
	r.start += uint64(n)
	if n == len(r.buffer) {
		r.buffer = r.buffer[:0] // which keeps its memory
	} else {
		r.buffer = r.buffer[n:]
	}
}

// Offset is that of the next byte.
func (r *Receiver) Offset() uint64 { return r.start }

// AppendStatus appends a status for the sender if one is due, and reports whether it is.
func (r *Receiver) AppendStatus(now time.Duration, b []byte) ([]byte, bool) {
	silent := now - r.spokeAt
	due := r.heard && silent >= ackEvery || r.whole < r.newest && silent >= askEvery
	if !due {
		return b, false
	}
	r.heard, r.spokeAt = false, now
	b = binary.AppendUvarint(b, r.whole)
	at, had := r.whole, uint64(0)
	for i := 0; i < maxGaps && at < r.newest; i++ {
		next := span{r.newest, r.newest}
		if i < len(r.beyond) {
			next = r.beyond[i]
		}
		b = binary.AppendUvarint(binary.AppendUvarint(b, had), next.from-at)
		at, had = next.to, next.to-next.from
	}
	return b, true
}
