package p2p

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/sync/replica"
)

// departure delivers what a game has left behind, and then takes the peer out of the room.
type departure struct {
	room      *Room
	link      *worldLink // nil if the game has had no World
	delivers  bool       // there may be something to deliver
	films     bool       // the world's last frame has yet to be recorded
	takenOver bool       // the game has stopped using the room
	begun     bool
	ended     bool // we have been put out meanwhile

	began, progressed time.Duration
	backlog           replica.Backlog
	roster            *roster.Roster // as of that backlog
	commands          int            // under way, likewise
	missed            []int          // peers that were lost before they had all
	lostPlayer        bool           // one has timed out meanwhile, and may be playing on
	lostCommands      bool           // some were under way then
}

func (d *departure) turn() (wait time.Duration) {
	r := d.room
	now := r.driver.Now()
	if d.films && d.takeOver(now) {
		d.films = false
		r.entities.capture()
	} else if d.films && now-d.began < leavePatience {
		return time.Millisecond
	}
	var err error
	if d.delivers {
		if d.takeOver(now) {
			settled := d.deliver(now)
			if !d.ended && (!settled || d.backlog.Size > 0) && now-d.progressed < leavePatience && now-d.began < maxLeaving {
				return leaveEvery
			}
			err = d.outcome(settled)
		} else if now-d.began < leavePatience {
			return time.Millisecond
		} else {
			err = fmt.Errorf("%w: the game is still inside Advance, as it is when a hook calls Close", ErrUndelivered)
		}
	}
	r.driver.Lock()
	r.match.Leave(r.driver.Now())
	r.driver.Unlock()
	r.leaving.err = errors.Join(err, r.driver.Close(), r.closeFiles())
	close(r.leaving.done)
	return -1
}

// takeOver reports whether the game is done with the match and the World.
func (d *departure) takeOver(now time.Duration) bool {
	if !d.takenOver && d.room.game.TryLock() {
		d.takenOver = d.room.parked || now-d.began >= frameGrace
		d.room.game.Unlock()
	}
	return d.takenOver
}

// deliver drives the match and the World for a moment. It reports whether the match has all our requests.
func (d *departure) deliver(now time.Duration) (settled bool) {
	r, m := d.room, d.room.entities.match
	r.driver.Lock()
	current := m.LiveRoster()
	d.ended, settled = m.Ended() != nil, m.Settled()
	commands, quit := m.PendingCommands(), m.Quitters()
	if d.link != nil && d.begun {
		d.link.collect(now)
	}
	r.driver.Unlock()
	if d.ended && d.begun {
		return settled
	}

	var backlog replica.Backlog
	if d.link != nil {
		backlog = d.link.drain(now, quit)
	}
	if !d.begun || backlog.Size < d.backlog.Size || commands < d.commands || current.Host != d.roster.Host {
		d.progressed = now
	}
	if d.begun {
		d.noteTimeouts(current)
	}
	d.backlog, d.roster, d.commands = backlog, current, commands
	if d.link != nil {
		d.roster = d.link.roster // whose peers the backlog speaks of; at first that is the game's last
	}

	r.driver.Lock()
	defer r.driver.Unlock()
	if !d.begun && (!settled || backlog.Size > 0) {
		r.left = true
		r.match.Depart(r.driver.Now())
	}
	if backlog.NeedsHost && settled {
		m.Abdicate(r.driver.Now())
	}
	d.begun = true
	return settled
}

// noteTimeouts notes the members that have been given up on since the last backlog.
func (d *departure) noteTimeouts(current *roster.Roster) {
	for _, was := range d.roster.Members {
		if current.Member(was.ID) != nil || current.WhyGone(was.ID).Reason != roster.TimedOut {
			continue
		}
		if !was.Spectator {
			d.lostPlayer = true
			d.lostCommands = d.lostCommands || was.Present && d.commands > 0
		}
		if slices.Contains(d.backlog.Peers, was.Peer) {
			d.missed = append(d.missed, was.Peer)
		}
	}
}

func (d *departure) outcome(settled bool) error {
	var errs []error
	if peers := slices.Concat(d.missed, d.backlog.Peers); len(peers) > 0 {
		errs = append(errs, fmt.Errorf("%w: peers %v have not acknowledged its last messages, events or entities", ErrUndelivered, peers))
	}
	if d.backlog.Unplaced > 0 || d.backlog.Abandoned && d.lostPlayer {
		errs = append(errs, fmt.Errorf("%w: no host or owner has taken its last messages or entities", ErrUndelivered))
	}
	if !settled || d.lostCommands {
		errs = append(errs, fmt.Errorf("%w: the room has not confirmed its last request or command", ErrUndelivered))
	}
	return errors.Join(errs...)
}
