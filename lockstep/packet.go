package lockstep

import (
	"math"
	"time"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/clock"
)

// A packet is a string of bits. Frames are given relative to its base.
//
//	base       16 bits: the low bits of the first frame of your inputs that I lack
//	header     1 bit; 0 in the further packets of a tick whose inputs overflow
//	  running    1 bit
//	    1:         position  Int(6), in sixteenths of a frame
//	    0:         begun 1 bit, ready 1 bit, counting 1 bit and then Int(6) ms to the start
//	  timing     1 bit
//	    stamp      16 bits
//	    echo       1 bit, then 16 bits
//	    gap        1 bit, then Int(7), in thirty-seconds of a frame
//	  digest     see writeDigest
//	  detail     see writeDetail
//	runs, each after a 1 bit, and then a 0 bit:
//	  seat       Uint(0)
//	  first      Int(2)
//	  count      Uint(3)
//	  inputs     see writeDelta
const (
	positionUnit = 1.0 / 16
	gapUnit      = 1.0 / 32
	timingEvery  = 4  // packets
	runHeader    = 64 // bits, at most
	// maxAhead bounds how far a peer's inputs can honestly be past our frame:
	// our delay, its window and its delay.
	maxAhead = MaxWindow + 2*MaxDelay + 2
	// maxBehind is how many of our inputs a peer can honestly lack.
	maxBehind = 2 * (MaxWindow + MaxDelay + 1)
)

func (s *Session) broadcast(now time.Duration) {
	for _, r := range s.remotes {
		s.sendTo(now, r)
	}
}

// sendTo sends every input that r has not acknowledged.
func (s *Session) sendTo(now time.Duration, r *remote) {
	w := &s.writer
	base := s.timeline.known(r.seats)
	open := func(header bool) {
		w.Reset()
		w.Bits(uint32(base), 16)
		w.Bool(header)
	}
	flush := func() {
		w.Bool(false)
		s.send(r.peer, w.Finish())
	}
	open(true)
	s.writeHeader(now, r, base)
	for seat := range s.own.All() {
		l := &s.timeline.inputs[seat]
		for first := max(r.acked, l.next-maxBehind); first < l.next; {
			count := fitting(l, first, MaxPacket*8-w.Len()-runHeader)
			if count == 0 {
				flush()
				open(false)
				continue
			}
			w.Bool(true)
			w.Uint(seat, 0)
			w.Int(first-base, 2)
			w.Uint(count, 3)
			for end := first + count; first < end; first++ {
				writeDelta(w, l.at(first-1), l.at(first))
			}
		}
	}
	flush()
}

// fitting returns how many inputs from first on are sure to fit in so many bits.
func fitting(l *lane, first, room int) int {
	if (l.next-first)*worstDelta(l.stride) <= room {
		return l.next - first
	}
	for f := first; f < l.next; f++ {
		if room -= deltaBound(l.at(f-1), l.at(f)); room < 0 {
			return f - first
		}
	}
	return l.next - first
}

func (s *Session) writeHeader(now time.Duration, r *remote, base int) {
	w := &s.writer
	if w.Bool(s.running()) {
		w.Int(int(math.Round((s.pacer.Position(now)-float64(base))/positionUnit)), 6)
	} else {
		w.Bool(s.start.begun)
		w.Bool(s.ready())
		if w.Bool(s.start.fixed && !s.start.begun) {
			w.Int(int((s.start.at - now).Milliseconds()), 6)
		}
	}
	occasional := r.packets%timingEvery == 0
	r.packets++
	if w.Bool(occasional || !s.start.begun) {
		w.Bits(uint32(clock.StampAt(now)), 16)
		if echo, ok := r.ping.Echo(now); w.Bool(ok) {
			w.Bits(uint32(echo), 16)
		}
		if gap, ok := r.lead.Gap(); w.Bool(ok) {
			w.Int(int(math.Round(gap/gapUnit)), 7)
		}
	}
	r.check.writeDigest(w, &s.audit, base)
	r.check.writeDetail(w, &s.audit, base)
}

// running reports whether our position on the schedule means anything.
func (s *Session) running() bool { return s.start.begun && !s.stalled }

// Receive takes a packet from another peer. It keeps no reference to it.
func (s *Session) Receive(now time.Duration, peer int, packet []byte) error {
	r := s.remote(peer)
	if r == nil {
		return ErrMalformed
	}
	in := wire.ReadBits(packet)
	given := s.timeline.known(s.own)
	base := given - int(uint16(given)-uint16(in.Bits(16)))
	if base < 0 {
		return ErrMalformed
	}
	if base < given-maxBehind {
		return nil // long overtaken
	}
	if in.Bool() {
		s.readHeader(now, r, &in, base)
	}
	whole := true
	for whole && in.Bool() {
		whole = s.readRun(r, &in, base)
	}
	if in.Failed() || whole && !in.Done() {
		return ErrMalformed
	}
	r.acked, r.heard = max(r.acked, base), now
	return nil
}

func (s *Session) readHeader(now time.Duration, r *remote, in *wire.BitReader, base int) {
	var (
		position  float64
		countdown time.Duration
	)
	running := in.Bool()
	begun, ready, counting := true, true, false
	if running {
		position = float64(base) + float64(in.Int(6))*positionUnit
	} else if begun, ready, counting = in.Bool(), in.Bool(), in.Bool(); counting {
		countdown = time.Duration(in.Int(6)) * time.Millisecond
	}
	if in.Failed() || math.Abs(position-float64(base)) > history && running || countdown.Abs() > maxCountdown {
		in.Fail()
		return
	}
	if in.Bool() {
		r.readTiming(now, in)
	}
	r.ready = r.ready || ready
	if begun || counting {
		s.follow(now, r, countdown)
	}
	// While our own game is held up, the schedule runs on without it.
	if running && s.running() && !s.pacer.Overdue(now) {
		r.lead.Observe(s.pacer.Position(now), position)
	}
	r.check.readDigest(in, &s.audit, base)
	if frame, found := r.check.readDetail(in, &s.audit, base); found {
		s.desyncs = append(s.desyncs, Desync{Peer: r.peer, Frame: frame})
	}
}

func (r *remote) readTiming(now time.Duration, in *wire.BitReader) {
	if stamp := clock.Stamp(in.Bits(16)); !in.Failed() {
		r.ping.Heard(now, stamp)
	}
	if in.Bool() {
		if echo := clock.Stamp(in.Bits(16)); !in.Failed() {
			r.ping.Echoed(now, echo)
		}
	}
	if in.Bool() {
		if gap := float64(in.Int(7)) * gapUnit; !in.Failed() && math.Abs(gap) <= 2*history {
			r.lead.Report(gap)
		}
	}
}

// readRun reads one seat's inputs. It returns false if the rest of the packet
// cannot be read, as when the packet with the inputs before these was lost.
func (s *Session) readRun(r *remote, in *wire.BitReader, base int) bool {
	seat, first, count := in.Uint(0), base+in.Int(2), in.Uint(3)
	if in.Failed() || !r.seats.Has(seat) || first < 0 || first+count > s.timeline.frame+maxAhead {
		in.Fail()
		return false
	}
	l := &s.timeline.inputs[seat]
	if first > l.next || first <= l.next-history {
		return false
	}
	input := append(s.scratch[:0], l.at(first-1)...)
	for f := first; f < first+count; f++ {
		if input = readDelta(in, input); in.Failed() {
			return false
		}
		if f == l.next {
			l.push(input)
		}
	}
	return true
}
