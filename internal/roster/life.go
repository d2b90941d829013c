package roster

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/wire"
)

// Limits, in bytes, of what a game puts in the roster.
const (
	MaxName     = 64
	MaxData     = 256
	MaxSettings = 4096
)

// Life is where a room stands in its round of lobby, loading and playing.
type Life struct {
	// Round counts the returns to the lobby.
	Round            int
	Loading, Playing bool
	// Profiles are by seat. They, Settings and Seed do not change while loading.
	Profiles []Profile
	Settings []byte
	Seed     uint64

	// Pause is the frame at which the peer PausedBy has held the match. End is the one at which it
	// ends, since a player asked for Finish. Pause and End are 0 if there is none.
	Pause, PausedBy, End, Finish int
	// Final is the checksum of the last match's final state, for spectators to compare with theirs.
	Final *uint32 `json:",omitempty"`
}

// Profile is what a player says of itself.
type Profile struct {
	Name  string `json:",omitzero"`
	Data  []byte `json:",omitempty"`
	Ready bool   `json:",omitzero"`
}

// Equal reports whether two profiles say the same.
func (p Profile) Equal(q Profile) bool {
	return p.Name == q.Name && p.Ready == q.Ready && bytes.Equal(p.Data, q.Data)
}

// Validate returns an error that wraps rollback.ErrInvalid if the profile is too large.
func (p Profile) Validate() error {
	if len(p.Name) > MaxName || !utf8.ValidString(p.Name) {
		return invalid("name: use at most %d bytes of UTF-8", MaxName)
	}
	return CheckSize("player's data", p.Data, MaxData)
}

// CheckSize returns an error that wraps rollback.ErrInvalid if b is over the limit.
func CheckSize(what string, b []byte, limit int) error {
	if len(b) > limit {
		return fmt.Errorf("%w %s: it has %d bytes, and the limit is %d", rollback.ErrInvalid, what, len(b), limit)
	}
	return nil
}

func (l *Life) sound(seats int) bool {
	return len(l.Profiles) == seats && len(l.Settings) <= MaxSettings && counts(l.Round, l.Pause, l.PausedBy, l.End, l.Finish) &&
		(!l.Loading || !l.Playing) && !slices.ContainsFunc(l.Profiles, func(p Profile) bool { return p.Validate() != nil })
}

// Update is what a member says of itself in one round.
type Update struct {
	ID       wire.ID
	Round    int
	Profiles []Profile // one for each of its seats, in their order
	Loaded   bool
	Reports  bool
}

// AddSeat gives a member one more seat than the Have that it has. For a present member of
// a running match, Frame is reserved.
type AddSeat struct {
	ID          wire.ID
	Have, Frame int
	Profile
}

// Hold answers a member's request for a pause, or for its end. Requests are numbered, so that each
// is answered once. Only in a barrier can it begin a pause.
type Hold struct {
	ID     wire.ID
	Number int
	Hold   bool
}

// Stop is the first frame that nobody may step, or 0.
func (l *Life) Stop() int {
	if l.Pause > 0 && l.End > 0 {
		return min(l.Pause, l.End)
	}
	return max(l.Pause, l.End)
}

// InLobby reports whether the room is neither loading nor playing.
func (l *Life) InLobby() bool { return !l.Loading && !l.Playing }

// Finishes reports whether the match is already to end by a frame.
func (l *Life) Finishes(frame int) bool { return l.End > 0 && l.Finish <= frame }

func (l *Life) setProfiles(seats rollback.SeatSet, profiles []Profile) {
	for seat := range seats.All() {
		l.Profiles[seat], profiles = profiles[0], profiles[1:]
	}
}

// HasLoaded reports whether a member may be asked to step this round's match.
func (r *Roster) HasLoaded(m *Member) bool { return !r.Rules.Ready || m.Loaded == r.Round+1 }

// HasEnoughPlayers reports whether enough seats are taken for a match to start.
func (r *Roster) HasEnoughPlayers() bool { return r.Rules.Players-r.Free().Len() >= r.Rules.MinPlayers }

// AllReady reports whether the player in every seat that is taken is ready.
func (r *Roster) AllReady() bool {
	free := r.Free()
	for seat, p := range r.Profiles {
		if !p.Ready && !free.Has(seat) {
			return false
		}
	}
	return true
}

// AllLoaded reports whether every present member has loaded the match.
func (r *Roster) AllLoaded() bool {
	return r.find(func(m *Member) bool { return m.Present && !r.HasLoaded(m) }) == nil
}

// Changes reports whether an update would change the roster.
func (r *Roster) Changes(u Update) bool {
	m := r.Member(u.ID)
	if m == nil || u.Round != r.Round {
		return false
	}
	if u.Reports != m.Reports || u.Loaded && m.Loaded != r.Round+1 && !r.InLobby() {
		return true
	}
	if r.Loading || len(u.Profiles) != m.Seats.Len() {
		return false
	}
	i := 0
	for seat := range m.Seats.All() {
		if !r.Profiles[seat].Equal(u.Profiles[i]) {
			return true
		}
		i++
	}
	return false
}

func (r *Roster) update(u Update) bool {
	if !r.Changes(u) {
		return false
	}
	m := r.Member(u.ID)
	m.Reports = u.Reports
	if u.Loaded && !r.InLobby() {
		m.Loaded = r.Round + 1
	}
	if !r.Loading && len(u.Profiles) == m.Seats.Len() {
		r.setProfiles(m.Seats, u.Profiles)
	}
	return true
}

func (r *Roster) addSeat(a AddSeat) bool {
	m := r.Member(a.ID)
	if m == nil || m.Spectator || m.Seats.Len() != a.Have || r.Free() == 0 || r.Loading || !counts(a.Frame) {
		return false
	}
	seat := r.seatsFor(m.Identity, 1)
	m.Seats |= seat
	r.setProfiles(seat, []Profile{a.Profile})
	if r.Playing && m.Present {
		r.Version++
		r.seat(m, seat, a.Frame)
	}
	return true
}

func (r *Roster) load(seed uint64) {
	r.Loading, r.Seed = true, seed
}

func (r *Roster) start(s Start) {
	if !r.Loading {
		r.load(s.Seed)
	}
	r.Version++
	r.Loading, r.Playing, r.Barrier, r.BarrierFrame = false, true, r.Version, 0
	r.Eras = []rollback.Era{{Served: s.Served, Seats: make([]rollback.Seat, r.Rules.Players)}}
	for i := range r.Members {
		if m := &r.Members[i]; m.Present {
			r.seat(m, m.Seats, 0)
		}
	}
}

// halt carries out a barrier's pause or finish, at a frame that none of its survivors can have stepped.
func (r *Roster) halt(barrier Barrier) {
	safe := max(barrier.Frame+r.Rules.Window, 1)
	if r.Rules.NoRollback { // nobody has stopped for the barrier, so they need time to hear of it
		safe = barrier.Frame + r.Rules.TickRate/2
	}
	if stop := r.Stop(); stop > 0 {
		safe = min(safe, stop)
	}
	if barrier.Hold != nil && r.hold(*barrier.Hold) && barrier.Hold.Hold && r.Pause == 0 {
		r.Pause, r.PausedBy = safe, r.Member(barrier.Hold.ID).Peer
	}
	if barrier.Finish != nil && !r.Finishes(*barrier.Finish) {
		r.Finish, r.End = *barrier.Finish, max(safe, *barrier.Finish)
	}
}

func (r *Roster) hold(h Hold) bool {
	m := r.Member(h.ID)
	if m == nil || h.Number <= m.Holds {
		return false
	}
	m.Holds = h.Number
	if !h.Hold {
		r.Pause = 0
	}
	return true
}

// end goes back to the lobby.
func (r *Roster) end(final *uint32) {
	r.Final = final
	r.Round++
	r.Version++
	r.Loading, r.Playing, r.Eras, r.Pause, r.End = false, false, nil, 0, 0
	for seat := range r.Profiles {
		r.Profiles[seat].Ready = false
	}
	for i := range r.Members {
		m := &r.Members[i]
		m.Awaited, m.Record = false, Record{Repairs: m.Repairs}
	}
}
