package match

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

// While a match runs, peers compare digests a few frames late. Its last frames would escape that, so
// each present member tells the host the checksums of its last states. The host ends the match once the
// final ones agree. Until then it gives verdicts, and the losers are repaired as at any other time.

const (
	// maxLastSums reach back to frames whose digests have long been compared, and fit in a datagram.
	maxLastSums = 48
	// lastFramesPatience is how long a finished match waits for its followers to get the last frames,
	// if they are still answering and no further behind than that.
	lastFramesPatience = time.Second
)

// ending is the checksums of one member's last states, the final one first.
type ending struct {
	id   wire.ID
	sums []uint32
}

// judgeEndings finds the first frame at which the members differ, unless their final states agree.
// A member without checksums is known to be out of sync, and has no vote. The host's ending comes first.
func judgeEndings(end int, endings []ending) (verdict roster.Verdict, differ bool) {
	at := func(back int) roster.Verdict {
		var votes []roster.Vote
		for _, e := range endings {
			if back < len(e.sums) {
				votes = append(votes, roster.Vote{ID: e.id, Sum: e.sums[back]})
			}
		}
		return roster.Judge(end-back, votes)
	}
	verdict = at(0)
	if len(verdict.Losers) == 0 {
		return verdict, false
	}
	for back := 1; back < min(maxLastSums, end+1); back++ {
		if earlier := at(back); len(earlier.Losers) > 0 {
			verdict = earlier
		}
	}
	return verdict, true
}

// lastChecksums returns those of our last states, the final one first, once the game has confirmed
// the match's last frame and any repair is over. A repair is waited for no longer than a joiner's state.
func (m *Match) lastChecksums() (sums []uint32, done bool) {
	r := m.roster
	atEnd := r.Playing && r.End > 0 && m.running && m.session.Loaded() && m.shown.tick.Confirmed >= r.End
	if !atEnd || m.mend != nil && m.now-m.judged < maxAwait {
		return nil, false
	}
	for frame := r.End; !r.Rules.Free && len(sums) < maxLastSums; frame-- {
		sum, ok, later := m.session.Checksum(frame)
		if later {
			return nil, false
		}
		if !ok {
			break
		}
		sums = append(sums, sum)
	}
	return sums, true
}

// endings returns those of all present members, or false if some are not at the end.
func (m *Match) endings() ([]ending, bool) {
	sums, done := m.lastChecksums()
	if !done {
		return nil, false
	}
	endings := []ending{{m.net.Self, sums}}
	for _, o := range m.others {
		switch says := m.says(o); {
		case !o.Present:
		case !says.Done || says.Barrier != m.roster.Barrier || says.Version < m.roster.Audited:
			return nil, false
		case !o.Diverged:
			endings = append(endings, ending{o.ID, says.Sums})
		}
	}
	return endings, true
}

// finish proposes the match's end once it is due, or a verdict if the final states differ. It reports
// whether it has proposed either.
func (m *Match) finish() bool {
	l := &m.office.life
	endings, done := m.endings()
	if !done {
		l.done = 0
		return false
	}
	if verdict, differ := judgeEndings(m.roster.End, endings); differ {
		return m.propose(roster.Command{Verdict: new(verdict)})
	}
	if l.done == 0 {
		l.done = m.now
	}
	behind := slices.ContainsFunc(m.others, func(o *other) bool {
		settled, _ := m.session.Progress(int(o.ID))
		lacks := time.Duration(m.roster.End-settled) * m.period
		near := lacks <= 2*lastFramesPatience || settled == 0 // it has yet to speak since the finish was sealed
		return !o.Present && m.now-o.heard < lastFramesPatience/2 && lacks > 0 && near
	})
	if behind && m.now-l.done < lastFramesPatience {
		return false
	}
	end := &roster.End{}
	if i := slices.IndexFunc(endings, func(e ending) bool { return len(e.sums) > 0 }); i >= 0 && (i > 0 || !m.self.Diverged) {
		end.Final = &endings[i].sums[0]
	}
	return m.propose(roster.Command{End: end})
}

// state names a saved state by its folded checksum. The zero value is none.
type state struct {
	known bool
	frame int
	sum   uint32
}

// contradicts reports whether two states are of one frame, and differ.
func (s state) contradicts(other state) bool {
	return s.known && other.known && s.frame == other.frame && s.sum != other.sum
}
