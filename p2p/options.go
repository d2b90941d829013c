package p2p

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"time"
	"unicode/utf8"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/link"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match"
)

// Options are one peer's own settings. Only Game is required.
type Options struct {
	// Game names the game and its version, such as "pong/3". It must be the same
	// on every peer of a room.
	Game string
	// Rendezvous is the node through which players meet, as HOST:PORT. The form
	// that a node prints, HOST:PORT/ID, also pins its identity.
	//
	// If it is empty, Host runs a node inside this process for the local network,
	// and Join needs the invitation that Room.Code then gives.
	Rendezvous string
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
	// PortMapping asks the home router, by UPnP or NAT-PMP, to forward a port to us
	// until Close. Host and Join do not wait for it.
	PortMapping bool
	// STUN names up to 4 servers, as HOST:PORT, to ask for our public address as
	// well as the node. With one, the kind of NAT is known sooner.
	STUN []string
	// Identity is this peer's key; see LoadIdentity. The default is a fresh one.
	Identity ed25519.PrivateKey
	// Seats is the number of players at this machine. The default is 1.
	Seats int
	// Predict replaces the default guess for a late input, which repeats the last.
	// The network waits while it runs, and it must not call the Room.
	Predict Predictor
	// SelfTest, with Local, rolls the game back after every frame and replays it.
	// Advance then fails with a *NondeterminismError that names the first frame and
	// byte that came out differently.
	SelfTest bool
	// Emulate makes everything that this peer sends suffer these conditions.
	Emulate Conditions
	// Logger receives the peer's log. By default there is none. The network waits
	// for its handler, which must not call the Room.
	Logger *slog.Logger
}

// Conditions describe one direction of a bad network.
type Conditions struct {
	// Each packet takes Delay, give or take up to Jitter.
	Delay, Jitter time.Duration
	// Loss is the share of packets lost singly, from 0 to 1. BurstLoss is the share
	// lost in runs, which are BurstLength packets long on average.
	Loss, BurstLoss float64
	BurstLength     int
	// Duplicate is the share of packets that arrive twice, and Reorder the share
	// that are held back behind later ones.
	Duplicate, Reorder float64
}

// None turns off Rules.Window or Rules.InputDelay, whose zero values are defaults.
const None = -1

// Rules are chosen by the host, and bind every peer of the room.
type Rules struct {
	// Players is the number of seats, from 1 to 16. The match starts when all are
	// taken. The default is 2, or with Local, Options.Seats.
	Players int
	// TickRate is the number of frames a second, from 10 to 240. The default is 60.
	TickRate int
	// Window is how many frames the game may run on guessed inputs, up to 120.
	// The default is 8. None is plain lockstep, which never rolls back.
	Window int
	// InputDelay is how many frames lie between an input and its step, up to 60,
	// or None. The default leaves it to the library, which takes 2 (with Local, none).
	InputDelay int
	// Timeout is how long a silent player is waited for. The default is 5 s.
	Timeout time.Duration
	// SaveConfirmedOnly suits a game whose saves cost more than its steps. It then
	// saves only every eighth frame, and a rollback replays up to eight frames more.
	SaveConfirmedOnly bool
}

// LoadIdentity reads a key from a file. If there is none, it creates one.
func LoadIdentity(file string) (ed25519.PrivateKey, error) { return link.LoadKey(file) }

func (o Options) player() (match.Player, error) {
	p := match.Player{
		Game: o.Game, Key: o.Identity, Seats: cmp.Or(o.Seats, 1), Predict: o.Predict,
		Logger: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
	}
	switch {
	case len(o.Game) > match.MaxGameName || !utf8.ValidString(o.Game):
		return p, fmt.Errorf("%w game name: use at most %d bytes of UTF-8", ErrInvalid, match.MaxGameName)
	case p.Seats < 1 || p.Seats > lockstep.MaxSeats:
		return p, fmt.Errorf("%w number of local seats %d: choose from 1 to %d", ErrInvalid, p.Seats, lockstep.MaxSeats)
	case o.Identity != nil && len(o.Identity) != ed25519.PrivateKeySize:
		return p, fmt.Errorf("%w identity: it has %d bytes, and an Ed25519 private key has %d", ErrInvalid, len(o.Identity), ed25519.PrivateKeySize)
	}
	if err := emulate.Conditions(o.Emulate).Validate(); err != nil {
		return p, fmt.Errorf("%w emulation: %w", ErrInvalid, err)
	}
	return p, nil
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

func (r Rules) resolve(seats int) (match.Rules, error) {
	if r.InputDelay < None {
		return match.Rules{}, fmt.Errorf("%w input delay %d: choose from 1 to %d, or None", ErrInvalid, r.InputDelay, lockstep.MaxDelay)
	}
	resolved := match.Rules{
		Players: cmp.Or(r.Players, 2), TickRate: cmp.Or(r.TickRate, 60),
		Window: frames(r.Window, 8), InputDelay: frames(r.InputDelay, match.AutoDelay),
		Timeout: cmp.Or(r.Timeout, 5*time.Second), SaveConfirmedOnly: r.SaveConfirmedOnly,
	}
	return resolved, resolved.Validate(seats)
}

func frames(n, byDefault int) int {
	if n == None {
		return 0
	}
	return cmp.Or(n, byDefault)
}

func publicRules(r match.Rules) Rules {
	delay := cmp.Or(r.InputDelay, None)
	if r.InputDelay == match.AutoDelay {
		delay = 0
	}
	return Rules{
		Players: r.Players, TickRate: r.TickRate, Window: cmp.Or(r.Window, None), InputDelay: delay,
		Timeout: r.Timeout, SaveConfirmedOnly: r.SaveConfirmedOnly,
	}
}
