package replica

import (
	"encoding/binary"
	"time"

	"github.com/tandem/tandem/internal/broadcast"
	"github.com/tandem/tandem/internal/conduit"
	"github.com/tandem/tandem/internal/wire"
)

// maxRecord is more than any structure message.
const maxRecord = conduit.MaxMessage

// subscription is our part in a host's broadcast.
type subscription struct {
	stream *broadcast.Receiver // nil if we have none
	// inlet stands for the host in the streams that come this way. It has no conduit, and is no peer.
	inlet  *link
	ending bool
	end    uint64
	ended  bool // the host has yet to be told
}

func readOffset(in *wire.BitReader) uint64 { return uint64(in.Bits(32)) | uint64(in.Bits(32))<<32 }

func (d *Driver) takeSubscribe(l *link, in *wire.BitReader) {
	d.receiver.unsubscribe(l)
	l.subscription = subscription{stream: broadcast.NewReceiver(readOffset(in)), inlet: &link{Peer: l.Peer, interval: 1, broadcast: true}}
}

func (d *Driver) takeUnsubscribe(l *link, in *wire.BitReader) {
	s, end := &l.subscription, readOffset(in)
	if s.stream != nil {
		s.ending, s.end = true, end
		s.stream.Expect(end)
	}
}

// receiveBroadcast takes a packet if it is a broadcast's or a subscriber's, and reports whether it is.
func (d *Driver) receiveBroadcast(l *link, packet []byte) bool {
	sound := true
	switch mark := packet[:min(len(packet), prefaceHeader)]; {
	case string(mark) == broadcastStatus:
		sound = d.broadcaster.stream.Receive(l.Number, packet[len(mark):])
	case string(mark) != broadcastPacket:
		return false
	case l.subscription.stream != nil && d.peers.hostsLately(l.Number):
		sound = l.subscription.stream.Receive(packet[len(mark):])
		d.readBroadcast(l)
	}
	if !sound {
		d.stats.Malformed++
	}
	return true
}

// readBroadcast applies the records that have come from a peer, as far as this tick allows.
func (d *Driver) readBroadcast(l *link) {
	s := &l.subscription
	if s.stream == nil || d.peers.trailing {
		return
	}
	over := func() bool { return s.ending && (s.stream.Offset() >= s.end || !d.peers.hostsLately(l.Number)) }
	for !over() && s.inlet.taken < maxTaken && d.peers.hostsLately(l.Number) {
		unread := s.stream.Peek()
		length, size := binary.Uvarint(unread)
		if size <= 0 || length > maxRecord || len(unread) < size+int(length) {
			break
		}
		record := unread[size:][:length]
		s.inlet.taken += len(record)
		if d.trail != nil {
			d.trail.broadcast(d.clock.arrived, l.Number, record)
		}
		d.takeRecord(s.inlet, record)
		s.stream.Discard(size + len(record))
	}
	if over() {
		d.receiver.unsubscribe(l)
		s.ended = true
		if d.trail != nil {
			d.trail.unsubscribe(d.clock.arrived, l.Number)
		}
	}
}

func (d *Driver) takeRecord(inlet *link, record []byte) {
	sound := true
	next := func() uint32 {
		n, size := binary.Uvarint(record)
		record, sound = record[max(size, 0):], sound && size > 0
		return uint32(n)
	}
	inlet.applied = next()
	if seq := next(); seq == 0 {
		sound = sound && d.takeMessage(inlet, record)
	} else if watermark := seq - next(); sound && !d.unpacker.takeValues(inlet, conduit.Arrival{Seq: seq, Watermark: watermark, Tail: record}) {
		d.receiver.shedAll(inlet) // later values are coded against these
	}
	if !sound {
		d.stats.Malformed++
	}
}

// inBroadcast reports whether an operation may come that way.
func inBroadcast(op int) bool {
	return op == opDefine || op == opDrop || op == opFinal || op == opDepends || op == opSource || op == opMoved
}

// unsubscribe ends the streams of a peer's broadcast. Their copies wait for others.
func (rc *receiver) unsubscribe(l *link) {
	if inlet := l.subscription.inlet; inlet != nil {
		for s := range inlet.servedStreams {
			rc.move(s)
			rc.release(s, true)
		}
	}
	l.subscription = subscription{}
}

// write tells the host that we have read to the end, or lack definitions.
func (s *subscription) write(out *wire.BitWriter) {
	if s.ended {
		s.ended = false
		out.Uint(opUnsubscribed, 0)
	}
	if s.inlet != nil && s.inlet.in.held.shed != nil {
		s.inlet.in.held.shed = nil
		out.Uint(opRefresh, 0)
	}
}

// sendStatus tells the host how far we have its broadcast, if that is due.
func (d *Driver) sendStatus(now time.Duration, l *link) {
	if s := l.subscription.stream; s != nil {
		t := &d.broadcaster.transport
		status, due := s.AppendStatus(now, append(t.packet[:0], broadcastStatus...))
		if due {
			t.Config.Send(l.Number, status)
		}
		t.packet = status
	}
}
