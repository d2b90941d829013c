package driver

import (
	"context"
	"crypto/ed25519"
	"io"
	"net/netip"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match"
)

// Network opens what one room, or one visit to a node, needs of a platform.
type Network interface {
	Opaque
	// Open returns a running Loop, and the Driver whose lock guards it and whose Close ends it.
	Open(ctx context.Context, c Config) (Driver, *Loop, error)
}

// Opaque is a Network as p2p.Options holds it, where Open is no part of the public API.
type Opaque interface{ isNetwork() }

// IsNetwork is embedded by each Network, to make it an Opaque.
type IsNetwork struct{}

func (IsNetwork) isNetwork() {}

// Purpose is what a Network is opened for.
type Purpose int

// The purposes.
const (
	Hosting Purpose = iota
	Joining
	Visiting // the node, to list rooms or seek a match
)

// Config is a peer's settings. From Rendezvous on, the fields are those of p2p.Options.
type Config struct {
	Purpose Purpose
	Room    code.Code // when Joining
	Player  match.Player

	Rendezvous, Listen, Credential    string
	STUN                              []string
	RelayOnly, NoProbing, PortMapping bool
	Emulate                           emulate.Conditions
}

// EnsureKey gives the player a fresh key if it has none.
func (c *Config) EnsureKey(entropy io.Reader) {
	if c.Player.Key == nil {
		seed := make([]byte, ed25519.SeedSize)
		_, _ = entropy.Read(seed) // it never fails
		c.Player.Key = ed25519.NewKeyFromSeed(seed)
	}
}

// Platform is all that a Loop needs of the world. A carrier that has no IP addresses, such as a data
// channel, makes some up for its Sockets and Resolver.
type Platform struct {
	Clock    Clock
	Sockets  wire.Sockets // whose arrivals go to Loop.Receive
	Streams  Streams
	Resolver Resolver
	LAN      LAN         // nil if the platform cannot run a node
	Pairer   path.Pairer // nil but in a browser
	Entropy  io.Reader   // never fails
	// Reopen, if it is set, is called without the lock, and replaces sockets that the system may have broken.
	Reopen func()

	// Began is when Open was called, by the Clock.
	Began time.Duration
	// Nodes are those that the game has named, or the one that Open has started if Embedded. First is the
	// one of them whose addresses are FirstAddrs.
	Nodes      []signalling.Address
	Embedded   bool
	First      signalling.Address
	FirstAddrs []netip.AddrPort
	// STUN are further servers, and Local the addresses at which others may reach the main socket.
	STUN, Local []netip.AddrPort
}

// Clock is the time, as a Loop needs it.
type Clock interface {
	Now() time.Duration
	// Wait, under the lock, gives the lock up and lets the Loop run until done holds, the time has come
	// or the context ends. It calls done under the lock. One caller may wait at a time.
	Wait(ctx context.Context, until time.Duration, done func() bool)
}

// Streams makes reliable connections out of datagrams. It sends its pieces with Loop.Router on
// path.Stream, and reports its connections to the Loop as a wire.ConnHandler.
type Streams interface {
	wire.Dialer
	// Deliver takes a piece that has arrived. It must not block, or keep the piece.
	Deliver(from wire.ID, piece []byte)
}

// Resolver looks a node's name up.
type Resolver interface {
	// Resolve calls done later, under the lock, and within SilenceLimit. Without an error there is an address.
	Resolve(node signalling.Address, done func(now time.Duration, addrs []netip.AddrPort, err error))
}

// LAN is what a room needs whose node runs inside a member. It is called under the lock.
type LAN interface {
	// ServeNode starts a node in this process, unless one runs, and returns its address on the network
	// that the last node was on.
	ServeNode(last netip.Addr) (netip.AddrPort, error)
	// Announce lets the node's network find a game's room, until the next call. A nil room is withdrawn.
	Announce(game string, node netip.AddrPort, room *signalling.Listed)
}

// Driver is the lock and the time, as a p2p.Room needs them. The Room holds the lock around every
// call of the match.
type Driver interface {
	sync.Locker
	Now() time.Duration
	// SleepUntil waits, without the lock, for a time or for Close.
	SleepUntil(ctx context.Context, t time.Duration) error
	// Repeat calls turn, without the lock, and again after each wait that it returns, until that is
	// negative. It does not wait for that.
	Repeat(turn func() (wait time.Duration))
	// Await waits for a channel to close, and reports whether it has. A simulation cannot wait while
	// it is inside one of its own events.
	Await(done <-chan struct{}) bool
	// Concurrent reports whether the game can be running while Repeat does.
	Concurrent() bool
	// Close, without the lock, sends what is left to say and frees everything.
	Close() error
}

// Entered is a room in which we have our seats.
type Entered struct {
	Driver
	Match *match.Match
	// Node is the address that an invitation has to name, if any.
	Node string
	// NewNode, under the lock, returns the address that has replaced Node, if any. It is nil without a network.
	NewNode func() string
	// SetCredential is nil if the node asks for none.
	SetCredential func(string)
	// Control is nil without a network, and Key is the identity under which we have entered.
	Control Control
	Key     ed25519.PrivateKey
}
