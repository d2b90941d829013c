package match

import (
	"crypto/ed25519"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica"
)

// The reasons for which a join, or a host's order, fails.
var (
	ErrRoomFull    = errors.New("the room is full")
	ErrMismatch    = errors.New("versions differ")
	ErrUnreachable = errors.New("no answer")
	ErrRefused     = errors.New("the host has refused this peer")
	ErrPassword    = errors.New("wrong password")
	ErrNoRoom      = errors.New("no room has this code")
	ErrNotHost     = errors.New("only the host may do that")
)

// MaxGameName is in bytes.
const MaxGameName = 128

// Player is what the game brings to a room.
type Player struct {
	Game string
	Key  ed25519.PrivateKey
	// Password is shown to the room's members, and asked of joiners. Every member has it, so any can host.
	Password string
	// Secret is from a joiner's invitation, if that has one.
	Secret *code.Secret
	// Players has one profile for each seat.
	Players  []roster.Profile
	Settings []byte
	Spectate bool
	Delay    time.Duration // of a spectator
	Schema   replica.Fingerprint
	Reports  bool
	Predict  rollback.Predictor
	Merge    rollback.Merger
	Logger   *slog.Logger
}

// Door is a member at which a joiner can knock.
type Door struct {
	ID       wire.ID
	Identity wire.Identity
}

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
	Dial(to wire.ID, expect wire.Identity)
	// Post keeps the message, or drops it if there is no connection.
	Post(to wire.ID, message []byte)
	// Hangup closes a connection once what was posted has gone. Match.Disconnected
	// does not follow.
	Hangup(id wire.ID)
}
