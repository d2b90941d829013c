package roster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// MaxSpectators is how many may watch at once.
	MaxSpectators = 64
	// MaxMembers is every seat on a machine of its own, a headless opener, the headless joiners
	// and the spectators.
	MaxMembers = rollback.MaxTickOnlySeats + 1 + MaxHeadless + MaxSpectators
	// MaxReason is the longest reason for a refusal or a removal, in bytes.
	MaxReason = 200
	// The roster forgets the oldest departures beyond this number.
	maxDeparted = 64
	// maxNumber keeps counters and frames clear of overflow, on any platform.
	maxNumber = 1 << 30
)

// Roster is all that the members of a room have agreed on.
type Roster struct {
	// Lineage names this log. Members that lose their majority go on with a new log, under a new lineage.
	Lineage uint32
	Rules   Rules
	Key     Key

	Members  []Member // in the order of their coming
	Departed []Departure
	// Banned have been removed by a host, and Offenders for what they sent.
	Banned, Offenders Bans `json:",omitempty"`
	Joins             int  // so far
	Spaces            int  // the highest that has been given to a member, or skipped

	// Host leads the log, or did until a new leader closes its barrier. Ballot numbers
	// the last barrier. Successors are the other players, best connected first.
	Host       wire.ID
	Ballot     Ballot
	Successors []wire.ID `json:"Heirs"`

	Life

	// These are as in rollback.View. There are eras only while playing.
	Version      int
	Barrier      int `json:"Sealed"`
	BarrierFrame int `json:"SealFrame"`
	Audited      int
	Eras         []rollback.Era
	Verdict      Verdict
	// Barriers counts them, so that a member that is sent a snapshot can tell whether it has missed one.
	Barriers int `json:",omitzero"`

	// FansOut says that Auto has chosen a serving host for a room without rollback, whose eras do not tell.
	FansOut bool `json:",omitzero"`

	// Split is set if this lineage began by giving up on members that may live on.
	Split bool
}

// Member is one process in a room. A restarted one is a new member with the old Peer.
type Member struct {
	ID       wire.ID
	Identity wire.Identity
	Peer     int
	Order    int // how many had joined before it
	Space    int // is in the names of the entities that it spawns
	Seats    rollback.SeatSet
	// Present members settle frames, and may vote. The others follow the host.
	Present bool
	// Incarnation rises each time that it stops being present. Its frames are then void.
	Incarnation int `json:"Stint"`
	// Awaited means that the match waits for it to be present again.
	Awaited bool
	// A Spectator has no seats, and is never present.
	Spectator bool `json:",omitzero"`
	// Loaded is one more than the last round that it has loaded.
	Loaded int `json:",omitzero"`
	// Reports says that it wants a report if it is outvoted in a desync.
	Reports bool `json:",omitzero"`
	// Holds is the number of its last request for a pause, or for its end, that was answered.
	Holds int `json:",omitzero"`
	Record
}

// Departure records why a member is gone, and which seats it would like back.
type Departure struct {
	ID       wire.ID
	Identity wire.Identity
	Seats    rollback.SeatSet
	Why
}

// Why is the reason for a departure: a word for programs, and the game's own text.
type Why struct {
	Reason string
	Text   string `json:",omitzero"`
}

// Clipped returns w within MaxReason, with no half of a character, which JSON would make longer.
func (w Why) Clipped() Why {
	clip := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), MaxReason)], "") }
	return Why{clip(w.Reason), clip(w.Text)}
}

// The reasons for a departure.
const (
	Quit     = "quit"
	TimedOut = "timeout"
	Removed  = "removed"
	// Misbehaved is a removal for sending what no Tandem would.
	Misbehaved = "misbehaved"
)

// Ballot numbers a barrier: the leader's term, and its attempt within that.
type Ballot struct {
	Term    uint64
	Attempt int
}

// Before reports whether b is the older.
func (b Ballot) Before(other Ballot) bool {
	return cmp.Or(cmp.Compare(b.Term, other.Term), cmp.Compare(b.Attempt, other.Attempt)) < 0
}

// NewRoster returns the roster of a room that holds only its host.
func NewRoster(rules Rules, key Key, host wire.ID, identity wire.Identity, players []Profile, settings []byte) *Roster {
	profiles := make([]Profile, rules.Players)
	copy(profiles, players)
	return &Roster{
		Life:    Life{Profiles: profiles, Settings: settings},
		Lineage: uint32(host), Rules: rules, Key: key, Host: host, Joins: 1, Spaces: 1,
		Members: []Member{{ID: host, Identity: identity, Space: 1, Seats: 1<<len(players) - 1, Present: true}},
	}
}

// Key stands for the room's key pair. In an open room, only those who play can work that out from it.
type Key struct {
	Seed []byte
	Code code.Code
}

// Member returns a member, or nil.
func (r *Roster) Member(id wire.ID) *Member {
	return r.find(func(m *Member) bool { return m.ID == id })
}

// ByPeer returns a member, or nil.
func (r *Roster) ByPeer(peer int) *Member {
	return r.find(func(m *Member) bool { return m.Peer == peer })
}

// ByIdentity returns a member, or nil.
func (r *Roster) ByIdentity(identity wire.Identity) *Member {
	return r.find(func(m *Member) bool { return m.Identity == identity })
}

func (r *Roster) find(match func(*Member) bool) *Member {
	for i := range r.Members {
		if match(&r.Members[i]) {
			return &r.Members[i]
		}
	}
	return nil
}

// WhyGone returns the reason for a member's departure.
func (r *Roster) WhyGone(id wire.ID) Why {
	if i := slices.IndexFunc(r.Departed, func(d Departure) bool { return d.ID == id }); i >= 0 {
		return r.Departed[i].Why
	}
	return Why{Reason: TimedOut}
}

// Parted reports whether a member of r can no longer go over to another lineage: that has somebody
// whom r has given up on, or has admitted separately. One end of their link would start afresh, and not the other.
func (r *Roster) Parted(other *Roster) bool {
	return slices.ContainsFunc(other.Members, func(m Member) bool {
		if ours := r.Member(m.ID); ours != nil {
			return ours.Space != m.Space
		}
		return slices.ContainsFunc(r.Departed, func(d Departure) bool { return d.ID == m.ID && d.Reason == TimedOut })
	})
}

// Free returns the seats that no member holds.
func (r *Roster) Free() rollback.SeatSet {
	free := rollback.SeatSet(1)<<r.Rules.Players - 1
	for _, m := range r.Members {
		free &^= m.Seats
	}
	return free
}

// Spectators counts them.
func (r *Roster) Spectators() (n int) {
	for _, m := range r.Members {
		if m.Spectator {
			n++
		}
	}
	return n
}

// Headless counts the members that Rules.Headless limits: those that neither hold a seat nor
// spectate. Peer 0 is exempt, since it opened the room and chose the rules.
func (r *Roster) Headless() (n int) {
	for _, m := range r.Members {
		if m.Seats == 0 && !m.Spectator && m.Peer != 0 {
			n++
		}
	}
	return n
}

// AppendSuccessors appends to an empty list the present members but the host, the
// preferred next host first. One that is out of sync comes last, since joiners are sent the host's state.
func (r *Roster) AppendSuccessors(ids []wire.ID) []wire.ID {
	for _, m := range r.Members {
		if m.Present && m.ID != r.Host {
			ids = append(ids, m.ID)
		}
	}
	rank := func(id wire.ID) int {
		switch i := slices.Index(r.Successors, id); {
		case r.Member(id).Diverged:
			return MaxMembers + 1
		case i < 0:
			return MaxMembers
		default:
			return i
		}
	}
	slices.SortStableFunc(ids, func(a, b wire.ID) int { return cmp.Compare(rank(a), rank(b)) })
	return ids
}

// Retains reports whether the games keep earlier states for desync reports. Only a player is ever
// outvoted, so a spectator that wants reports costs nobody anything.
func (r *Roster) Retains() bool {
	return slices.ContainsFunc(r.Members, func(m Member) bool { return m.Reports && !m.Spectator })
}

// View returns the roster as a member's lockstep session needs it.
func (r *Roster) View(self wire.ID) rollback.View {
	v := rollback.View{Version: r.Version, Barrier: r.Barrier, BarrierFrame: r.BarrierFrame, Host: int(r.Host), Eras: r.Eras}
	v.Stop = r.Stop()
	v.End = r.End
	v.Audited = r.Audited
	v.Retain = r.Retains()
	for _, m := range r.Members {
		if m.Present {
			v.Present = append(v.Present, int(m.ID))
		} else {
			v.Followers = append(v.Followers, int(m.ID))
		}
		if m.ID == self {
			v.Own = uint64(m.Seats)
		}
	}
	v.Spare = len(v.Present) > 2 // of two, neither can go on without the other
	return v
}

func (r *Roster) clone() *Roster {
	c := *r
	c.Members, c.Departed, c.Eras = slices.Clone(r.Members), slices.Clone(r.Departed), slices.Clone(r.Eras)
	c.Profiles = slices.Clone(r.Profiles)
	return &c
}
