// Orbit is the smallest game without rollback. Each player flies a ship of its own round a
// planet, and tells the host of each lap. The host keeps the count, and four laps end the game.
//
//	go run ./examples/orbit             # hosts, and prints an invitation
//	go run ./examples/orbit INVITATION  # joins
package main

import (
	"errors"
	"fmt"
	"log"
	"math"

	"github.com/tandem/tandem/examples/internal/launch"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

const (
	lapTicks = 90
	goal     = 4 // laps, by both players together
)

type ship struct {
	Position replica.Vec2 `replica:"min=-100,max=100,precision=0.01,smooth"`
}

type score struct{ Laps uint8 }

type orbit struct {
	schema replica.Schema
	ships  *replica.Component[ship]
	scores *replica.Component[score]

	own   replica.Entity
	flown int          // ticks
	other replica.Vec2 // where the other ship is drawn
	laps  uint8
}

func newOrbit() (*orbit, error) {
	var o orbit
	var err1, err2 error
	o.ships, err1 = replica.Register[ship](&o.schema, "ship")
	o.scores, err2 = replica.Register[score](&o.schema, "score")
	return &o, errors.Join(err1, err2)
}

// update follows each Advance.
func (o *orbit) update(room *p2p.Room, tick p2p.Tick) error {
	world := room.World()
	for range tick.Ticks {
		if err := o.fly(world, float64(10*(room.Peer()+1))); err != nil {
			return err
		}
	}
	// Only the host is sent messages, and each is a lap.
	total, _ := o.scores.Singleton(world)
	for range world.Messages() {
		total.Laps = min(total.Laps+1, goal)
		if err := o.scores.SetSingleton(world, total); err != nil {
			return err
		}
	}
	o.laps = total.Laps
	for id := range world.Entities() {
		if s, ok := o.ships.Draw(world, id); ok && id != o.own {
			o.other = s.Position
		}
	}
	return nil
}

func (o *orbit) fly(world *replica.World, radius float64) (err error) {
	if o.own == 0 {
		o.own, err = world.Spawn(replica.Spawn{})
		if err != nil {
			return err
		}
	}
	o.flown++
	sin, cos := math.Sincos(2 * math.Pi * float64(o.flown) / lapTicks)
	if err := o.ships.Set(world, o.own, ship{replica.Vec2{X: radius * cos, Y: radius * sin}}); err != nil || o.flown%lapTicks != 0 {
		return err
	}
	return world.Send(replica.ToHost(), replica.Message{Data: []byte("lap")})
}

func main() {
	game, err := newOrbit()
	if err != nil {
		log.Fatal(err)
	}
	after := 0
	err = launch.Play(p2p.Options{Game: "orbit/1", Schema: &game.schema}, 2, nil, func(room *p2p.Room, tick p2p.Tick) (bool, error) {
		// Playing on for half a second gives the last score time to arrive.
		if game.laps == goal {
			after++
		}
		return after == 30, game.update(room, tick)
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d laps; the other ship flew at a height of %.0f\n", game.laps, math.Hypot(game.other.X, game.other.Y))
}
