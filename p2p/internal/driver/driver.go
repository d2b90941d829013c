package driver

import (
	"context"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match"
)

// Driver runs one match. The Room holds its lock around every call of the match.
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
	// SetCredential is nil if the node asks for none.
	SetCredential func(string)
}

// Network makes and finds rooms.
type Network interface {
	Host(ctx context.Context, player match.Player, rules roster.Rules) (Entered, error)
	Join(ctx context.Context, player match.Player, room code.Code) (Entered, error)
}

type networkKey struct{}

// With returns a context in which p2p.Host and p2p.Join use the given network.
// That is how p2ptest hands out true Rooms with nothing exported for it.
func With(ctx context.Context, n Network) context.Context {
	return context.WithValue(ctx, networkKey{}, n)
}

// From returns the network that With put in a context, or nil.
func From(ctx context.Context) Network {
	n, _ := ctx.Value(networkKey{}).(Network)
	return n
}
