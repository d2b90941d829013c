package handoff

import (
	"github.com/tandem/tandem/sync/replica"
)

// Driver is the transport's side of a Broker, as a replica.Driver is of a World. A game has no use for it.
type Driver struct {
	world *replica.Driver
	agent *agent
}

// NewDriver gives a world a broker whose view only the Driver sets. New returns that broker.
func NewDriver(world *replica.Driver) *Driver {
	b := New(world.World())
	b.driven = true
	return &Driver{world, b.agent}
}

// SetView says who is in the room.
func (d *Driver) SetView(v View) { d.agent.setView(v) }

// Finish ends a match.
func (d *Driver) Finish() { d.agent.finish() }

// Detach leaves the game's World and Broker empty. What they held stays with the drivers.
func (d *Driver) Detach() {
	games, moved := d.agent.Broker, *d.agent.Broker
	d.agent.Broker = &moved
	d.world.Detach()
	games.attach(games.world)
	games.driven, games.view = true, moved.view
}
