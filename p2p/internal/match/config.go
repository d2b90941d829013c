package match

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/lockstep"
)

// The reasons for which a join fails.
var (
	ErrRoomFull    = errors.New("the room is full")
	ErrMismatch    = errors.New("versions differ")
	ErrUnreachable = errors.New("no answer")
)

// Limits of the rules.
const (
	MaxGameName = 128 // bytes
	MinTimeout  = 500 * time.Millisecond
	MaxTimeout  = 10 * time.Minute
	// AutoDelay as an input delay leaves the choice to each peer.
	AutoDelay = -1
)

// Rules are chosen by the host and bind every member.
type Rules struct {
	Players           int           `json:"players"`
	TickRate          int           `json:"tick_rate"`
	Window            int           `json:"window"`
	InputDelay        int           `json:"input_delay"`
	Timeout           time.Duration `json:"timeout_ns"`
	SaveConfirmedOnly bool          `json:"save_confirmed_only"`
}

func (r Rules) lockstep() lockstep.Rules {
	return lockstep.Rules{TickRate: r.TickRate, Window: r.Window, SaveConfirmedOnly: r.SaveConfirmedOnly}
}

func (r Rules) delay() int {
	if r.InputDelay == AutoDelay {
		return 2
	}
	return r.InputDelay
}

// Period is the length of a tick.
func (r Rules) Period() time.Duration { return time.Second / time.Duration(r.TickRate) }

// Validate checks the rules for a host with so many seats of its own.
func (r Rules) Validate(seats int) error {
	switch {
	case r.Players < 1 || r.Players > lockstep.MaxSeats:
		return fmt.Errorf("%w number of players %d: choose from 1 to %d", lockstep.ErrInvalid, r.Players, lockstep.MaxSeats)
	case seats > r.Players:
		return fmt.Errorf("%w seats: this peer wants %d in a match of %d players", lockstep.ErrInvalid, seats, r.Players)
	case r.InputDelay < AutoDelay || r.InputDelay > lockstep.MaxDelay:
		return fmt.Errorf("%w input delay %d: choose from 0 to %d", lockstep.ErrInvalid, r.InputDelay, lockstep.MaxDelay)
	case r.Timeout < MinTimeout || r.Timeout > MaxTimeout:
		return fmt.Errorf("%w timeout %v: choose from %v to %v", lockstep.ErrInvalid, r.Timeout, MinTimeout, MaxTimeout)
	}
	return r.lockstep().Validate()
}

// Player is what the game brings to a room.
type Player struct {
	Game    string
	Key     ed25519.PrivateKey
	Seats   int
	Predict lockstep.Predictor
	Logger  *slog.Logger
}

// Identity is the public half of a peer's key.
type Identity = [ed25519.PublicKeySize]byte

// Network is what a driver brings.
type Network struct {
	Self    wire.ID
	Router  *path.Router
	Streams Streams
	Entropy io.Reader
}

// Streams carries messages reliably and in order, on one authenticated
// connection for each other member. No method blocks or calls back.
type Streams interface {
	// Dial is answered by Match.Connected or Match.Disconnected.
	Dial(to wire.ID, expect Identity)
	// Post drops the message if there is no connection.
	Post(to wire.ID, message []byte)
	// Hangup closes a connection once what was posted has gone. Match.Disconnected
	// does not follow.
	Hangup(id wire.ID)
}
