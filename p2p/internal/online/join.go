package online

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/p2p/internal/match"
)

const (
	// vacancyPatience lets a match that waits for the code ask for it twice.
	vacancyPatience = 2*relistEvery + knockGap
	knockGap        = 250 * time.Millisecond
)

// join gets us seats. The room may have another code by then, which is no fault: the
// key behind the one we asked for vouches for the doors, and they for the host.
func (e *endpoint) join(ctx context.Context, room code.Code) error {
	doors, err := e.knock(ctx, room)
	if err != nil {
		return err
	}
	if err = e.seat(ctx, doors); !errors.Is(err, match.ErrUnreachable) {
		return err
	}
	// Those members may have just died, and the code passed to a match that went on
	// without them. That is what a host meets when it restarts at once.
	patience, cancel := context.WithTimeout(ctx, vacancyPatience)
	defer cancel()
	fresh, _ := e.knock(patience, room) // the first failure says more
	if !slices.ContainsFunc(fresh, func(d match.Door) bool { return !slices.Contains(doors, d) }) {
		return cause(ctx, err)
	}
	return e.seat(ctx, fresh)
}

func (e *endpoint) seat(ctx context.Context, doors []match.Door) error {
	e.Lock()
	m := match.Join(e.Now(), e.player, e.network(), doors)
	e.run(m)
	e.Unlock()
	return e.await(ctx, m.Seated)
}

// knock asks the node for a room's doors.
func (e *endpoint) knock(ctx context.Context, room code.Code) (doors []match.Door, err error) {
	for first := time.Now(); ; {
		err = e.ask(ctx, func(ctx context.Context) error {
			found, err := e.client.Knock(ctx, room)
			for _, d := range found {
				doors = append(doors, match.Door{ID: d.ID, Identity: d.Identity})
			}
			return err
		})
		switch {
		case errors.Is(err, rendezvous.ErrNoRoom):
			return nil, fmt.Errorf("%w: %v at %v; check the code, and that its players are still there and use this node", match.ErrNoRoom, room, e.address())
		case !errors.Is(err, rendezvous.ErrNoHost):
			return doors, err
		case time.Since(first) >= vacancyPatience:
			return nil, fmt.Errorf("%w from %v at %v: %w", match.ErrUnreachable, room, e.address(), err)
		}
		select {
		case <-time.After(knockGap):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
