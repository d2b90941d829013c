package conduit

import (
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// A report gives every verdict that the sender is not known to have had, so any
// one makes up for all before it. In bits, with u for an Exp-Golomb number:
//
//	[21 seq of the last][u count]
//	[2 verdict][u run - 1]...   oldest first
//	[u milliseconds for which the newest arrival among them was held]
//
// At worst that is three bits a verdict, a third of a packet.

type verdict uint8

const (
	awaited verdict = iota // never reported
	lost
	arrived // its chunks were taken, and its tail, if it had one, was not kept
	kept
)

const (
	// maxPatience is as long as a gap may hold up the verdicts behind it.
	maxPatience = 100 * time.Millisecond
	// patienceHalfLife spans many reorderings on a link that is prone to them.
	patienceHalfLife = 5 * time.Second
	// maxHeld keeps the number within its code; a report so old times nothing.
	maxHeld = time.Minute
)

type slot struct {
	verdict verdict
	at      time.Duration // when it came, or was first missed
}

// verdictLog is the receiver's record of the far end's packets.
type verdictLog struct {
	horizon int64       // the far end has every verdict up to here
	closed  int64       // verdicts are final up to here
	slots   deque[slot] // from horizon+1
	keeping int64       // the packet that Keep may still name, or 0

	owed     bool
	reported time.Duration

	patience time.Duration // for a gap to fill
	learnt   time.Duration
	missed   [16]struct { // some recent losses, in case they prove to be late
		seq int64
		at  time.Duration
	}
}

func (l *verdictLog) newest() int64 { return l.horizon + int64(l.slots.len) }

func (l *verdictLog) slot(seq int64) *slot { return l.slots.at(int(seq - l.horizon - 1)) }

// advance notes what a header shows of the far end.
func (l *verdictLog) advance(now time.Duration, horizon, sent int64) {
	for ; l.horizon < horizon; l.horizon++ {
		l.slots.pop()
	}
	for l.newest() < sent {
		l.slots.push(slot{at: now})
	}
}

// arrive reports whether a packet is neither a copy nor too late.
func (l *verdictLog) arrive(now time.Duration, seq int64) bool {
	if seq <= l.closed {
		if m := &l.missed[seq%int64(len(l.missed))]; m.seq == seq {
			m.seq = 0
			l.learn(now, now-m.at)
		}
		return false
	}
	s := l.slot(seq)
	if s.verdict != awaited {
		return false
	}
	l.learn(now, now-s.at)
	*s = slot{arrived, now}
	return true
}

func (l *verdictLog) learn(now, lateness time.Duration) {
	if lateness > l.patience/2 {
		l.patience, l.learnt = min(max(l.patience, lateness*5/4), maxPatience), now
	}
}

// close makes final all the verdicts that it can.
func (l *verdictLog) close(now time.Duration) {
	l.keeping = 0
	if now-l.learnt > patienceHalfLife {
		l.patience, l.learnt = l.patience/2, now
	}
	for seq := l.closed + 1; seq <= l.newest(); seq++ {
		if s := l.slot(seq); s.verdict == awaited {
			if now-s.at < l.patience {
				return
			}
			s.verdict = lost
			m := &l.missed[seq%int64(len(l.missed))]
			m.seq, m.at = seq, s.at
		}
		l.closed, l.owed = seq, true
	}
}

func (l *verdictLog) write(now time.Duration, w *wire.BitWriter) []byte {
	count := int(l.closed - l.horizon)
	w.Reset()
	w.Bits(uint32(l.closed), seqBits)
	w.Uint(count, 3)
	var held time.Duration
	for i := 0; i < count; {
		start, v := i, l.slots.at(i).verdict
		for i < count && l.slots.at(i).verdict == v {
			i++
		}
		w.Bits(uint32(v), 2)
		w.Uint(i-start-1, 0)
		if v != lost {
			held = now - l.slots.at(i-1).at
		}
	}
	w.Uint(int(min(max(held, 0), maxHeld)/time.Millisecond), 0)
	return w.Finish()
}

// report is one that has been checked.
type report struct {
	first, last int64
	timed       int64 // the newest arrival, or 0
	held        time.Duration
	runs        wire.BitReader
}

func readRun(r *wire.BitReader) (verdict, int64) { return verdict(r.Bits(2)), int64(r.Uint(0)) + 1 }

// readReport accepts only what follows on from horizon, and stops at sent.
func readReport(b []byte, horizon, sent int64) (p report, ok bool) {
	r := wire.ReadBits(b)
	p.last = widen(r.Bits(seqBits), horizon)
	count := int64(r.Uint(3))
	p.first, p.runs = p.last-count+1, r
	if count > maxOpen || p.first < 1 || p.first > horizon+1 || p.last > sent {
		return p, false
	}
	for seq := p.first; seq <= p.last; {
		v, n := readRun(&r)
		if seq += n; v == awaited || seq > p.last+1 {
			return p, false
		}
		if v != lost {
			p.timed = seq - 1
		}
	}
	p.held = time.Duration(r.Uint(0)) * time.Millisecond
	return p, !r.Failed() && r.Done()
}
