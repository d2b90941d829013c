package rollback

import (
	"bytes"

	"github.com/tandem/tandem/internal/delta"
)

// What commands need of a packet is in records. A record has the header of a run with a count of 0, so a
// match without commands pays nothing for them. Its kind follows in 2 bits:
//
//	attached   one input that has a batch: number Uint(3), size Uint(5), the bytes if they are inline
//	           and otherwise the hash, and the input coded against nothing
//	numbered   number Uint(3): that of the seat's last batch before the frame, for a peer that is bare
//	chunk      size Uint(5), hash, index Uint(3), bytes
//	receipt    size Uint(5), hash, 64 bits for the chunks that the sender lacks
//
// A hash is the 64 bits of XXH64. The last two kinds have the header of seat 0 and the final frame at the base.
const (
	attachedRecord = iota
	numberedRecord
	chunkRecord
	receiptRecord
)

// recordRoom is enough bits for a numbered record together with the input after it, whatever that carries.
const recordRoom = 8 * (2*MaxInput + maxInline)

// makeRoom begins another packet, unless a record and an input are sure to fit in this one.
func (w *packetWriter) makeRoom() {
	if w.Len()+recordRoom > MaxPacket*8 {
		w.close()
		w.open(false)
	}
}

func (w *packetWriter) openRecord(kind uint32, h run) {
	w.writeRunHeader(h)
	w.Bits(kind, 2)
}

// writeInputs writes frames of a ring with their batches.
func (w *packetWriter) writeInputs(final bool, seat int, l *ring, first, end int, alone bool) {
	if final && alone && first > 0 {
		w.makeRoom()
		w.openRecord(numberedRecord, run{final: true, seat: seat, first: first})
		w.Uint(l.attached.last(first), 3)
	}
	for _, a := range l.attached.from(first) {
		if a.frame >= end {
			break
		}
		w.writeRuns(final, seat, l, first, a.frame, alone)
		w.makeRoom()
		w.openRecord(attachedRecord, run{final: final, alone: a.frame == first && (alone || !l.has(first-1)), seat: seat, first: a.frame})
		w.Uint(a.number, 3)
		w.writeName(a.batch)
		delta.Write(&w.BitWriter, empty, l.at(a.frame))
		first, alone = a.frame+1, false
	}
	w.writeRuns(final, seat, l, first, end, alone)
}

// writeName writes a batch's size, and its bytes or its hash.
func (w *packetWriter) writeName(b *batch) {
	w.Uint(len(b.data), 5)
	if b.inline() {
		w.Append(b.data, 8*len(b.data))
	} else {
		w.write64(b.hash)
	}
}

func (w *packetWriter) write64(v uint64) {
	w.Bits(uint32(v), 32)
	w.Bits(uint32(v>>32), 32)
}

func (w *packetWriter) chunkPacket(b *batch, i int) []byte {
	w.open(false)
	w.openRecord(chunkRecord, run{final: true, first: w.base})
	w.writeName(b)
	w.Uint(i, 3)
	w.Append(b.chunk(i), 8*len(b.chunk(i)))
	w.Bool(false)
	return w.Finish()
}

func (c *courier) sendReceipts(w *packetWriter) {
	open := false
	for _, owed := range c.receipts {
		if owed.peer != w.peer {
			continue
		}
		if !open {
			w.open(false)
		}
		open = true
		w.makeRoom()
		w.openRecord(receiptRecord, run{final: true, first: w.base})
		w.writeName(owed.batch)
		w.write64(owed.batch.missing)
	}
	if open {
		w.close()
	}
}

func (in *arrival) read64() uint64 { return uint64(in.Bits(32)) | uint64(in.Bits(32))<<32 }

func (in *arrival) readBytes(into []byte) []byte {
	for i := range into {
		into[i] = byte(in.Bits(8))
	}
	return into
}

// readSize fails unless a batch has at least so many bytes.
func (in *arrival) readSize(least int) int {
	size := in.Uint(5)
	if size < least || size > maxBatch {
		in.Fail()
		return 0
	}
	return size
}

// readRecord is readRun for a record, whose header has been read.
func (rx *inbound) readRecord(in *arrival) bool {
	in.hasRun = false
	switch in.Bits(2) {
	case attachedRecord:
		return rx.readAttached(in)
	case numberedRecord:
		number := in.Uint(3)
		l, wanted := rx.ringFor(in, true, in.run.seat, in.run.first)
		if wanted && !in.Failed() && l.from <= in.run.first && in.run.first <= l.next {
			l.attached.learn(number)
		}
	case chunkRecord:
		rx.readChunk(in)
	case receiptRecord:
		size := in.readSize(maxInline + 1)
		hash := in.read64()
		missing := in.read64()
		if b := rx.courier.find(hash, size); b != nil && b.missing == 0 && !in.Failed() {
			rx.courier.takeReceipt(in.now, in.from.peer, b, missing&b.allChunks())
		}
	}
	return !in.Failed()
}

func (rx *inbound) readAttached(in *arrival) bool {
	number, size := in.Uint(3), in.readSize(1)
	var inline [maxInline]byte
	var hash uint64
	if size <= maxInline {
		in.readBytes(inline[:size])
	} else {
		hash = in.read64()
	}
	input := delta.Read(&in.BitReader, rx.scratch[:0])
	if in.Failed() {
		return false
	}
	l, wanted := rx.openRing(in, in.run.first+1)
	if !wanted || l.next != in.run.first {
		return true
	}
	var b *batch
	if size <= maxInline {
		b = &batch{data: bytes.Clone(inline[:size])}
	} else {
		b = rx.courier.expect(in.from.peer, hash, size, rx.ledger.settled)
	}
	if b.missing != 0 {
		rx.courier.owe(receipt{in.from.peer, b})
		return false
	}
	l.push(input)
	l.attach(number, b)
	return true
}

func (rx *inbound) readChunk(in *arrival) {
	size := in.readSize(maxInline + 1)
	hash := in.read64()
	i := in.Uint(3)
	if in.Failed() || i >= maxChunks || i*chunkSize >= size {
		in.Fail()
		return
	}
	var buffer [chunkSize]byte
	chunk := in.readBytes(buffer[:min(chunkSize, size-i*chunkSize)])
	if in.Failed() || !in.from.present {
		return
	}
	b := rx.courier.expect(in.from.peer, hash, size, rx.ledger.settled)
	if b.fill(i, chunk) {
		rx.courier.sendAhead(in.now, b, in.from.peer)
	}
	rx.courier.owe(receipt{in.from.peer, b})
}
