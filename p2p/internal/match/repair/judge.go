package repair

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/game"
	"github.com/tandem/tandem/p2p/internal/match/liveness"
)

// pollPatience is how long a verdict waits for the votes of members that lag, beyond two of their round trips.
const pollPatience = time.Second

// Judge finds out, on the host, whose state is wrong. On a guest it answers the host's polls.
type Judge struct {
	Room    *roster.Copy
	Monitor *liveness.Monitor
	Out     *control.Sender
	Game    func() game.Status

	poll  *poll
	atEnd time.Duration // since when all present members have been at the match's end; 0 if they are not
}

type poll struct {
	control.Poll
	opened, asked time.Duration
	votes         map[wire.ID]control.Vote
}

// Reset forgets what is under way, for a new term or a new match.
func (j *Judge) Reset() { j.poll, j.atEnd = nil, 0 }

// Differs opens a poll on a frame, unless one on an earlier frame is open.
func (j *Judge) Differs(now time.Duration, frame int) {
	if j.poll == nil || frame < j.poll.Frame {
		j.poll = &poll{Poll: control.Poll{Barrier: j.Room.Barrier, Frame: frame}, opened: now, asked: clock.LongAgo, votes: map[wire.ID]control.Vote{}}
	}
}

// Answer votes in the host's poll, once the game has confirmed its frame.
func (j *Judge) Answer(now time.Duration, from wire.ID, p control.Poll) {
	session := j.Game().Session
	if from != j.Room.Host || session == nil || p.Barrier != j.Room.Barrier {
		return
	}
	if sum, ok, later := session.Checksum(p.Frame); !later {
		j.Out.Send(now, from, control.Message{Vote: &control.Vote{Poll: p, Sum: sum, Abstain: !ok}})
	}
}

// Vote takes a guest's answer to our poll.
func (j *Judge) Vote(from wire.ID, v control.Vote) {
	if j.poll != nil && v.Poll == j.poll.Poll {
		j.poll.votes[from] = v
	}
}

// Verdict asks for the votes that are missing. It returns the command that closes the poll, or nil.
func (j *Judge) Verdict(now time.Duration) *roster.Command {
	p := j.poll
	if p == nil || p.Barrier != j.Room.Barrier {
		j.poll = nil // after a barrier, comparing starts afresh
		return nil
	}
	var votes []roster.Vote
	if sum, ok, _ := j.Game().Session.Checksum(p.Frame); ok {
		votes = append(votes, roster.Vote{ID: j.Room.Self.ID, Sum: sum})
	}
	ask, complete := control.Due(now, p.asked), true
	for other := range j.Room.Others() {
		switch v, voted := p.votes[other.ID]; {
		case !other.Present || v.Abstain:
		case voted:
			votes = append(votes, roster.Vote{ID: other.ID, Sum: v.Sum})
		case now-p.opened < pollPatience+2*j.Game().Session.Peer(int(other.ID)).RTT:
			complete = false
			if ask {
				p.asked = now
				j.Out.Send(now, other.ID, control.Message{Poll: new(p.Poll)})
			}
		}
	}
	if !complete {
		return nil
	}
	j.poll = nil
	return &roster.Command{Verdict: new(roster.Judge(p.Frame, votes))}
}
