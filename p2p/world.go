package p2p

import (
	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/sync/replica"
)

// World returns the room's entities and messages. Messages work in every phase and every kind of
// match. Entities need Options.Schema, and those that this peer owns are despawned when a match
// finishes.
//
// The world belongs to the goroutine that calls Advance. The room drives it, and each Advance brings it up
// to date. So its SetInputs returns ErrInvalid, and its AddPeer, RemovePeer, SetHost, Receive, Skip, Begin,
// Flush and Leave do nothing.
func (r *Room) World() *replica.World {
	if r.entities.world == nil {
		r.game.Lock()
		defer r.game.Unlock()
	}
	return r.entities.openWorld().World()
}

// Owners returns the broker through which the World's entities change hands. It belongs to the same
// goroutine. Its SetView and Finish do nothing, since the room sees to those.
func (r *Room) Owners() *handoff.Broker {
	r.World()
	return r.entities.broker
}

// Flush sends what the game has done to the World since the last Advance. Wait and Close do that too,
// and failing those, the next Advance does, a tick late.
func (r *Room) Flush() {
	if r.entities.world == nil {
		return
	}
	r.game.Lock()
	defer r.game.Unlock()
	if !r.closed.Load() {
		r.entities.link.flush(r.driver.Now())
	}
}
