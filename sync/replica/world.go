package replica

import (
	"fmt"
	"time"
)

// World holds the entities that one peer owns, and its copies of the others'.
//
// Its methods are for the game, but for AddPeer, RemovePeer, SetHost, SetDelivery, SetInputs, Receive, Skip,
// Begin, Flush and Leave, which are for whoever carries its packets. They work on a world from NewWorld. On a
// p2p.Room's, which the room drives, SetInputs returns ErrInvalid and the others do nothing.
type World struct {
	*parts
	driver *Driver
	driven bool // by whoever holds the driver, and so not through the World
	step   Step
}

// NewWorld returns an empty world, for a caller with a transport of its own. That checks the
// peers' fingerprints, calls AddPeer for each, and then once a tick: Receive for what has
// arrived, Begin, the game's own work, and Flush.
func NewWorld(c Config) (*World, error) {
	d, err := NewDriver(c)
	if err != nil {
		return nil, err
	}
	d.world.driven = false
	return d.world, nil
}

func (w *World) drive(call func(*Driver)) {
	if !w.driven {
		call(w.driver)
	}
}

// AddPeer begins to exchange with a peer, which is sent all that it may see. It takes the
// place of any other with the same number.
func (w *World) AddPeer(p Peer) { w.drive(func(d *Driver) { d.AddPeer(p) }) }

// RemovePeer takes the last of a peer's messages, and despawns its entities, but for those that
// can change hands.
func (w *World) RemovePeer(number int) { w.drive(func(d *Driver) { d.RemovePeer(number) }) }

// SetHost says who the host is: it sets the singletons, and gets the messages for ToHost.
func (w *World) SetHost(peer int) { w.drive(func(d *Driver) { d.SetHost(peer) }) }

// SetDelivery says how a peer is to get this world's entities.
func (w *World) SetDelivery(peer int, by Delivery) {
	w.drive(func(d *Driver) { d.SetDelivery(peer, by) })
}

// SetInputs gives an input of up to 256 bytes for each of this peer's seats, to the ticks of every Begin
// from now on.
func (w *World) SetInputs(seats ...[]byte) error {
	if w.driven {
		return fmt.Errorf("%w call: a room's world takes its inputs from Advance", ErrInvalid)
	}
	return w.driver.SetInputs(seats...)
}

// Receive takes a packet from a peer. It keeps no reference to it.
func (w *World) Receive(now time.Duration, peer int, packet []byte) {
	w.drive(func(d *Driver) { d.Receive(now, peer, packet) })
}

// Skip lets ticks pass that the game does not simulate, as in a pause. Call it before Begin.
func (w *World) Skip(ticks int) { w.drive(func(d *Driver) { d.Skip(ticks) }) }

// Begin moves the world on by so many ticks, which may be none, and makes what has arrived
// available from Changes, Events and Messages. To keep up with another peer it may play a few
// ticks early, and then fewer later; Due and Steps allow for that.
func (w *World) Begin(now time.Duration, ticks int) { w.drive(func(d *Driver) { d.Begin(now, ticks) }) }

// Flush sends this tick's work. What is set after it goes with the next tick.
func (w *World) Flush(now time.Duration) { w.drive(func(d *Driver) { d.Flush(now) }) }

// Leave is called once the game is done with the world. That then takes no more messages for a role,
// passes on the entities that would outlive it, and never calls the game's hooks again. Go on with
// Receive, Begin and Flush until Undelivered is 0, or stops falling.
func (w *World) Leave() { w.drive((*Driver).Leave) }

// Undelivered measures the reliable messages, last events and entities that a world which is leaving
// has yet to deliver. It falls as they arrive.
func (w *World) Undelivered() int { return w.driver.Backlog().Size }

// Tick is about the same on all peers that exchange anything. It never falls, and may leap.
func (w *World) Tick() int { return w.clock.tick }

// Stats returns the counters.
func (w *World) Stats() Stats { return *w.stats }
