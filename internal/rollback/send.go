package rollback

import (
	"math"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/delta"
)

func (s *Session) broadcast(now time.Duration) {
	for _, r := range s.remotes {
		if s.talksTo(now, r) {
			s.sendTo(now, r)
		}
	}
}

// Repeat sends a player what it has not acknowledged, as Advance does. Where many
// packets are lost, a call between two ticks keeps the game from stalling.
func (s *Session) Repeat(now time.Duration, peer int) {
	if r := s.remote(peer); r != nil && r.present && s.present && s.start.begun && s.Loaded() && !s.tickOnly && s.talksTo(now, r) {
		s.sendTo(now, r)
	}
}

// sendTo sends everything that r has not acknowledged.
func (s *Session) sendTo(now time.Duration, r *remote) {
	r.sent = now
	s.openPacket(true)
	s.writeHeader(now, r)
	for seat := range s.own.All() {
		o := &s.ledger.tentative[seat]
		from, to := s.tentativeFor(r, o)
		s.writeRuns(r, false, seat, &o.ring, from, to, !r.acks || from != r.acked)
	}
	if to := s.finalsFor(now, r); to > r.settled && !s.lost(r) {
		size := 1
		for seat := range s.ledger.final {
			size += s.ledger.final[seat].stride
		}
		to = min(to, r.settled+min(feedBytes/size+Checkpoint, history))
		for seat := range s.ledger.final {
			s.writeRuns(r, true, seat, &s.ledger.final[seat], r.settled, to, r.bare)
		}
	}
	s.closePacket(r)
}

func (s *Session) openPacket(header bool) {
	w := &s.writer
	w.Reset()
	w.Uint(s.view.Version, 2)
	w.Bits(uint32(s.ledger.settled), 16)
	w.Bool(header)
}

func (s *Session) closePacket(r *remote) {
	s.writer.Bool(false)
	s.send(r.peer, s.writer.Finish())
}

// writeRuns writes frames of a ring, in as many packets as they need.
func (s *Session) writeRuns(r *remote, final bool, seat int, l *ring, first, end int, alone bool) {
	w := &s.writer
	for first < end {
		before := empty
		alone = alone || !l.has(first-1)
		if !alone {
			before = l.at(first - 1)
		}
		count := fitting(l, before, first, end, MaxPacket*8-w.Len()-runHeader)
		if count == 0 {
			s.closePacket(r)
			s.openPacket(false)
			continue
		}
		w.Bool(true)
		w.Bool(final)
		w.Bool(alone)
		w.Uint(seat, 0)
		w.Int(first-s.ledger.settled, 2)
		w.Uint(count, 3)
		last := first + count
		if alone {
			delta.Write(w, empty, l.at(first))
			first, alone = first+1, false
		}
		for ; first < last; first++ {
			if code := l.code(first); code != 0 {
				w.Bits(code.Bits())
			} else {
				delta.Write(w, l.at(first-1), l.at(first))
			}
		}
	}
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

func (s *Session) writeHeader(now time.Duration, r *remote) {
	w, base := &s.writer, s.ledger.settled
	bare, lost := !s.ledger.final[0].has(base-1), s.hosting() && s.lost(r)
	if w.Bool(bare || lost) {
		w.Bool(bare)
		w.Bool(lost)
	}
	if next, ok := s.heardFrom(r); w.Bool(ok) {
		w.Int(next-base, 0)
	}
	s.writeSchedule(now)

	occasional := r.packets%timingEvery == 0 || s.spacing(now, r) > 0
	r.packets++
	pressing := !r.known || s.horizon-r.settled < s.lookahead()*2/3
	if w.Bool(s.hosting() && r.present && s.meshed() && (occasional || pressing)) {
		w.Int(s.horizon-base, 5)
	}
	if w.Bool(occasional || !s.start.begun) {
		w.Bits(uint32(clock.StampAt(now)), 16)
		if echo, ok := r.ping.Echo(now); w.Bool(ok) {
			w.Bits(uint32(echo), 16)
		}
		if gap, ok := r.lead.Gap(); w.Bool(ok) {
			w.Int(int(math.Round(gap/gapUnit)), 7)
		}
		if w.Bool(s.hosting() && r.present && !s.meshed()) {
			w.Uint(min(base-s.Stable(), maxBacklog), 3)
		}
	}
	r.check.writeDigest(w, &s.audit, base)
	r.check.writeDetail(w, &s.audit, base)
}

// heardFrom returns the first of r's tentative inputs that we lack, if it sends us any. r will code them against
// the frame before, so there is no answer while we lack that for one of its seats.
func (s *Session) heardFrom(r *remote) (next int, ok bool) {
	if !s.hosting() && !s.meshed() {
		return 0, false
	}
	next = unreserved
	for seat, state := range s.ledger.eras[len(s.ledger.eras)-1].Seats {
		if o := &s.ledger.tentative[seat]; state.State == Present && o.source == r.peer {
			next = min(next, o.next)
		}
	}
	for seat, state := range s.ledger.eras[len(s.ledger.eras)-1].Seats {
		if o := &s.ledger.tentative[seat]; state.State == Present && o.source == r.peer && o.since < next && !o.has(next-1) {
			return 0, false
		}
	}
	return next, next != unreserved && next > s.ledger.settled-finalHistory
}

func (s *Session) writeSchedule(now time.Duration) {
	w := &s.writer
	if w.Bool(s.running()) {
		w.Int(int(math.Round((s.pacer.Position(now)-float64(s.ledger.settled))/positionUnit)), 6)
		return
	}
	if w.Bool(s.start.begun) {
		return
	}
	w.Bool(s.ready())
	if w.Bool(s.start.fixed) {
		w.Int(int((s.start.at - now).Milliseconds()), 6)
	}
}
