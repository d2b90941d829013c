package guides

import (
	"context"

	"github.com/tandem/tandem/p2p"
)

// app is told by the system of its comings and goings.
type app struct {
	room *p2p.Room
	game *tug
}

func (a *app) onPause() error { return a.room.Suspend() }

func (a *app) onResume(ctx context.Context) error {
	room, err := a.room.Wake(ctx) // an engine that must not block has BeginWake
	if err == nil && room != a.room {
		a.room, a.game = room, &tug{} // it has joined anew, and will be sent the state
	}
	return err
}

func (a *app) onNetworkChange() error { return a.room.NetworkChanged() }
