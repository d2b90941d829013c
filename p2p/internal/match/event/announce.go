package event

import (
	"bytes"
	"log/slog"
	"slices"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
)

// Announcer turns changes of the roster into events.
type Announcer struct {
	Queue *Queue
	Log   *slog.Logger
	// Restarted reports whether a member's identity has come back as another process.
	Restarted func(wire.ID) bool

	absent []int // the peers that the game has been told are absent
}

// Announce tells how the roster has changed from old, which is nil for the first.
func (a *Announcer) Announce(old, r *roster.Roster) {
	if old == nil {
		for _, member := range r.Members {
			a.tell(Event{Type: Joined}, member)
			// A member whose Peer is not its Order has restarted, and taken over the seats that it had.
			if r.Playing && !member.Present && !member.Spectator && (member.Incarnation > 0 || member.Peer != member.Order) {
				a.tellAbsent(member)
			}
		}
		return
	}
	a.announceMembers(old, r)
	if r.Lineage != old.Lineage && r.Split {
		a.Queue.Add(Event{Type: Split}.About(-1))
	}
	if host := r.Member(r.Host).Peer; host != old.Member(old.Host).Peer {
		a.Queue.Add(Event{Type: HostChanged}.About(host))
		a.Log.Info("the host has changed", "peer", host)
	}
	newProfiles := !slices.EqualFunc(old.Profiles, r.Profiles, roster.Profile.Equal) && r.Free() == old.Free() && r.Round == old.Round
	if newProfiles || !bytes.Equal(old.Settings, r.Settings) || r.Loading && countLoaded(r) != countLoaded(old) {
		a.Queue.Add(Event{Type: LobbyChanged}.About(-1))
	}
	if !old.Playing || !r.Playing {
		return
	}
	if old.Topology() != r.Topology() {
		a.Queue.Add(Event{Type: TopologyChanged, Topology: r.Topology()}.About(-1))
	}
	switch {
	case old.Pause == 0 && r.Pause > 0:
		a.Queue.Add(Event{Type: Held}.About(r.PausedBy).At(r.Pause))
	case old.Pause > 0 && r.Pause == 0:
		a.Queue.Add(Event{Type: Resumed}.About(-1).At(old.Pause))
	}
}

func countLoaded(r *roster.Roster) (n int) {
	for i := range r.Members {
		if r.HasLoaded(&r.Members[i]) {
			n++
		}
	}
	return n
}

func (a *Announcer) announceMembers(old, r *roster.Roster) {
	for _, was := range old.Members {
		if r.ByPeer(was.Peer) == nil {
			why := r.WhyGone(was.ID)
			a.tell(Event{Type: Left, Reason: why.Reason, Text: why.Text}, was)
			a.absent = slices.DeleteFunc(a.absent, func(peer int) bool { return peer == was.Peer })
			a.Log.Info("a peer has left", "peer", was.Peer, "reason", why.Reason)
		}
	}
	for _, member := range r.Members {
		switch was, at := old.ByPeer(member.Peer), slices.Index(a.absent, member.Peer); {
		case was == nil:
			a.tell(Event{Type: Joined}, member)
			a.Log.Info("a peer has joined", "peer", member.Peer)
		case member.Seats != was.Seats:
			member.Seats &^= was.Seats
			a.tell(Event{Type: Joined}, member)
		// A new lineage makes everyone but its founder absent for a moment, which is no news.
		case was.Present && !member.Present && (r.Lineage == old.Lineage || a.Restarted(member.ID)):
			a.tellAbsent(member)
		case member.Present && at >= 0:
			a.tell(Event{Type: Returned}, member)
			a.absent = slices.Delete(a.absent, at, at+1)
		}
	}
}

func (a *Announcer) tellAbsent(member roster.Member) {
	a.tell(Event{Type: Absent}, member)
	a.absent = append(a.absent, member.Peer)
}

// tell adds an event for each of a member's seats, or one if it has none.
func (a *Announcer) tell(e Event, member roster.Member) {
	if member.Spectator {
		e.Type = map[Type]Type{Joined: SpectatorJoined, Left: SpectatorLeft}[e.Type]
	}
	e = e.About(member.Peer)
	if member.Seats == 0 {
		a.Queue.Add(e)
	}
	for e.Seat = range member.Seats.All() {
		a.Queue.Add(e)
	}
}
