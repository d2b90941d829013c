package rollback

import (
	"math"
	"time"

	"github.com/tandem/tandem/internal/clock"
)

// Under Config.TickOnly the host and each guest exchange a few packets a second. After the version and
// base of any packet, they hold:
//
//	frame     Uint(8)
//	running   1 bit, then Int(5): the position beyond that frame, in sixteenths
//	stamp     16 bits
//	echo      1 bit, then 16 bits
//	own       1 bit, as in a header

func (s *Session) advanceTickOnly(now time.Duration) Tick {
	t, sched := &s.timeline, s.schedule
	lead, known := sched.leadOverHost(now)
	if !sched.start.begun && (s.hosting() || known) || known && lead < -jumpAt {
		if known {
			t.frame = max(t.frame, int(sched.pacer.Position(now)-lead))
		}
		if s.view.Stop > 0 {
			t.frame = min(t.frame, max(s.view.Stop, t.confirmed))
		}
		sched.start.begun, lead = true, 0
		sched.restartPacer(t.frame, now)
	}
	next := sched.pacer.Period()
	if sched.start.begun {
		for range sched.pacer.Due(now) {
			sched.still = s.stopped() || lead > jumpAt
			if sched.still {
				sched.pacer.Skip()
				continue
			}
			t.frame++
			sched.pacer.Steer(lead)
			sched.pacer.Take()
		}
		next = sched.pacer.Next(now)
	}
	t.confirmed, s.ledger.settled = t.frame, t.frame
	if s.outbound.gatherCrowd(now) {
		s.outbound.sendTick(now, &s.crowd.remote)
	}
	for _, r := range s.remotes {
		if (s.hosting() || r == s.host) && !r.inCrowd && (r.packets == 0 || now-r.sent >= feedEvery) {
			s.outbound.sendTick(now, r)
		}
	}
	return Tick{
		Started: sched.start.begun, Frame: t.frame, Confirmed: t.frame, KeepFrom: t.frame, InputFrame: -1,
		Next: next, Fraction: sched.fraction(now),
	}
}

// leadOverHost is how far we run ahead of the host.
func (s *schedule) leadOverHost(now time.Duration) (lead float64, known bool) {
	heard, known := s.pursuit.Heard(now)
	if !known || s.host == nil || !s.host.ping.Known() {
		return 0, false
	}
	return s.pacer.Position(now) - heard - float64(s.host.ping.Mean())/float64(2*s.pacer.Period()), true
}

func (s *outbound) sendTick(now time.Duration, r *remote) {
	r.sent = now
	r.packets++
	w := s.writer.to(s.match, r)
	w.begin()
	w.Uint(s.timeline.frame, 8)
	if w.Bool(s.schedule.start.begun && !s.stopped()) {
		w.Int(int(math.Round((s.schedule.pacer.Position(now)-float64(s.timeline.frame))/positionUnit)), 5)
	}
	w.Bits(uint32(clock.StampAt(now)), 16)
	if echo, ok := r.ping.Echo(now); w.Bool(ok) {
		w.Bits(uint32(echo), 16)
	}
	w.Bool(s.wantsOwnPackets())
	w.transmit()
}

func (rx *inbound) receiveTick(in *arrival) error {
	r, frame := in.from, in.Uint(8)
	position, running := float64(frame), in.Bool()
	if running {
		position += float64(in.Int(5)) * positionUnit
	}
	stamp, echoes := clock.Stamp(in.Bits(16)), in.Bool()
	var echo clock.Stamp
	if echoes {
		echo = clock.Stamp(in.Bits(16))
	}
	wantsOwn := in.Bool()
	switch {
	case in.Failed():
		return ErrMalformed
	case !in.Done() || frame >= 1<<29 || math.Abs(position-float64(frame)) > history:
		return nil // a host may have led it there
	}
	r.known, r.settled, r.heard, r.wantsOwn = true, frame, in.now, wantsOwn
	r.ping.Heard(in.now, stamp)
	if echoes {
		r.ping.Echoed(in.now, echo)
	}
	switch {
	case r != rx.host:
	case running || !rx.schedule.start.begun: // a joiner needs the frame of a pause too
		rx.schedule.pursuit.Observe(in.now, position)
	default:
		rx.schedule.pursuit.Forget()
	}
	return nil
}
