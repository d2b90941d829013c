package rollback

import (
	"math"
	"time"

	"github.com/tandem/tandem/internal/clock"
)

// Within deadBand frames of its mark, a guest does not slew.
const deadBand = 0.2

// schedule is when our ticks fall due. It begins them together with the other peers', and keeps them in step.
type schedule struct {
	*match
	start   start
	delay   inputDelay
	pacer   clock.Pacer
	pursuit clock.Pursuit

	still     bool          // the last tick stepped no new frame
	jumping   bool          // we are skipping ticks, or running extra ones, to reach our mark
	stalled   bool          // the window is full
	stalledAt time.Duration // when that began
	moved     time.Duration // when the game last began, or got to another frame
}

func newSchedule(c Config, m *match) *schedule {
	pacer := clock.NewPacer(c.TickRate, 0, 0)
	return &schedule{
		match: m, pacer: pacer, pursuit: clock.NewPursuit(pacer.Period()),
		delay: inputDelay{frames: c.InputDelay, least: c.InputDelay, most: max(c.InputDelay, c.AutoInputDelay)},
	}
}

func (s *schedule) restartPacer(frame int, at time.Duration) {
	s.pacer = clock.NewPacer(s.rules.TickRate, frame, at)
}

// letPass uses up so many ticks without running them. The next one is that of the game's frame.
func (s *schedule) letPass(ticks int) {
	for range ticks {
		s.pacer.Skip()
	}
	s.pacer.Seek(s.timeline.frame)
	s.stalled = false
}

func (s *schedule) fraction(now time.Duration) float64 {
	if s.still || !s.start.begun {
		return 1
	}
	return s.pacer.Fraction(now)
}

// aim returns how many frames we are ahead of where we should be, and whether to
// jump if that is many. In a mesh nobody jumps: everyone meets in the middle.
func (s *schedule) aim(now time.Duration) (lead float64, mayJump bool) {
	served := s.hostPaces()
	if !served && !s.joining() {
		return s.meanLead(), false
	}
	heard, known := s.pursuit.Heard(now)
	if s.host == nil || !known {
		return 0, false
	}
	link := &s.host.ping.RTT
	mark := heard + float64(link.Mean())/float64(2*s.pacer.Period())
	if served {
		mark = heard + max(0, s.pursuit.Lead(now, link)-float64(s.delay.frames))
	}
	lead = s.pacer.Position(now) - mark
	return lead - max(-deadBand, min(lead, deadBand)), true
}

func (s *schedule) meanLead() float64 {
	var sum, peers float64
	for _, r := range s.remotes {
		if r.present {
			sum += r.lead.Ticks()
			peers++
		}
	}
	return sum / max(peers, 1)
}

// running reports whether others may steer by our position on the schedule.
func (s *schedule) running() bool {
	return s.start.begun && !s.stalled && !s.stopped() && s.present && s.Loaded() &&
		(s.hosting() || !s.hostPaces() && !s.joining())
}

// write puts our position on the schedule in a header, or else our part in the countdown.
func (s *schedule) write(now time.Duration, w *packetWriter) {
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

// read takes what another peer's write has put there.
func (s *schedule) read(in *arrival) {
	r := in.from
	if in.Bool() {
		offset := float64(in.Int(6)) * positionUnit
		if in.Failed() || math.Abs(offset) > 2*maxBacklog {
			in.doubt()
			return
		}
		r.ready, in.counting = true, true
		s.observe(in, float64(in.base)+offset)
		return
	}
	begun := in.Bool()
	ready := begun || in.Bool()
	counting := !begun && in.Bool()
	var countdown time.Duration
	if counting {
		countdown = time.Duration(in.Int(6)) * time.Millisecond
	}
	if in.Failed() || countdown.Abs() > maxCountdown {
		in.doubt()
		return
	}
	r.ready = r.ready || ready
	in.counting, in.countdown = begun || counting, countdown
	if r == s.host {
		s.pursuit.Forget()
	}
	if s.hostPaces() {
		r.lead = clock.Lead{}
	}
}

// observe takes another peer's position on the schedule.
func (s *schedule) observe(in *arrival, position float64) {
	if in.from == s.host {
		s.pursuit.Observe(in.now, position)
	}
	switch ours := s.pacer.Position(in.now); {
	case s.hostPaces():
		in.from.lead = clock.Lead{}
	// While our own game is held up, the schedule runs on without it.
	case s.running() && !s.pacer.Overdue(in.now) && math.Abs(ours-position) < history:
		in.from.lead.Observe(ours, position)
	}
}
