package conduct

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/liveness"
)

// Removals holds the hosts' orders to keep identities out. Every player is told of one at once, and holds it
// until the roster has the ban, so that a next host finishes what this one may not.
type Removals struct {
	Room    *roster.Copy
	Monitor *liveness.Monitor
	Out     *control.Sender

	pending []control.Removal
}

// Order removes a member, as the host.
func (r *Removals) Order(now time.Duration, member *roster.Member, text string) error {
	if r.Room.Banned.Len()+len(r.pending) >= roster.MaxBans {
		return fmt.Errorf("%w: this room has removed %d identities, which is all that it can keep out; open another", rollback.ErrUsage, roster.MaxBans)
	}
	removal := control.Removal{Identity: member.Identity, Text: text}
	for other := range r.Room.Others() {
		if other.ID != member.ID && !other.Spectator {
			r.Out.Post(other.ID, control.Message{Remove: &removal})
		}
	}
	r.Out.SendLast(now, member.ID, control.Message{Out: new(roster.Why{Reason: roster.Removed, Text: text}.Clipped())})
	r.Take(removal)
	return nil
}

// Take holds the host's order.
func (r *Removals) Take(removal control.Removal) {
	if r.Why(removal.Identity) == nil && len(r.pending) < roster.MaxBans && removal.Identity != r.Room.Self.Identity {
		removal.Text = roster.Why{Text: removal.Text}.Clipped().Text
		r.pending = append(r.pending, removal)
	}
	r.Review()
}

// Why returns the reason for which an identity is to be kept out, or nil.
func (r *Removals) Why(identity wire.Identity) *roster.Why {
	for _, removal := range r.pending {
		if removal.Identity == identity {
			return &roster.Why{Reason: roster.Removed, Text: removal.Text}
		}
	}
	return nil
}

// Pending reports whether the roster lacks any of the bans.
func (r *Removals) Pending() bool { return len(r.pending) > 0 }

// Review gives up on the members that are to be removed, and forgets the removals that the roster has.
func (r *Removals) Review() {
	room := r.Room
	for other := range room.Others() {
		member := r.Monitor.Member(other.ID)
		member.Gone = cmp.Or(member.Gone, r.Why(other.Identity))
	}
	r.pending = slices.DeleteFunc(r.pending, func(removal control.Removal) bool {
		banned := room.Banned.Has(removal.Identity) || room.Banned.Len() == roster.MaxBans
		return banned && room.ByIdentity(removal.Identity) == nil
	})
}

// Ban returns the command for an identity whose member had left before it could be removed, or nil.
func (r *Removals) Ban() *roster.Command {
	for _, removal := range r.pending {
		if r.Room.ByIdentity(removal.Identity) == nil {
			return &roster.Command{Ban: new(removal.Identity)}
		}
	}
	return nil
}
