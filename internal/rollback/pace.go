package rollback

import (
	"math"
	"time"
)

const (
	// maxCatchUp is the most steps that one tick runs for a peer that is behind.
	maxCatchUp = 8
	// A guest that is more than jumpAt frames off its mark jumps until it is within one.
	jumpAt = 3
	// maxSteps keeps the inputs of one Advance within the rings that they point into.
	maxSteps = history - MaxWindow - 2*Checkpoint
)

// run runs so many ticks, and returns the last frame that got the inputs, or -1.
func (s *Session) run(now time.Duration, ticks int, inputs [][]byte) (inputFrame int) {
	inputFrame = -1
	t, sched := &s.timeline, s.schedule
	if !s.present {
		s.follow(now, ticks)
		return inputFrame
	}
	sched.chooseDelay(now)
	// A state that replaces ours is some frames old.
	for extra := min((maxCatchUp-1)*ticks, maxSteps-ticks); extra > 0 && t.frame < sched.pacer.Tick() && s.canStep(); extra-- {
		t.step()
	}
	lead, mayJump := sched.aim(now)
	mayJump = mayJump && t.frame == sched.pacer.Tick()
	sched.jumping = mayJump && (math.Abs(lead) > jumpAt || sched.jumping && math.Abs(lead) > 1)
	for range ticks {
		if s.stopped() || sched.jumping && lead > 0 {
			sched.stalled = false
			sched.pacer.Skip()
			continue
		}
		frame, stepped := s.tick(inputs)
		inputFrame = max(inputFrame, frame)
		if !sched.stalled {
			sched.stalledAt = now
		}
		sched.stalled = !stepped
		if sched.stalled {
			t.stats.Stalls++
			sched.pacer.Skip()
			continue
		}
		sched.pacer.Steer(lead)
		sched.pacer.Take()
	}
	if sched.jumping && lead < 0 {
		for extra := min(int(-lead), (maxCatchUp-1)*ticks, maxSteps-ticks); extra > 0 && s.canStep(); extra-- {
			frame, _ := s.tick(inputs)
			inputFrame = max(inputFrame, frame)
		}
		sched.pacer.Seek(t.frame)
	}
	return inputFrame
}
