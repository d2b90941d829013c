package rollback

import (
	"bytes"
	"cmp"
	"slices"
	"time"
)

// transfer is where a peer stands in taking over another's state.
type transfer struct {
	phase phase
	frame int    // of the state that is coming
	state []byte // once it has
	began time.Duration
	// recalls means that the state is to come from our own game.
	recalls bool
	// keptUp counts a follower's last calls in a row that found it near the host, up to proofCalls.
	keptUp int
}

type phase uint8

const (
	loaded    phase = iota // the game's state follows the ledger
	repairing              // so it does, but wrongly; it plays on until a right one comes
	blank                  // neither is of use
	following              // the ledger runs from frame, and the state is on its way
)

// Unload gives up this peer's frames, because they may not be the others'. The game stands still until
// Follow and Load have brought a state.
func (s *Session) Unload() {
	if !s.tickOnly {
		s.transfer = transfer{phase: blank}
	}
}

// Follow begins to collect the host's frames from this one on, so that they are there when its state is.
func (s *Session) Follow(now time.Duration, frame int) {
	s.transfer = transfer{phase: following, frame: frame, began: now}
	s.ledger.restart(frame)
	s.resumed = resumption{}
	s.audit = audit{since: frame + 1, owed: s.audit.owed}
	s.start.begun, s.start.fixed, s.start.nextSend = true, true, 0
	s.restartChecks()
}

// ExpectRepair announces a state that will replace ours, whose inputs were right. The game plays on until
// Load. It reports whether we have the inputs from that frame on. A frame of -1 takes the announcement back.
func (s *Session) ExpectRepair(frame int) bool {
	if !s.Loaded() {
		return false
	}
	s.transfer = transfer{began: s.transfer.began}
	if frame >= s.ledger.settled || s.ledger.holds(frame) {
		s.transfer.phase, s.transfer.frame = repairing, frame
	}
	return s.transfer.phase == repairing
}

// Load gives the state that Follow or ExpectRepair announced. Advance passes it to the game.
func (s *Session) Load(state []byte) {
	if s.transfer.phase == following || s.transfer.phase == repairing {
		s.transfer.state = state
		if state == nil {
			s.transfer.state = empty
		}
	}
}

// Blank reports whether this peer needs a state and expects none.
func (s *Session) Blank() bool { return s.transfer.phase == blank }

// Loaded reports whether the game's state is a state of this match.
func (s *Session) Loaded() bool { return s.transfer.phase <= repairing }

func (s *Session) takeState(now time.Duration) {
	x := s.transfer
	if x.state == nil || x.frame > s.ledger.settled {
		return
	}
	s.transfer = transfer{began: x.began}
	s.timeline.adopt(x.frame, x.state)
	s.audit = audit{since: x.frame + 1} // without the checksums that were still owed
	if s.timeline.last(x.frame) {
		s.audit.since = x.frame
	}
	s.restartChecks()
	if x.phase == following {
		s.restartPacer(x.frame, now)
	} else {
		s.pacer.Seek(max(s.pacer.Tick(), x.frame))
	}
}

// keepFrom is the oldest frame whose final inputs the game may still need.
func (s *Session) keepFrom() int {
	switch s.transfer.phase {
	case following:
		return s.transfer.frame
	case repairing:
		return min(s.transfer.frame, s.timeline.keepFrom())
	default:
		return s.timeline.keepFrom()
	}
}

// Share makes the next Advance ask the game, with a DoShare as its last request, for the state of a frame.
// If that is not confirmed or no longer kept, it takes the newest that is.
func (s *Session) Share(frame int) { s.sharing, s.shareFrame = true, frame }

// Lend makes the next Advance ask the game for some state, even if the session is not Loaded. It reports whether
// the game has any.
func (s *Session) Lend() bool {
	s.lending = s.timeline.saved >= 0
	return s.lending
}

// lend asks for that state, unless another has just been asked for.
func (s *Session) lend() {
	t := &s.timeline
	if n := len(t.requests); s.lending && (n == 0 || t.requests[n-1].Do != DoShare) {
		t.shareNewest()
	}
	s.lending = false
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
	case s.sharing && kept(s.shareFrame):
		t.ask(DoShare, s.shareFrame)
	case s.sharing:
		t.shareNewest()
	case s.view.Retain && s.present && len(s.desyncs) > 0:
		first := slices.MinFunc(s.desyncs, func(a, b Desync) int { return cmp.Compare(a.Frame, b.Frame) })
		if kept(first.Frame) {
			t.ask(DoShare, first.Frame)
		}
	}
	s.sharing = false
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

// Commands returns those that we have of the frames from first up to end, by frame.
func (s *Session) Commands(first, end int) map[int][]Command {
	commands := map[int][]Command{}
	for seat := range s.ledger.final {
		for _, a := range s.ledger.final[seat].attached.from(first) {
			if a.frame < min(end, s.ledger.settled) {
				commands[a.frame] = a.batch.appendCommands(commands[a.frame], seat)
			}
		}
	}
	return commands
}

// Inputs returns copies of the final inputs that we have of the frames from first up to end, and the first
// of those frames.
func (s *Session) Inputs(first, end int) (from int, inputs [][][]byte) {
	l := &s.ledger
	end = min(end, l.settled)
	for first < end && (!l.holds(first) || first < l.eras[0].From) {
		first++
	}
	for f := first; f < end; f++ {
		frame := make([][]byte, len(l.final))
		for seat, state := range l.era(f).Seats {
			if state.State == Present {
				frame[seat] = bytes.Clone(l.final[seat].at(f))
			}
		}
		inputs = append(inputs, frame)
	}
	return first, inputs
}
