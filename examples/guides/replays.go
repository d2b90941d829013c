package guides

import (
	"context"

	"github.com/tandem/tandem/p2p"
)

// watch plays a match that was recorded with Options.Record, from its tenth second and at twice the speed.
func watch(ctx context.Context, file string, draw func(*tug)) error {
	room, err := p2p.Replay(file, p2p.Options{Game: "tug/1", ReplaySpeed: 2})
	if err != nil {
		return err
	}
	defer room.Close()
	if err := room.Seek(10 * 60); err != nil {
		return err
	}
	var game tug
	for room.Wait(ctx) == nil {
		tick, err := room.Advance(&game)
		if err != nil {
			return err
		}
		if tick.Status == p2p.Playing {
			draw(&game)
		}
	}
	return nil
}
