package rpc

import (
	"context"

	"github.com/tandem/tandem/p2p"
)

// stay is the time in one room: from the call that enters it until it is closed.
type stay struct {
	entry      call
	end        context.CancelFunc
	components []*component
	release    func(bytes int) // Config.Release
	failures   failures

	wakes chan struct{} // holds a value once wake has been called
	roomState

	// These are set under stays.mu.
	room *p2p.Room // nil until entered
	exit *call     // the leave to answer once the room is closed
}

// roomState is what a stay knows of its present room, which wake may replace. It belongs to the caller's goroutine.
type roomState struct {
	world     *world // nil until it is needed
	effects   effects
	past      *stay // its look-back, if one is open
	ended     bool  // the game was told that it is out of the room
	setupSent bool  // the game has had the present match's seed and settings
	shares    []int // the frames whose states the next advance must bring
	garbage   int   // bytes of the states whose transfers the last answer finished

	// These are of the last advance, and their memory is reused.
	owed   []int
	frame  Frame
	update *worldUpdate
	result advanceResult
}

// interrupt ends the look-back and the open step, if there are any. Each holds a goroutine or a room.
func (st *stay) interrupt() {
	st.closeLookBack()
	if st.world != nil {
		st.world.endSteps()
	}
}
