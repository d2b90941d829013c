package rollback

import (
	"math"
	"time"

	"github.com/tandem/tandem/internal/clock"
)

const (
	// maxCatchUp is the most steps that one tick runs for a peer that is behind.
	maxCatchUp = 8
	// A guest that is more than jumpAt frames off its mark jumps until it is within
	// one. Inside deadBand it does not even slew.
	jumpAt, deadBand = 3, 0.2
	// maxSteps keeps the inputs of one Advance within the rings that they point into.
	maxSteps = history - MaxWindow - 2*Checkpoint
)

// pacing is when ticks fall due, and how the last ones went.
type pacing struct {
	pacer     clock.Pacer
	pursuit   clock.Pursuit
	still     bool          // the last tick stepped no new frame
	jumping   bool          // we are skipping ticks, or running extra ones, to reach our mark
	stalled   bool          // the window is full
	stalledAt time.Duration // when that began
	moved     time.Duration // when the game last began, or got to another frame
}

// run runs so many ticks, and returns the last frame that got the inputs, or -1.
func (s *Session) run(now time.Duration, ticks int, inputs [][]byte) (inputFrame int) {
	inputFrame = -1
	t := &s.timeline
	if !s.present {
		s.follow(now, ticks)
		return inputFrame
	}
	s.chooseDelay(now)
	// A state that replaces ours is some frames old.
	for extra := min((maxCatchUp-1)*ticks, maxSteps-ticks); extra > 0 && t.frame < s.pacer.Tick() && s.canStep(); extra-- {
		t.step()
	}
	lead, mayJump := s.aim(now)
	mayJump = mayJump && t.frame == s.pacer.Tick()
	s.jumping = mayJump && (math.Abs(lead) > jumpAt || s.jumping && math.Abs(lead) > 1)
	for range ticks {
		if s.stopped() || s.jumping && lead > 0 {
			s.stalled = false
			s.pacer.Skip()
			continue
		}
		frame, stepped := s.tick(inputs)
		inputFrame = max(inputFrame, frame)
		if !s.stalled {
			s.stalledAt = now
		}
		s.stalled = !stepped
		if s.stalled {
			t.stats.Stalls++
			s.pacer.Skip()
			continue
		}
		s.pacer.Steer(lead)
		s.pacer.Take()
	}
	if s.jumping && lead < 0 {
		for extra := min(int(-lead), (maxCatchUp-1)*ticks, maxSteps-ticks); extra > 0 && s.canStep(); extra-- {
			frame, _ := s.tick(inputs)
			inputFrame = max(inputFrame, frame)
		}
		s.pacer.Seek(t.frame)
	}
	return inputFrame
}

// hostPaces reports whether the host sets the pace: it serves now, or is about to.
func (s *Session) hostPaces() bool { return s.Served() || s.ledger.eras[len(s.ledger.eras)-1].Served }

// joining reports whether we have been given seats whose first frame is still to come.
func (s *Session) joining() bool {
	for seat := range s.own.All() {
		if given := &s.ledger.tentative[seat]; s.gives(given) && given.since <= s.timeline.frame {
			return false
		}
	}
	return s.own != 0
}

// aim returns how many frames we are ahead of where we should be, and whether to
// jump if that is many. In a mesh nobody jumps: everyone meets in the middle.
func (s *Session) aim(now time.Duration) (lead float64, mayJump bool) {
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

func (s *Session) meanLead() float64 {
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
func (s *Session) running() bool {
	return s.start.begun && !s.stalled && !s.stopped() && s.present && s.Loaded() &&
		(s.hosting() || !s.hostPaces() && !s.joining())
}
