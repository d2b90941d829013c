package guides

import (
	"context"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// cursor is a component. Its tags say how precisely it is sent.
type cursor struct {
	At replica.Vec2 `replica:"min=0,max=4096,precision=0.5,smooth"`
}

// board shows every player's cursor to all the others.
type board struct {
	schema  replica.Schema // give its address as Options.Schema
	cursors *replica.Component[cursor]
}

func (b *board) register() (err error) {
	b.cursors, err = replica.Register[cursor](&b.schema, "cursor")
	return err
}

// play takes a room that was opened with Rules.NoRollback.
func (b *board) play(ctx context.Context, room *p2p.Room, mouse func() replica.Vec2, draw func(cursor)) error {
	world := room.World()
	mine, err := world.Spawn(replica.Spawn{})
	if err != nil {
		return err
	}
	for room.Wait(ctx) == nil { // sends what has changed
		if _, err := room.Advance(nil); err != nil { // takes in what has arrived
			return err
		}
		if err := b.cursors.Set(world, mine, cursor{At: mouse()}); err != nil {
			return err
		}
		for entity := range b.cursors.All(world) {
			if shown, ok := b.cursors.Draw(world, entity); ok {
				draw(shown)
			}
		}
	}
	return nil
}
