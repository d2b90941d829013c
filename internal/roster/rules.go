package roster

import (
	"fmt"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/sync/replica"
)

// Limits of the rules.
const (
	MinAbsentAfter = 100 * time.Millisecond
	MinTimeout     = 500 * time.Millisecond
	MaxTimeout     = 10 * time.Minute
	maxAdvert      = 512
	// AutoDelay as an input delay leaves the choice to each peer.
	AutoDelay = -1
	// MaxMesh is the most players that topology Auto keeps in a mesh.
	MaxMesh = 8
	// MaxHeadless is the most headless joiners that a room may take.
	MaxHeadless = 16
)

// Rules are chosen when a room is opened, and bind every member.
type Rules struct {
	rollback.Rules
	NoRollback bool `json:"Free,omitzero"`
	// A match starts with at least MinPlayers of its seats taken.
	Players, MinPlayers int
	// EntityMemory is replica.Config.Memory.
	EntityMemory int `json:",omitzero"`
	// Headless is how many may join with no seat, and yet be present.
	Headless int `json:",omitzero"`
	// Ready makes it go through a lobby and a loading phase, which lasts LoadTimeout at most.
	Ready       bool
	LoadTimeout time.Duration
	// With AutoDelay, each peer chooses from MinDelay to MaxDelay.
	InputDelay, MinDelay, MaxDelay int
	NoRepair                       bool
	Topology                       Topology
	// Wait stalls everyone for a silent player, rather than playing on without it.
	Wait                 bool
	AbsentAfter, Timeout time.Duration
	// Vet lets the host's game admit or refuse each joiner.
	Vet bool
	// Locked says that the room has a password, which is no part of the roster.
	Locked bool `json:",omitzero"`
	// Matched says that the node has put its players together, and so has passed its code on.
	Matched bool `json:",omitzero"`
	// A Public room is in the node's list, under its Title and Tags, which are parted by spaces.
	Public      bool   `json:",omitzero"`
	Title, Tags string `json:",omitzero"`
}

// Seats is the most that a match under these rules can have.
func (r Rules) Seats() int {
	if r.NoRollback {
		return rollback.MaxTickOnlySeats
	}
	return rollback.MaxSeats
}

// Period is the length of a tick.
func (r Rules) Period() time.Duration { return time.Second / time.Duration(r.TickRate) }

// Validate returns an error that wraps rollback.ErrInvalid if a rule is out of range.
func (r Rules) Validate() error {
	switch {
	case r.Players < 1 || r.Players > r.Seats():
		return invalid("number of players %d: choose from 1 to %d", r.Players, r.Seats())
	case r.MinPlayers < 1 || r.MinPlayers > r.Players:
		return invalid("least number of players %d: choose from 1 to the number of players, %d", r.MinPlayers, r.Players)
	case r.Headless < 0 || r.Headless > MaxHeadless:
		return invalid("number of headless joiners %d: choose from 0 to %d", r.Headless, MaxHeadless)
	case r.EntityMemory != 0 && (r.EntityMemory < replica.MinMemory || r.EntityMemory > replica.MaxMemory):
		return invalid("entity memory of %d bytes: choose from %d to %d MiB", r.EntityMemory, replica.MinMemory>>20, replica.MaxMemory>>20)
	case r.LoadTimeout < time.Second || r.LoadTimeout > MaxTimeout:
		return invalid("time for loading %v: choose from 1s to %v", r.LoadTimeout, MaxTimeout)
	case r.MinDelay < 0 || r.MaxDelay < r.MinDelay || r.MaxDelay > rollback.MaxInputDelay:
		return invalid("bounds %d and %d of the input delay: choose from 0 to %d, the lower first", r.MinDelay, r.MaxDelay, rollback.MaxInputDelay)
	case r.InputDelay < AutoDelay || r.InputDelay > rollback.MaxInputDelay:
		return invalid("input delay %d: choose from 0 to %d", r.InputDelay, rollback.MaxInputDelay)
	case len(r.Title)+len(r.Tags) > maxAdvert:
		return invalid("title and tags: they have over %d bytes", maxAdvert)
	case r.Topology != Auto && r.Topology != Mesh && r.Topology != Served:
		return invalid("topology %.20q: choose %s, %s or %s", r.Topology, Auto, Mesh, Served)
	case r.Timeout < MinTimeout || r.Timeout > MaxTimeout:
		return invalid("timeout %v: choose from %v to %v", r.Timeout, MinTimeout, MaxTimeout)
	case r.AbsentAfter < MinAbsentAfter || r.AbsentAfter > r.Timeout:
		return invalid("time %v until a player is absent: choose from %v to the timeout, %v", r.AbsentAfter, MinAbsentAfter, r.Timeout)
	}
	return r.Rules.Validate()
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w "+format, append([]any{rollback.ErrInvalid}, args...)...)
}

// Open reports whether strangers can find the room. Its code then has no secret part.
func (r Rules) Open() bool { return r.Public || r.Matched }
