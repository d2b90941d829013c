package rollback

import "slices"

// runAhead is the frames that the game has stepped beyond the present, on our own delayed inputs and guesses of the
// others'. The player thus sees its inputs sooner, while the others get them as early as ever.
type runAhead struct {
	most         int
	from, frames int
}

// framesAhead is how many there should be.
func (s *Session) framesAhead() int {
	t := &s.timeline
	if s.rules.SaveConfirmedOnly || !s.present || !s.Loaded() || !s.schedule.start.begun {
		return 0
	}
	frames := min(s.ahead.most, s.schedule.delay.frames)
	if s.view.Stop > 0 {
		frames = min(frames, s.view.Stop-t.frame)
	}
	return max(frames, 0)
}

// stepAhead ends a call's requests. It puts before them the return from the last call's frames ahead.
func (s *Session) stepAhead() {
	t := &s.timeline
	a := &s.ahead
	frames := s.framesAhead()
	if len(t.requests) == 0 && frames == a.frames {
		return
	}
	if a.frames > 0 && (len(t.requests) == 0 || t.requests[0].Do != DoLoad) {
		t.requests = slices.Insert(t.requests, 0, Request{Do: DoLoad, Step: Step{Frame: a.from}})
	}
	a.from, a.frames = t.frame, frames
	last := len(t.requests) - 1
	for range frames {
		t.simulate()
	}
	t.frame = a.from
	if last >= 0 && t.requests[last].Do == DoShare { // which stays the last request
		share := t.requests[last]
		t.requests = append(slices.Delete(t.requests, last, last+1), share)
	}
}
