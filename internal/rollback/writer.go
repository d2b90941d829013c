package rollback

import (
	"github.com/tandem/tandem/internal/delta"
	"github.com/tandem/tandem/internal/wire"
)

// packetWriter writes the packets for one receiver, and begins another whenever one is full.
type packetWriter struct {
	wire.BitWriter
	send    func(peer int, packet []byte)
	sendAll func(peers []int, packet []byte)

	version, base int
	peer          int
	crowd         []int // the receivers, in place of peer, unless it is nil
	lastRun       run   // in this packet
}

// to readies the writer for a receiver, and returns it.
func (w *packetWriter) to(m *match, r *remote) *packetWriter {
	w.version = m.view.Version
	w.base = m.ledger.settled
	w.peer, w.crowd = r.peer, nil
	if r == &m.crowd.remote {
		w.crowd = m.crowd.peers
	}
	return w
}

// begin writes what every packet starts with, also under Config.TickOnly.
func (w *packetWriter) begin() {
	w.Reset()
	w.lastRun = run{}
	w.Uint(w.version, 2)
	w.Bits(uint32(w.base), 16)
}

// transmit sends what has been written.
func (w *packetWriter) transmit() {
	if w.crowd != nil {
		w.sendAll(w.crowd, w.Finish())
	} else {
		w.send(w.peer, w.Finish())
	}
}

// open begins a packet of runs, and close sends it.
func (w *packetWriter) open(header bool) {
	w.begin()
	w.Bool(header)
}

func (w *packetWriter) close() {
	w.Bool(false)
	w.transmit()
}

// writeRuns writes frames of a ring, in as many packets as they need.
func (w *packetWriter) writeRuns(final bool, seat int, l *ring, first, end int, alone bool) {
	for first < end {
		before := empty
		alone = alone || !l.has(first-1)
		if !alone {
			before = l.at(first - 1)
		}
		count := fitting(l, before, first, end, MaxPacket*8-w.Len()-runHeader)
		if count == 0 {
			w.close()
			w.open(false)
			continue
		}
		w.writeRunHeader(run{final: final, alone: alone, seat: seat, first: first, count: count})
		last := first + count
		if final && !alone && w.writeMasked(l, first, last) {
			first = last
		}
		if alone {
			delta.Write(&w.BitWriter, empty, l.at(first))
			first++
			alone = false
		}
		for ; first < last; first++ {
			if code := l.code(first); code != 0 {
				w.Bits(code.Bits())
			} else {
				delta.Write(&w.BitWriter, l.at(first-1), l.at(first))
			}
		}
	}
}

func (w *packetWriter) writeRunHeader(h run) {
	w.Bool(true)
	if w.lastRun.count == 0 || !w.Bool(h == w.lastRun.next()) {
		w.Bool(h.final)
		w.Bool(h.alone)
		w.Uint(h.seat, 0)
		w.Int(h.first-w.base, 2)
		w.Uint(h.count, 3)
	}
	w.lastRun = h
}

// writeMasked writes whether the frames are shorter under one mask, and if so writes them.
func (w *packetWriter) writeMasked(l *ring, first, end int) bool {
	size := len(l.at(first - 1))
	if size > delta.MaxMasked || l.code(end-1) != 0 { // an input that has a code has changed little
		return w.Bool(false)
	}
	mask, plain := uint32(0), 0
	for f := first; f < end; f++ {
		if len(l.at(f)) != size {
			return w.Bool(false)
		}
		changed, width := delta.Changed(l.at(f-1), l.at(f))
		mask, plain = mask|changed, plain+width
	}
	if !w.Bool(size+(end-first)*delta.MaskedWidth(mask) < plain) {
		return false
	}
	w.Bits(mask, uint(size))
	for f := first; f < end; f++ {
		delta.WriteMasked(&w.BitWriter, mask, l.at(f))
	}
	return true
}

// fitting returns how many inputs from first on are sure to fit in so many bits.
func fitting(l *ring, before []byte, first, end, room int) int {
	if (end-first)*delta.Worst(l.stride) <= room {
		return end - first
	}
	for f := first; f < end; f++ {
		room -= delta.Bound(before, l.at(f))
		if room < 0 {
			return f - first
		}
		before = l.at(f)
	}
	return end - first
}
