package conduit

import (
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// An ack gives the status of every packet beyond the sender's watermark, so it makes up for any earlier ack
// that was lost. In bits, with u for an Exp-Golomb number:
//
//	[21 seq of the last][u count]
//	[2 status][u run - 1]...   oldest first
//	[u milliseconds for which the newest arrival among them was held]
//
// At worst that is three bits a status, a third of a packet.

type status uint8

const (
	pending status = iota // it may yet come; no ack says this
	lost
	arrived // its chunks were taken, and its tail, if it had one, was not kept
	kept
)

const (
	// maxReorderWindow is the longest that a missing packet is waited for before it is declared lost.
	maxReorderWindow = 100 * time.Millisecond
	// The window halves after reorderHalfLife in which no packet has needed it.
	reorderHalfLife = 5 * time.Second
	// maxHeld caps the time that an ack says it was held. One that is so old measures no round trip.
	maxHeld = time.Minute
)

type entry struct {
	status status
	at     time.Duration // when it came, or was first missed
}

// ackState is the receiver's record of the far end's packets.
type ackState struct {
	watermark int64        // the far end has every status up to here
	final     int64        // statuses are final up to here
	entries   deque[entry] // from watermark+1
	keepable  int64        // the packet that Keep may still name, or 0

	owed    bool // an ack is due
	ackedAt time.Duration

	reorderWindow time.Duration // how long a missing packet is waited for
	learnt        time.Duration
	missed        [16]struct { // some recent losses, in case they prove to be late
		seq int64
		at  time.Duration
	}
}

func (a *ackState) newest() int64 { return a.watermark + int64(a.entries.len) }

func (a *ackState) entry(seq int64) *entry { return a.entries.at(int(seq - a.watermark - 1)) }

// advance drops the entries up to the far end's watermark, and adds one for each packet that it has sent.
func (a *ackState) advance(now time.Duration, watermark, sent int64) {
	for ; a.watermark < watermark; a.watermark++ {
		a.entries.pop()
	}
	for a.newest() < sent {
		a.entries.push(entry{at: now})
	}
}

// arrive notes a packet, and reports whether it is neither a duplicate nor declared lost.
func (a *ackState) arrive(now time.Duration, seq int64) bool {
	if seq <= a.final {
		if m := &a.missed[seq%int64(len(a.missed))]; m.seq == seq {
			m.seq = 0
			a.learn(now, now-m.at)
		}
		return false
	}
	s := a.entry(seq)
	if s.status != pending {
		return false
	}
	a.learn(now, now-s.at)
	*s = entry{arrived, now}
	return true
}

// learn widens the reorder window for a packet that came so long after it was missed.
func (a *ackState) learn(now, lateness time.Duration) {
	if lateness > a.reorderWindow/2 {
		a.reorderWindow = min(max(a.reorderWindow, lateness*5/4), maxReorderWindow)
		a.learnt = now
	}
}

// close makes statuses final, in order, up to the first packet that is still waited for.
func (a *ackState) close(now time.Duration) {
	a.keepable = 0
	if now-a.learnt > reorderHalfLife {
		a.reorderWindow = a.reorderWindow / 2
		a.learnt = now
	}
	for seq := a.final + 1; seq <= a.newest(); seq++ {
		if s := a.entry(seq); s.status == pending {
			if now-s.at < a.reorderWindow {
				return
			}
			s.status = lost
			m := &a.missed[seq%int64(len(a.missed))]
			m.seq, m.at = seq, s.at
		}
		a.final, a.owed = seq, true
	}
}

func (a *ackState) write(now time.Duration, w *wire.BitWriter) []byte {
	count := int(a.final - a.watermark)
	w.Reset()
	w.Bits(uint32(a.final), seqBits)
	w.Uint(count, 3)
	var held time.Duration
	for i := 0; i < count; {
		start, v := i, a.entries.at(i).status
		for i < count && a.entries.at(i).status == v {
			i++
		}
		w.Bits(uint32(v), 2)
		w.Uint(i-start-1, 0)
		if v != lost {
			held = now - a.entries.at(i-1).at
		}
	}
	w.Uint(int(min(max(held, 0), maxHeld)/time.Millisecond), 0)
	return w.Finish()
}

// ack is one that has been read and checked.
type ack struct {
	first, last int64
	timed       int64 // the newest arrival, or 0
	held        time.Duration
	runs        wire.BitReader
}

func readRun(r *wire.BitReader) (status, int64) { return status(r.Bits(2)), int64(r.Uint(0)) + 1 }

// readAck refuses an ack that leaves a gap after the watermark, or covers a packet beyond sent.
func readAck(b []byte, watermark, sent int64) (p ack, ok bool) {
	r := wire.ReadBits(b)
	p.last = widen(r.Bits(seqBits), watermark)
	count := int64(r.Uint(3))
	p.first, p.runs = p.last-count+1, r
	if count > maxInFlight || p.first < 1 || p.first > watermark+1 || p.last > sent {
		return p, false
	}
	for seq := p.first; seq <= p.last; {
		v, n := readRun(&r)
		seq += n
		if v == pending || seq > p.last+1 {
			return p, false
		}
		if v != lost {
			p.timed = seq - 1
		}
	}
	p.held = time.Duration(r.Uint(0)) * time.Millisecond
	return p, !r.Failed() && r.Done()
}
