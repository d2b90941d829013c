package rollback

import (
	"cmp"
	"slices"
)

// wantedStates are the saved states that the next Advance is to ask the game for.
type wantedStates struct {
	share bool // that of frame; see Share
	frame int
	any   bool // see Lend
}

// Share makes the next Advance ask the game, with a DoShare as its last request, for the state of a frame.
// If that is not confirmed or no longer kept, it takes the newest that is.
func (s *Session) Share(frame int) { s.wanted.share, s.wanted.frame = true, frame }

// Lend makes the next Advance ask the game for some state, even if the session is not Loaded. It reports whether
// the game has any.
func (s *Session) Lend() bool {
	s.wanted.any = s.timeline.saved >= 0
	return s.wanted.any
}

// lend asks for that state, unless another has just been asked for.
func (s *Session) lend() {
	t := &s.timeline
	if n := len(t.requests); s.wanted.any && (n == 0 || t.requests[n-1].Do != DoShare) {
		t.shareNewest()
	}
	s.wanted.any = false
}

// copyEvery is how far apart the states are that may be loaded or shared after the game has left them, or 0 if none is.
func (s *Session) copyEvery() int {
	switch {
	case s.rules.Window > 0 || s.rules.SaveConfirmedOnly || s.view.Retain || s.ahead.most > 0:
		return 1
	case s.view.Spare:
		return Checkpoint
	}
	return 0
}

// keepStates lets old states go, and asks for one that is wanted.
func (s *Session) keepStates() {
	t := &s.timeline
	newest := t.keepFrom()
	t.kept = max(t.kept, min(newest, s.retainFrom(newest), s.spareFrom(newest)))
	kept := func(frame int) bool { return frame >= t.kept && frame <= newest && t.hasCopy(frame) }
	switch {
	case s.wanted.share && kept(s.wanted.frame):
		t.ask(DoShare, s.wanted.frame)
	case s.wanted.share:
		t.shareNewest()
	case s.view.Retain && s.present && len(s.desyncs) > 0:
		first := slices.MinFunc(s.desyncs, func(a, b Desync) int { return cmp.Compare(a.Frame, b.Frame) })
		if kept(first.Frame) {
			t.ask(DoShare, first.Frame)
		}
	}
	s.wanted.share = false
}

// retainFrom is the oldest state that a desync report may yet want: the first that some peer with
// which we compare checksums has not agreed to.
func (s *Session) retainFrom(newest int) int {
	from := newest
	if !s.view.Retain || !s.present {
		return from
	}
	for _, r := range s.remotes {
		if r.present && (r == s.host || s.hosting() || s.meshed()) {
			from = min(from, r.check.agreed+1)
		}
	}
	return max(from, newest-MaxRetained)
}

// MaxSpare is the most saved states that View.Spare adds to those that rollback needs.
func (r Rules) MaxSpare() int { return r.Window + Checkpoint }

// spareFrom is the oldest state that Resume may want: the newest that another present peer has settled too.
// A barrier lies at the furthest frame of those who stay, so one laggard costs nobody any memory.
func (s *Session) spareFrom(newest int) int {
	if !s.view.Spare || !s.present {
		return newest
	}
	from := max(0, newest-s.rules.MaxSpare())
	for _, r := range s.remotes {
		if r.present {
			from = max(from, r.settled)
		}
	}
	if s.rules.SaveConfirmedOnly || s.timeline.copyEvery == Checkpoint {
		from -= from % Checkpoint
	}
	return from
}
