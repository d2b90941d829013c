package guides

import (
	"errors"

	"github.com/tandem/tandem/p2p"
)

// playRounds is one frame of a room that was opened with Rules{Start: p2p.WhenReady}.
// It plays one match of ten seconds after another.
func playRounds(room *p2p.Room, game *tug, pull byte, pressedStart bool, showResult func(rope int32)) error {
	tick, err := room.Advance(game, []byte{pull})
	if pressedStart {
		err = errors.Join(err, room.SetReady(true))
	}
	for _, event := range tick.Events {
		switch event.Type {
		case p2p.Loading: // everyone is ready: load the level that room.Lobby() names
			err = errors.Join(err, room.Loaded())
		case p2p.Started:
			err = errors.Join(err, room.Finish(10*60))
		case p2p.Finished: // the room is back in its lobby
			showResult(game.Rope)
			*game = tug{}
		}
	}
	return err
}
