package rollback

import (
	"cmp"
	"slices"
)

// keeper decides which saved states the game keeps, and asks it for those that the match needs.
type keeper struct {
	*match
	wanted wantedStates
}

// wantedStates are the saved states that the next Advance is to ask the game for.
type wantedStates struct {
	share bool // that of frame; see Share
	frame int
	any   bool // see Lend
}

// Share makes the next Advance ask the game, with a DoShare as its last request, for the state of a frame.
// If that is not confirmed or no longer kept, it takes the newest that is.
func (s *Session) Share(frame int) { s.keeper.wanted.share, s.keeper.wanted.frame = true, frame }

// Lend makes the next Advance ask the game for some state, even if the session is not Loaded. It reports whether
// the game has any.
func (s *Session) Lend() bool {
	s.keeper.wanted.any = s.timeline.saved >= 0
	return s.keeper.wanted.any
}

// lend asks for that state, unless another has just been asked for.
func (k *keeper) lend() {
	t := &k.timeline
	if n := len(t.requests); k.wanted.any && (n == 0 || t.requests[n-1].Do != DoShare) {
		t.shareNewest()
	}
	k.wanted.any = false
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
func (k *keeper) keepStates() {
	t := &k.timeline
	newest := t.keepFrom()
	t.kept = max(t.kept, min(newest, k.retainFrom(newest), k.spareFrom(newest)))
	kept := func(frame int) bool { return frame >= t.kept && frame <= newest && t.hasCopy(frame) }
	switch {
	case k.wanted.share && kept(k.wanted.frame):
		t.ask(DoShare, k.wanted.frame)
	case k.wanted.share:
		t.shareNewest()
	case k.view.Retain && k.present && len(k.desyncs) > 0:
		first := slices.MinFunc(k.desyncs, func(a, b Desync) int { return cmp.Compare(a.Frame, b.Frame) })
		if kept(first.Frame) {
			t.ask(DoShare, first.Frame)
		}
	}
	k.wanted.share = false
}

// retainFrom is the oldest state that a desync report may yet want: the first that some peer with
// which we compare checksums has not agreed to.
func (k *keeper) retainFrom(newest int) int {
	from := newest
	if !k.view.Retain || !k.present {
		return from
	}
	for _, r := range k.remotes {
		if r.present && (r == k.host || k.hosting() || k.meshed()) {
			from = min(from, r.check.agreed+1)
		}
	}
	return max(from, newest-MaxRetained)
}

// MaxSpare is the most saved states that View.Spare adds to those that rollback needs.
func (r Rules) MaxSpare() int { return r.Window + Checkpoint }

// spareFrom is the oldest state that Resume may want: the newest that another present peer has settled too.
// A barrier lies at the furthest frame of those who stay, so one laggard costs nobody any memory.
func (k *keeper) spareFrom(newest int) int {
	if !k.view.Spare || !k.present {
		return newest
	}
	from := max(0, newest-k.rules.MaxSpare())
	for _, r := range k.remotes {
		if r.present {
			from = max(from, r.settled)
		}
	}
	if k.rules.SaveConfirmedOnly || k.timeline.copyEvery == Checkpoint {
		from -= from % Checkpoint
	}
	return from
}
