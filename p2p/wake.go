package p2p

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/driver"
)

const (
	// handOverGrace is how long the network goes on after Suspend. A phone gives an app a few seconds.
	handOverGrace = time.Second
	// wakeMargin is the least of the timeout that must be left for the others to hear of us in time, from another network.
	wakeMargin = 1500 * time.Millisecond
	// wakePatience outlasts the node's entry for a member that has fallen silent, which is 15 s.
	wakePatience, wakeRetry = 25 * time.Second, 500 * time.Millisecond
)

// returning is what a Room needs to be woken.
type returning struct {
	network driver.Control // nil with Local and Replay
	options Options        // with the identity, and the newest credential
	visits  int            // the Rooms that this one has replaced

	suspended bool // under the driver's lock
	// A phone's monotonic clock stops while it sleeps, and a simulation's calendar does not run, so both are read.
	at   time.Duration
	date time.Time
}

// Suspend says that the app is about to be stopped, as when a phone locks or changes app. If we are the host, the role is handed
// on. Until Wake, make no other call but Close. To the others, we are a silent player.
func (r *Room) Suspend() error {
	back := &r.returning
	if r.closed.Load() {
		return ErrClosed
	}
	if back.network == nil {
		return nil
	}
	r.Flush()
	r.driver.Lock()
	defer r.driver.Unlock()
	if back.suspended {
		return nil
	}
	back.suspended = true
	back.at = r.driver.Now()
	back.date = time.Now().Round(0)
	if r.hasCompany() {
		_ = r.match.HandOver(back.at, -1) // a guest has nothing to hand over
		back.network.PauseAt(back.at + handOverGrace)
	}
	return nil
}

// hasCompany needs the driver's lock.
func (r *Room) hasCompany() bool { return len(r.entities.match.LiveRoster().Members) > 1 }

// Wake follows Suspend, and returns the Room in which to go on. It belongs to the goroutine that calls Advance.
//
// If the others are still waiting for us, or there were none, that is this Room, at once. If Rules.Timeout has passed, Wake joins
// anew under the same identity, which gets the same seats if they are still free. It then closes this Room and returns
// another, which the game treats like one from Join. If nobody is left to join, this Room goes on alone.
//
// Wake also rejoins a Room that has ended by a timeout. After an error, call Wake again, or Close.
func (r *Room) Wake(ctx context.Context) (*Room, error) {
	back := &r.returning
	if r.closed.Load() {
		return nil, ErrClosed
	}
	if back.network == nil {
		return r, nil
	}
	if dropped, ended := r.wasDropped(); dropped {
		next, err := r.rejoin(ctx)
		if err == nil {
			return next, nil
		}
		if ended || !errors.Is(err, ErrNoRoom) {
			return nil, err
		}
	}
	r.resume()
	return r, nil
}

func (r *Room) resume() {
	r.driver.Lock()
	r.returning.suspended = false
	r.driver.Unlock()
	r.returning.network.Reconnect()
}

// resumeToLeave lets a suspended Room deliver what its game has left behind, if the others are still waiting for it.
func (r *Room) resumeToLeave() {
	r.driver.Lock()
	suspended := r.returning.suspended
	r.driver.Unlock()
	if dropped, _ := r.wasDropped(); suspended && !dropped {
		r.resume()
	}
}

// BeginWake is Wake in the background. Leave the Room alone until Poll has given its outcome.
func (r *Room) BeginWake(ctx context.Context) *Pending {
	return begin(func() (*Room, error) { return r.Wake(ctx) })
}

// wasDropped reports whether the others must have given us up, and whether we have heard so.
func (r *Room) wasDropped() (dropped, ended bool) {
	back := &r.returning
	r.driver.Lock()
	defer r.driver.Unlock()
	if why := r.entities.match.Ended(); why != nil {
		return why.Reason == roster.TimedOut, true
	}
	away := max(r.driver.Now()-back.at, time.Since(back.date))
	timeout := r.match.Rules().Timeout
	return back.suspended && r.hasCompany() && away > timeout-min(wakeMargin, timeout/2), false
}

func (r *Room) rejoin(ctx context.Context) (*Room, error) {
	back := &r.returning
	r.driver.Lock()
	options, began := back.options, r.driver.Now()
	back.network.PauseAt(began)
	r.driver.Unlock()
	var players []Player // which may have changed since we entered
	for _, p := range r.Lobby().Players {
		if p.Peer == r.Peer() {
			players = append(players, p.Player)
			options.Players, options.Seats = players, len(players)
		}
	}
	// This Room still has its port and its file.
	if at := strings.LastIndexByte(options.Listen, ':'); at >= 0 {
		options.Listen = options.Listen[:at] + ":0"
	}
	if suffix := filepath.Ext(options.Record); options.Record != "" {
		options.Record = fmt.Sprint(strings.TrimSuffix(options.Record, suffix), "-", back.visits+2, suffix)
	}
	for {
		next, err := Join(ctx, options, r.Code())
		if err == nil {
			next.returning.options.Record = back.options.Record
			next.returning.visits = back.visits + 1
			r.abandon()
			return next, nil
		}
		// The network may not be up yet, or the node may still name members that sleep too.
		if !errors.Is(err, ErrUnreachable) || r.driver.Now()-began > wakePatience || r.driver.SleepUntil(ctx, r.driver.Now()+wakeRetry) != nil {
			return nil, err
		}
	}
}

// abandon closes a Room whose network is paused, and whose place another has taken.
func (r *Room) abandon() {
	r.driver.Lock()
	r.match.Leave(r.driver.Now())
	r.driver.Unlock()
	r.ended = ErrEnded // so that it tries to deliver nothing
	r.BeginClose()
}

// NetworkChanged says that this machine has moved to another network, as from Wi-Fi to cellular. A Room finds that out by itself
// within a second or two, and this saves the wait.
func (r *Room) NetworkChanged() error {
	if r.closed.Load() {
		return ErrClosed
	}
	r.driver.Lock()
	suspended := r.returning.suspended
	r.driver.Unlock()
	if r.returning.network != nil && !suspended {
		r.returning.network.Reconnect()
	}
	return nil
}
