package match

import (
	"crypto/ed25519"
	"io"
	"log/slog"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/sync/replica"
)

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
	RunAhead int
	Merge    rollback.Merger
	Logger   *slog.Logger
}

func (p *Player) hello() control.Hello {
	return control.Hello{
		Protocols: control.Protocols, Game: p.Game, Schema: p.Schema, Players: p.Players, Spectate: p.Spectate, Secret: p.Secret, Password: p.Password,
	}
}

// Network is what a driver brings.
type Network struct {
	Self    wire.ID
	Router  *path.Router
	Streams control.Streams
	Entropy io.Reader
}
