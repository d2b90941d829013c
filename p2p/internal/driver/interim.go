package driver

import (
	"context"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match"
)

// Simulation makes and finds rooms.
type Simulation interface {
	Host(ctx context.Context, player match.Player, rules roster.Rules) (Entered, error)
	Join(ctx context.Context, player match.Player, room code.Code) (Entered, error)
}

type networkKey struct{}

// With returns a context in which p2p.Host and p2p.Join use the given network.
// That is how p2ptest hands out true Rooms with nothing exported for it.
func With(ctx context.Context, n Simulation) context.Context {
	return context.WithValue(ctx, networkKey{}, n)
}

// From returns the network that With put in a context, or nil.
func From(ctx context.Context) Simulation {
	n, _ := ctx.Value(networkKey{}).(Simulation)
	return n
}
