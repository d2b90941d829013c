package repair

import (
	"cmp"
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

// LastChecksums returns those of our last states, the final one first, once the game has confirmed the
// match's last frame and any repair is over.
func (r *Repairer) LastChecksums(now time.Duration) (sums []uint32, done bool) {
	room, status := r.Room, r.Game()
	atEnd := room.Playing && room.End > 0 && status.Running && status.Session.Loaded() && status.Tick.Confirmed >= room.End
	if !atEnd || r.desync != nil && r.judgedWithin(now, MaxWait) {
		return nil, false
	}
	for frame := room.End; !room.Rules.NoRollback && len(sums) < maxLastSums; frame-- {
		sum, ok, later := status.Session.Checksum(frame)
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

// ending is the checksums of one member's last states, the final one first.
type ending struct {
	id   wire.ID
	sums []uint32
}

// Ending returns the command that ends the match once that is due, a verdict if the final states differ, or
// nil. It takes our own LastChecksums.
func (j *Judge) Ending(now time.Duration, own []uint32, done bool) *roster.Command {
	var endings []ending
	if done {
		endings = j.endings(now, own)
	}
	if endings == nil {
		j.atEnd = 0
		return nil
	}
	if verdict := judgeEndings(j.Room.End, endings); len(verdict.Losers) > 0 {
		return &roster.Command{Verdict: new(verdict)}
	}
	j.atEnd = cmp.Or(j.atEnd, now)
	if now-j.atEnd < lastFramesPatience && j.followerIsNear(now) {
		return nil
	}
	end := &roster.End{}
	if i := slices.IndexFunc(endings, func(e ending) bool { return len(e.sums) > 0 }); i >= 0 && (i > 0 || !j.Room.Self.Diverged) {
		end.Final = &endings[i].sums[0]
	}
	return &roster.Command{End: end}
}

// endings returns ours and then those of the other present members, or nil if some are not at the end.
func (j *Judge) endings(now time.Duration, own []uint32) []ending {
	room := j.Room
	endings := []ending{{room.Self.ID, own}}
	for other := range room.Others() {
		switch says := j.Monitor.Member(other.ID).Says(now); {
		case !other.Present:
		case !says.Done || says.Barrier != room.Barrier || says.Version < room.Audited:
			return nil
		case !other.Diverged:
			endings = append(endings, ending{other.ID, says.Sums})
		}
	}
	return endings
}

// followerIsNear reports whether a follower lacks only the last frames, and is answering.
func (j *Judge) followerIsNear(now time.Duration) bool {
	for other := range j.Room.Others() {
		settled, _ := j.Game().Session.Progress(int(other.ID))
		lacks := time.Duration(j.Room.End-settled) * j.Room.Period
		near := lacks <= 2*lastFramesPatience || settled == 0 // it has yet to speak since the finish's barrier
		if !other.Present && j.Monitor.Member(other.ID).HeardWithin(now, lastFramesPatience/2) && lacks > 0 && near {
			return true
		}
	}
	return false
}

// judgeEndings finds the first frame at which the members differ. There are no losers if their final states
// agree. A member without checksums is known to be out of sync, and has no vote.
func judgeEndings(end int, endings []ending) roster.Verdict {
	at := func(back int) roster.Verdict {
		var votes []roster.Vote
		for _, e := range endings {
			if back < len(e.sums) {
				votes = append(votes, roster.Vote{ID: e.id, Sum: e.sums[back]})
			}
		}
		return roster.Judge(end-back, votes)
	}
	verdict := at(0)
	for back := 1; len(verdict.Losers) > 0 && back < min(maxLastSums, end+1); back++ {
		if earlier := at(back); len(earlier.Losers) > 0 {
			verdict = earlier
		}
	}
	return verdict
}
