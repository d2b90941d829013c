package leader

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/uplink"
)

const (
	// So many guests try their lines at once. More would meet in the same downlinks. No more than half do, since a
	// trial fills a thin line, and so delays the receipts by which the others measure theirs.
	trialsAtOnce = 8
	// They are asked for askTime, which ends before the first one's trial, and have answerTime in all.
	askTime, answerTime = 2 * time.Second, uplink.TrialTime + 2*time.Second
	// A search that finds nobody is repeated after firstRest, and then after twice as long each time, up to lastRest.
	firstRest, lastRest = 15 * time.Second, 16 * time.Minute
	// A trial goes up to trialFactor times the host's limit, since a host with entities cannot tell how much it lacks.
	trialFactor = 4
)

// search is how far a host has come in looking for a guest with a better line than its own.
type search struct {
	asked  []wire.ID
	asking []wire.ID     // the last batch of those
	next   time.Duration // when to ask more
	rest   time.Duration
	failed bool          // the last search has found nobody
	open   time.Duration // it does not fail before this
}

// BetterHost returns a guest that is to take over because our own line is full, or wire.Node. It has the guests try
// their lines until one has proved better. So each such move is to a faster line, and they come to an end.
func (t *Topology) BetterHost(now time.Duration) wire.ID {
	if !t.chooses() || !t.meter.Full(now) || t.since != 0 {
		return wire.Node
	}
	var successors []wire.ID
	best, carried := wire.Node, uplink.Better(t.meter.Limit)
	if t.room.Self.Seats != 0 { // a headless host is there to host
		successors = slices.DeleteFunc(t.room.AppendSuccessors(nil), t.diverged)
	}
	for _, id := range successors {
		if c := t.links[id].Carried; c > carried {
			best, carried = id, c
		}
	}
	s := &t.search
	if best != wire.Node {
		return best
	}
	if now >= s.next {
		s.advance(now, successors)
	}
	if now < s.next-answerTime+askTime { // again and again, since our line is losing packets
		for _, id := range s.asking {
			t.out.Send(now, id, control.Message{Try: min(trialFactor*t.meter.Limit, control.MaxRate)})
		}
	}
	return wire.Node
}

// restart has the guests asked afresh. Those that have just had a trial will put off the next, and are waited for.
func (s *search) restart(now time.Duration) {
	var open time.Duration
	if len(s.asked) > 0 {
		open = now + uplink.TrialEvery + answerTime
	}
	*s = search{open: open}
}

// advance turns to the next guests, or rests if all have been asked.
func (s *search) advance(now time.Duration, successors []wire.ID) {
	atOnce := min(trialsAtOnce, (len(successors)+1)/2)
	successors = slices.DeleteFunc(successors, func(id wire.ID) bool { return slices.Contains(s.asked, id) })
	if len(successors) == 0 && now < s.open {
		return
	}
	if len(successors) == 0 {
		rest := min(max(2*s.rest, firstRest), lastRest)
		*s = search{next: now + rest, rest: rest, failed: true}
		return
	}
	s.asking = successors[:min(len(successors), atOnce)]
	s.next = now + answerTime
	s.asked = append(s.asked, s.asking...)
}
