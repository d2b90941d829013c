package p2p

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/sync/replica"
)

// Options are one peer's own settings. Only Game is required.
type Options struct {
	// Game names the game and its version, such as "pong/3". It must be the same
	// on every peer of a room.
	Game string
	// Rendezvous is the node through which players meet, as HOST:PORT. The form
	// that a node prints, HOST:PORT/ID, also pins its identity. Up to 8 nodes of one
	// cluster may be given, parted by commas: the nearest serves, and another if it fails.
	//
	// If it is empty, Host runs a node inside this process for the local network,
	// and Join needs the invitation that Room.Code then gives. If that process goes,
	// the next host runs one, and the invitation changes.
	Rendezvous string
	// Credential is the access key or the token that the node asks for, if it does, in up to
	// 4 KiB. It goes only to a node whose identity Rendezvous pins, to the rest of that node's cluster, or
	// to one on loopback. Room.SetCredential replaces it.
	Credential string
	// Password, of up to 256 bytes, is what Host asks of joiners, and what Join gives. Only the
	// room's members see it.
	Password string
	// Listen is the local UDP address, as IP:PORT or :PORT. A node inside this
	// process takes it. The default is any free port.
	Listen string
	// RelayOnly sends everything through the node, so that the other players never
	// learn this machine's address. The node does, so Rendezvous must name one that
	// you trust, and Join refuses an invitation to another. It overrides the next three.
	RelayOnly bool
	// NoProbing rules out the search for a port with many sockets, which some
	// firewalls take for a scan. A few pairs of NATs then stay on the relay.
	NoProbing bool
	// PortMapping asks the home router, by PCP, NAT-PMP or UPnP, to forward a port to us
	// until Close. Host and Join do not wait for it.
	PortMapping bool
	// STUN names up to 4 servers, as HOST or HOST:PORT, to ask for our public address as
	// well as the node. With one, the kind of NAT is known sooner.
	STUN []string
	// Identity is this peer's key; see LoadIdentity. The default is a fresh one.
	Identity ed25519.PrivateKey
	// Seats is the number of players at this machine. The default is 1. With None this peer
	// is headless: it runs the game, votes and may host, but gives no inputs. Join then needs a
	// room whose Rules.Headless allows it.
	Seats int
	// Players describe them, in order. Those that are left out have no name or data.
	Players []Player
	// Settings, of up to 4 KiB, are for Host and Local: the map, the score to reach. Every
	// game gets them before its first step.
	Settings []byte
	// Spectate makes Join watch the room without a seat. With a SpectateDelay, of up to two minutes,
	// the game learns of everything that much later: steps, events, the lobby, entities and messages.
	Spectate      bool
	SpectateDelay time.Duration
	// DesyncReports names a folder. If this peer is outvoted in a desync, it writes there a
	// report for `peer desync`. If it is a player, each player then keeps up to 24 more saved states.
	DesyncReports string
	// Describer names the fields in such a report for a game that uses Plan. Advance needs none: it asks the game, if that
	// is a Describer, and otherwise has it load both states and reads its struct.
	Describer Describer
	// Record names a file, which must not exist yet. Every match of the room is written to it
	// as it is played, entities and messages too, for Replay. If the disk fails, RecordingFailed comes and play goes on.
	Record string
	// LookBack, of up to two minutes, is how much of the match is kept in memory for Room.LookBack.
	LookBack time.Duration
	// Files holds the reports and the recording, and the file that Replay plays. The default is the disk.
	// A browser has none, and needs a MemoryFiles.
	Files Files
	// ReplaySpeed is for Replay: 2 plays twice as fast as the match was. It is from 0.01 to
	// 1000, and the default is 1.
	ReplaySpeed float64
	// Schema lists the components of the entities that the game replicates, if it has any. It must
	// be the same on every peer. Replication tunes what this peer sends of them. See Room.World.
	Schema      *replica.Schema
	Replication replica.Options
	// Checksum hashes each state that Advance saves, unless the game is a Checksummer. It must be the same on every
	// peer. The default is XXH64. To share a room with games in other languages, set it to CRC32.
	Checksum func(state []byte) uint64
	// Predict replaces the default guess for a late input, which repeats the last.
	// The network waits while it runs, and it must not call the Room.
	Predict Predictor
	// Merge, while this peer serves, combines an input that missed its frame with the
	// seat's next. By default it is dropped. The same limits apply as to Predict.
	Merge Merger
	// RunAhead hides up to so many frames of this peer's input delay: each tick the game is stepped that much further,
	// on guesses, only to be drawn. That costs a Load and as many steps a tick. It does nothing under SaveConfirmedOnly
	// or SelfTest.
	RunAhead int
	// SelfTest, with Local or Replay, rolls the game back after every frame, guesses wrongly and replays it; see
	// [lockstep.SelfTest]. Advance then fails with a *NondeterminismError that names the first frame and
	// field that came out differently. Package lockstep/gametest does the same in a test, at full speed.
	SelfTest bool
	// Emulate makes everything that this peer sends suffer these conditions.
	Emulate Conditions
	// Network is what the room runs on. Games leave it nil, which is this machine's sockets and clock,
	// or a browser's data channels.
	// Package p2ptest sets it to a simulation.
	Network Network
	// Logger receives the peer's log. By default there is none. The network waits
	// for its handler, which must not call the Room.
	Logger *slog.Logger
}

// LoadIdentity reads a key from a file. If there is none, it creates one. In a browser the name is that of a key which
// the tab keeps across reloads.
func LoadIdentity(file string) (ed25519.PrivateKey, error) { return loadIdentity(file) }

const (
	maxSpectateDelay = 2 * time.Minute
	maxLookBack      = 2 * time.Minute
	maxCredential    = 4 << 10
)

func (o Options) seats() int {
	if o.Spectate {
		return orNone(o.Seats, len(o.Players))
	}
	return orNone(o.Seats, max(len(o.Players), 1))
}

func (o Options) player() (match.Player, error) {
	p := match.Player{
		Game: o.Game, Key: o.Identity, Password: o.Password, Predict: o.Predict, Merge: o.Merge, RunAhead: o.RunAhead, Settings: slices.Clone(o.Settings),
		Schema: o.Schema.Fingerprint(), Spectate: o.Spectate, Delay: o.SpectateDelay, Reports: o.DesyncReports != "",
		Logger: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
	}
	seats := o.seats()
	switch {
	case len(o.Game) > control.MaxGameName || !utf8.ValidString(o.Game):
		return p, fmt.Errorf("%w game name: use at most %d bytes of UTF-8", ErrInvalid, control.MaxGameName)
	case len(o.Password) > 256 || len(o.Credential) > maxCredential || !utf8.ValidString(o.Password) || !utf8.ValidString(o.Credential):
		return p, fmt.Errorf("%w options: a password has at most 256 bytes of UTF-8, and a credential 4,096", ErrInvalid)
	case seats < 0 || seats > lockstep.MaxSeats:
		return p, fmt.Errorf("%w number of local seats %d: choose from 1 to %d", ErrInvalid, seats, lockstep.MaxSeats)
	case o.Spectate && seats > 0:
		return p, fmt.Errorf("%w options: a spectator has no seats or players", ErrInvalid)
	case len(o.Players) > seats:
		return p, fmt.Errorf("%w options: there are %d players for %d local seats", ErrInvalid, len(o.Players), seats)
	case o.SpectateDelay < 0 || o.SpectateDelay > maxSpectateDelay || o.SpectateDelay > 0 && !o.Spectate:
		return p, fmt.Errorf("%w delay %v: it is for a spectator, and at most %v", ErrInvalid, o.SpectateDelay, maxSpectateDelay)
	case o.LookBack < 0 || o.LookBack > maxLookBack:
		return p, fmt.Errorf("%w look-back %v: choose from 0 to %v", ErrInvalid, o.LookBack, maxLookBack)
	case o.RunAhead < 0 || o.RunAhead > lockstep.MaxInputDelay:
		return p, fmt.Errorf("%w run-ahead %d: choose from 0 to %d frames", ErrInvalid, o.RunAhead, lockstep.MaxInputDelay)
	case o.Identity != nil && len(o.Identity) != ed25519.PrivateKeySize:
		return p, fmt.Errorf("%w identity: it has %d bytes, and an Ed25519 private key has %d", ErrInvalid, len(o.Identity), ed25519.PrivateKeySize)
	}
	p.Players = make([]roster.Profile, seats)
	for i, player := range o.Players {
		var err error
		p.Players[i], err = player.profile()
		if err != nil {
			return p, err
		}
	}
	if err := roster.CheckSize("settings", o.Settings, roster.MaxSettings); err != nil {
		return p, err
	}
	if err := o.Replication.Validate(); err != nil {
		return p, fmt.Errorf("%w replication: %w", ErrInvalid, err)
	}
	if err := emulate.Conditions(o.Emulate).Validate(); err != nil {
		return p, fmt.Errorf("%w emulation: %w", ErrInvalid, err)
	}
	return p, o.recordConfig().Check()
}

// onlinePlayer is player, with the checks that Local does without.
func (o Options) onlinePlayer() (match.Player, error) {
	switch {
	case o.Game == "":
		return match.Player{}, fmt.Errorf(`%w game name: it is empty; name the game and its version, such as "pong/1"`, ErrInvalid)
	case o.SelfTest:
		return match.Player{}, fmt.Errorf("%w options: SelfTest runs offline, with Local", ErrInvalid)
	}
	return o.player()
}
