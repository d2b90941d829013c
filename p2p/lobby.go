package p2p

import (
	"slices"
	"time"

	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match"
)

// Player is what one player says of itself. The Name is up to 64 bytes of UTF-8. The Data,
// up to 256 bytes, is the game's own: a chosen character, say. The two reach every game in
// the Step in which the player's seat fills.
type Player struct {
	Name  string
	Data  []byte
	Ready bool
}

func (p Player) profile() (roster.Profile, error) {
	profile := roster.Profile{Name: p.Name, Data: slices.Clone(p.Data), Ready: p.Ready}
	return profile, profile.Validate()
}

// Phase is where a room stands in its round.
type Phase string

// The phases of a room.
const (
	InLobby   Phase = "lobby"
	InLoading Phase = "loading"
	InMatch   Phase = "playing"
)

// Lobby is a snapshot of who is in a room, in any phase. Names, data and settings come from
// other players, so check them like any input.
type Lobby struct {
	Phase Phase
	// Match counts from 0 the times that the room has gone back to the lobby.
	Match    int
	Host     int
	Settings []byte
	// Seed is the match's, from the loading phase on.
	Seed uint64
	// Players are those of the seats that are taken, in their order.
	Players    []SeatedPlayer
	Spectators int
}

// SeatedPlayer is one line of a Lobby.
type SeatedPlayer struct {
	Player
	Seat, Peer int
	Loaded     bool
	// RTT and Path are of our link to it. For our own players they are zero and NoPath.
	RTT  time.Duration
	Path Path
}

// Lobby takes a snapshot. A LobbyChanged event says when there is a reason to.
func (r *Room) Lobby() Lobby {
	r.driver.Lock()
	current, stats := r.match.Roster(), r.match.Stats(r.driver.Now())
	r.driver.Unlock()

	lobby := Lobby{Phase: InLobby, Match: current.Round, Host: stats.Host, Settings: slices.Clone(current.Settings), Spectators: stats.Spectators}
	switch {
	case current.Loading:
		lobby.Phase, lobby.Seed = InLoading, current.Seed
	case current.Playing:
		lobby.Phase, lobby.Seed = InMatch, current.Seed
	}
	for _, member := range current.Members {
		line := SeatedPlayer{Peer: member.Peer, Loaded: lobby.Phase != InLobby && current.HasLoaded(&member), Path: NoPath}
		if i := slices.IndexFunc(stats.Peers, func(p match.PeerStats) bool { return p.Peer == member.Peer }); i >= 0 {
			line.RTT = stats.Peers[i].RTT
			line.Path = Path(stats.Peers[i].Route.String())
		}
		for line.Seat = range member.Seats.All() {
			p := current.Profiles[line.Seat]
			line.Player = Player{Name: p.Name, Data: slices.Clone(p.Data), Ready: p.Ready}
			lobby.Players = append(lobby.Players, line)
		}
	}
	slices.SortFunc(lobby.Players, func(a, b SeatedPlayer) int { return a.Seat - b.Seat })
	return lobby
}

// The calls below return at once. They take effect a round trip later, and survive a change of host.

// SetPlayer changes what the player in one of this peer's seats says of itself. Once
// loading has begun, that counts from the next match on.
func (r *Room) SetPlayer(seat int, p Player) error {
	profile, err := p.profile()
	if err != nil {
		return err
	}
	return r.do(func(now time.Duration) error { return r.match.SetProfile(now, seat, profile) })
}

// SetReady sets the Ready flag of all this peer's players. The end of a match clears it.
func (r *Room) SetReady(ready bool) error {
	return r.do(func(now time.Duration) error { return r.match.SetReady(now, ready) })
}

// AddPlayer asks for one more seat at this machine, also in mid-match. From the call after
// the one that brings its Joined event, Seats has it at the end, and Advance needs one more
// input. If another takes the last seat first, a SeatRefused event comes instead.
func (r *Room) AddPlayer(p Player) error {
	profile, err := p.profile()
	if err != nil {
		return err
	}
	return r.do(func(now time.Duration) error { return r.match.AddPlayer(now, profile) })
}

// SetSettings lets the host replace Options.Settings, in the lobby. It fails with ErrNotHost once the
// role is passing to another. What it has accepted holds through HandOver and Close.
func (r *Room) SetSettings(settings []byte) error {
	if err := roster.CheckSize("settings", settings, roster.MaxSettings); err != nil {
		return err
	}
	return r.do(func(now time.Duration) error { return r.match.SetSettings(now, append([]byte{}, settings...)) })
}

// Loaded answers a Loading event: the game is in state 0, and will keep calling Advance.
// Between the two it need not.
func (r *Room) Loaded() error { return r.do(r.match.Loaded) }

// Hold pauses the match for everyone, at a frame a moment ahead. Keep calling Advance.
func (r *Room) Hold() error {
	return r.do(func(now time.Duration) error { return r.match.Hold(now, true) })
}

// Resume ends a pause, whoever began it.
func (r *Room) Resume() error {
	return r.do(func(now time.Duration) error { return r.match.Hold(now, false) })
}

// Finish ends the match once every step below frame is confirmed everywhere. Any player may
// call it, and the lowest frame counts. All games stop in the same state: that of
// frame if none has got there yet, or else a few frames after the call. A Finished event
// follows, and the room is back in its lobby.
func (r *Room) Finish(frame int) error {
	return r.do(func(now time.Duration) error { return r.match.Finish(now, frame) })
}

// SetInputDelay overrides Rules.InputDelay for this peer, at once and for later matches. As
// there, None is no delay, and 0 leaves the choice to the library.
func (r *Room) SetInputDelay(frames int) error {
	return r.do(func(time.Duration) error { return r.match.SetDelay(orNone(frames, roster.AutoDelay)) })
}
