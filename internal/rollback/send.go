package rollback

import (
	"math"
	"time"

	"github.com/tandem/tandem/internal/clock"
)

// outbound writes our packets.
type outbound struct {
	*match
	schedule *schedule
	courier  *courier

	writer       packetWriter
	leastSpacing time.Duration // between packets to any peer
	firstRemote  int           // to be sent a tick's packet
}

// broadcast sends a tick's packets to all who are due some.
func (s *outbound) broadcast(now time.Duration) {
	if s.gatherCrowd(now) {
		s.sendTo(now, &s.crowd.remote)
	}
	if s.leastSpacing > 0 { // a full queue drops the last of a burst, so the peers take turns to be that
		s.firstRemote = (s.firstRemote + 1) % max(len(s.remotes), 1)
	}
	for i := range s.remotes {
		if r := s.remotes[(s.firstRemote+i)%len(s.remotes)]; s.talksTo(now, r) {
			s.sendTo(now, r)
		}
	}
	s.courier.carry(now, &s.writer)
}

// Repeat sends a player what it has not acknowledged, as Advance does. Where many
// packets are lost, a call between two ticks keeps the game from stalling.
func (s *Session) Repeat(now time.Duration, peer int) {
	playing := s.present && s.schedule.start.begun && s.Loaded() && !s.tickOnly
	if r := s.remote(peer); playing && r != nil && r.present && s.outbound.talksTo(now, r) {
		s.outbound.sendTo(now, r)
	}
}

// sendTo sends a tick's packets.
func (s *outbound) sendTo(now time.Duration, r *remote) {
	r.sent = now
	w := s.writer.to(s.match, r)
	w.open(true)
	s.writeHeader(now, r)
	for seat := range s.own.All() {
		given := &s.ledger.tentative[seat]
		from, to := s.tentativeFor(r, given)
		w.writeInputs(false, seat, &given.ring, from, to, !r.acks || from != r.acked)
	}
	if to := s.courier.usableBy(r, s.finalsFor(now, r)); to > r.settled && !s.lost(r) {
		size := 1
		for seat := range s.ledger.final {
			size += s.ledger.final[seat].stride
		}
		from := s.firstFinal(r, to)
		to = s.affordable(from, min(to, from+min(feedBytes/size+Checkpoint, history)))
		for seat := range s.ledger.final {
			w.writeInputs(true, seat, &s.ledger.final[seat], from, to, r.bare)
		}
	} else if r.bare && s.hosting() && r.settled <= s.ledger.settled && !s.lost(r) {
		for seat := range s.ledger.final { // no frames, but the numbers of the last batches
			w.writeInputs(true, seat, &s.ledger.final[seat], r.settled, r.settled, true)
		}
	}
	w.close()
}

func (s *outbound) writeHeader(now time.Duration, r *remote) {
	w, base := &s.writer, s.ledger.settled
	bare := !s.ledger.final[0].has(base-1) || !s.ledger.numbered()
	lost := s.hosting() && s.lost(r)
	gap := base < s.losses.gapEnd
	own := s.wantsOwnPackets()
	burst := s.losses.burst
	if w.Bool(bare || lost || r == s.host && (gap || own || burst > 0)) {
		w.Bool(bare)
		w.Bool(lost)
		w.Bool(gap)
		w.Bool(own)
		w.Uint(burst, 0)
	}
	if w.Bool(s.serves(r)) {
		w.Bits(uint32(r.packets)%(1<<serialBits), serialBits)
	}
	if next, ok := s.heardFrom(r); w.Bool(ok) {
		w.Int(next-base, 0)
	}
	s.schedule.write(now, w)

	occasional := r.packets%timingEvery == 0 || s.spacing(now, r) > 0
	r.packets++
	pressing := !r.known || s.horizon-r.settled < s.lookahead()*2/3
	if w.Bool(s.hosting() && r.present && s.meshed() && (occasional || pressing)) {
		w.Int(s.horizon-base, 5)
	}
	if w.Bool(occasional || !s.schedule.start.begun) {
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
	r.check.writeDigest(&w.BitWriter, &s.audit, base)
	r.check.writeDetail(&w.BitWriter, &s.audit, base)
}

// heardFrom returns the first of r's tentative inputs that we lack, if it sends us any. r will code them against
// the frame before, so there is no answer while we lack that for one of its seats.
func (s *outbound) heardFrom(r *remote) (next int, ok bool) {
	if !s.hosting() && !s.meshed() {
		return 0, false
	}
	next = unreserved
	for seat, state := range s.ledger.eras[len(s.ledger.eras)-1].Seats {
		if given := &s.ledger.tentative[seat]; state.State == Present && given.source == r.peer {
			next = min(next, given.next)
		}
	}
	for seat, state := range s.ledger.eras[len(s.ledger.eras)-1].Seats {
		if given := &s.ledger.tentative[seat]; state.State == Present && given.source == r.peer && given.since < next && !given.has(next-1) {
			return 0, false
		}
	}
	return next, next != unreserved && next > s.ledger.settled-finalHistory
}
