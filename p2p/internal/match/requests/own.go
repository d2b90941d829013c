// Package requests carries what the games ask of the roster: profiles, seats, settings, pauses and the finish.
// Each member keeps its [Own] until the roster shows them granted, and the host's [Grants] turn them into commands.
package requests

import (
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
)

// Own is what our game has asked for.
type Own struct {
	Room   *roster.Copy
	Out    *control.Sender
	Events *event.Queue
	// Connected reports whether there is a stream to a member.
	Connected func(wire.ID) bool
	// Requests begin with our players' Profiles, and whether we want Reports.
	control.Requests

	sent    bool          // to the present host, on the present stream
	lobbyAt time.Duration // when we last saw the lobby, or came
	orders
}

// Follow takes a change of the roster from old, which is nil for the first. It drops what has been granted,
// or never will be.
func (o *Own) Follow(now time.Duration, old *roster.Roster) {
	room := o.Room
	was := &room.Self
	if old == nil {
		o.ID, o.lobbyAt = room.Self.ID, now
	} else {
		was = old.Member(o.ID)
	}
	if old == nil || o.Round != room.Round {
		o.Round, o.Loaded, o.Hold, o.Finish, o.sent = room.Round, false, nil, nil, false
		for i := range o.Profiles {
			o.Profiles[i].Ready = o.Profiles[i].Ready && old == nil
		}
	}
	if room.Self.Seats != was.Seats {
		for i, seat := range slices.Collect(room.Self.Seats.All()) {
			if !was.Seats.Has(seat) {
				o.Profiles = slices.Insert(o.Profiles, i, room.Profiles[seat])
				o.Add = o.Add[min(1, len(o.Add)):]
				o.sent = false
			}
		}
	}
	o.Have = room.Self.Seats.Len()
	if room.Free() == 0 && len(o.Add) > 0 {
		o.Add, o.sent = nil, false
		o.Events.Add(event.Event{Type: event.SeatRefused}.About(room.Self.Peer))
	}
	if !room.Hosting() {
		o.key = nil
	}
	if !room.Hosting() || room.Loading || room.Playing {
		o.settings = nil
	}
	if old != nil && room.Hosting() && (room.Self.Holds != was.Holds || o.Finish != nil && room.End != old.End) {
		o.ordered = max(o.ordered, room.Log.Index())
	}
}

// Resend has the requests sent again: after a change, to a new host, or on a new stream.
func (o *Own) Resend() { o.sent = false }

// Send tells the host, unless it knows.
func (o *Own) Send() {
	if !o.sent && o.Connected(o.Room.Host) {
		o.sent = true
		o.Out.Post(o.Room.Host, control.Message{Requests: new(o.Requests)})
	}
}

// Granted reports whether the room has all that we have asked of it, and that would outlast us.
func (o *Own) Granted() bool {
	room := o.Room
	finished := o.Finish == nil || room.Finishes(*o.Finish)
	held := o.Hold == nil || o.Holds <= room.Self.Holds
	return o.settings == nil && o.key == nil && room.Log.Outlives(o.ordered) && (!room.Playing || o.Round != room.Round || finished && held)
}

// SetProfile changes what the player in one of our seats says of itself.
func (o *Own) SetProfile(seat int, p roster.Profile) error {
	seats := slices.Collect(o.Room.Self.Seats.All())
	i := slices.Index(seats, seat)
	if i < 0 {
		return fmt.Errorf("%w seat %d: this peer has %v", rollback.ErrInvalid, seat, seats)
	}
	o.Profiles[i] = p
	return nil
}

// SetReady sets the flag of all our players.
func (o *Own) SetReady(ready bool) {
	for i := range o.Profiles {
		o.Profiles[i].Ready = ready
	}
}

// AddPlayer asks for one more seat.
func (o *Own) AddPlayer(p roster.Profile) error {
	switch {
	case o.Room.Self.Spectator:
		return fmt.Errorf("%w: a spectator cannot take a seat; leave, and join as a player", rollback.ErrUsage)
	case len(o.Add) >= o.Room.Free().Len():
		return fmt.Errorf("%w: all %d seats are taken", control.ErrRoomFull, o.Room.Rules.Players)
	}
	o.Add = append(o.Add, p)
	return nil
}

// SetHold asks for a pause, or for its end.
func (o *Own) SetHold(hold bool) {
	o.Hold = &hold
	o.Holds++
}

// SetFinish asks for the match to end at a frame, unless we have asked for an earlier one.
func (o *Own) SetFinish(frame int) {
	if o.Finish == nil || frame < *o.Finish {
		o.Finish = &frame
	}
}

// Loading reports whether our game has yet to say that it has loaded the match.
func (o *Own) Loading() bool { return o.Room.Rules.Ready && !o.Room.InLobby() && !o.Loaded }

// Tick keeps the time from which loading counts.
func (o *Own) Tick(now time.Duration) {
	if o.Room.InLobby() {
		o.lobbyAt = now
	}
}

// LoadsTooLong reports whether a member, which came at the given time, is past the rules' limit for loading.
func (o *Own) LoadsTooLong(now time.Duration, member *roster.Member, came time.Duration) bool {
	room := o.Room
	return !room.InLobby() && !member.Spectator && !room.HasLoaded(member) && now-max(came, o.lobbyAt) >= room.Rules.LoadTimeout
}
