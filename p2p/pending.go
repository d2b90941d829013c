package p2p

import (
	"context"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/wake"
)

// Pending is a Host, Join or QuickMatch that is under way, for an engine that must not block.
type Pending struct {
	done chan struct{}
	room *Room
	err  error
}

// BeginHost is Host in the background. Cancel the context to give up.
func BeginHost(ctx context.Context, options Options, rules Rules) *Pending {
	return begin(func() (*Room, error) { return Host(ctx, options, rules) })
}

// BeginJoin is Join in the background. Cancel the context to give up.
func BeginJoin(ctx context.Context, options Options, invitation string) *Pending {
	return begin(func() (*Room, error) { return Join(ctx, options, invitation) })
}

// BeginQuickMatch is QuickMatch in the background.
func BeginQuickMatch(ctx context.Context, options Options, rules Rules, accept func(context.Context, Offer) bool) *Pending {
	return begin(func() (*Room, error) { return QuickMatch(ctx, options, rules, accept) })
}

func begin(enter func() (*Room, error)) *Pending {
	p := &Pending{done: make(chan struct{})}
	go func() {
		defer guard.Catch()
		defer close(p.done)
		p.room, p.err = enter()
	}()
	return p
}

// Poll returns the room or the error, or at once with neither. Poll until one of
// them comes, even after cancelling: a room that was entered must be closed.
func (p *Pending) Poll() (*Room, error) {
	if !wake.Closed(p.done) {
		return nil, nil
	}
	return p.room, p.err
}
