package guides

import (
	"errors"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

type car struct {
	Distance uint32
}

// track is a race that the host judges. Each player predicts its own car.
type track struct {
	room *p2p.Room
	cars *replica.Component[car]
}

// addCar is for the host, once for each player.
func (t track) addCar(peer int) error {
	world := t.room.World()
	entity, err := t.room.Owners().Spawn(replica.Spawn{}, handoff.Terms{Orphan: handoff.Inherit})
	return errors.Join(err, t.cars.Set(world, entity, car{}), world.SetController(entity, peer))
}

// drive is one frame of the loop, on the host and on every other machine alike.
func (t track) drive(throttle byte) error {
	world := t.room.World()
	_, err := t.room.Advance(nil, []byte{throttle})
	for entity := range t.cars.All(world) {
		if info, _ := world.Info(entity); info.Controller == t.room.Peer() {
			err = errors.Join(err, world.SetMode(entity, replica.Predicted))
		}
	}
	for step := range world.Steps() {
		for _, entity := range step.Entities {
			c, _ := t.cars.Get(world, entity)
			if input := step.Input(entity); len(input) > 0 {
				c.Distance += uint32(input[0])
			}
			err = errors.Join(err, t.cars.Set(world, entity, c))
		}
	}
	return err
}
