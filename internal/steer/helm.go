package steer

import "time"

// MaxFreeSeats is the most seats under Part.Free.
const MaxFreeSeats = 32

// Part is what a room adds to a lockstep.Config.
type Part struct {
	// View takes the place of the Config's Seats.
	View View
	// Free keeps only the tick, by the host's clock. It takes no inputs, asks nothing of the
	// game, and never stalls.
	Free bool
	// Spectate marks a follower that wants no seat.
	Spectate bool
	// Merge is a lockstep.Merger, for when this peer serves. By default a late input is dropped.
	Merge func(merged []byte, seat int, late, next []byte) []byte
}

// Open is lockstep.New for a room, and is set by that package. It takes a lockstep.Config,
// and returns a *lockstep.Session with its Helm.
var Open func(config any, part Part) (session any, helm Helm, err error)

// Helm is the room's side of a session.
type Helm interface {
	// SetView replaces the view. Every peer must be given the same views in the same
	// order, though not at the same time. A change may only touch frames from one that
	// the host has reserved, or from SealFrame in a seal.
	SetView(View) error
	// Reserve gives the host a frame at which a change can take effect. Nobody
	// settles it before Release, which follows the view that has the change.
	Reserve() int
	Release()
	// Hold makes the host stop the match within moments, and fill in for nobody.
	Hold(hold bool)
	// Freeze stops this peer from settling frames, for a seal, and returns the first
	// that it has not settled. It then sends its settled frames to the collector, which
	// accepts them from every present peer until it has the most. Thaw undoes it, once
	// the view has the seal.
	Freeze(collector int) int
	Thaw()

	// Settled is the first frame whose inputs are not all final here.
	Settled() int
	// Stable is the first frame that, as far as we know, some present peer has not settled.
	Stable() int
	// Progress is another peer's Settled, as it last said. It is lost if we no longer
	// have the frames that it needs.
	Progress(peer int) (settled int, lost bool)
	// Served reports whether the host serves the frame that the game is at.
	Served() bool
	// Standing reports whether the game stands at the view's Stop, and whether this peer
	// waits for a state or hurries after the others.
	Standing() (stopped, catchingUp bool)
	// CaughtUp reports whether a follower is near enough to the host to take a seat.
	CaughtUp() bool

	// Unload gives up this peer's frames, because they may not be the others'. The game
	// stands still until Follow and Load have brought a state.
	Unload()
	// Follow begins to collect the host's frames from this one on, so that they are
	// there when its state is. It undoes any earlier Follow.
	Follow(now time.Duration, frame int)
	// Mend announces a state that will replace ours, whose inputs were right. The game plays
	// on until Load. It reports whether we have the inputs from that frame on. A frame of -1
	// takes the announcement back.
	Mend(frame int) bool
	// Load gives the state that Follow or Mend announced. Advance passes it to the game.
	Load(state []byte)
	// Blank reports whether this peer needs a state and expects none.
	Blank() bool
	// Loaded reports whether the game's state is a state of this match.
	Loaded() bool
	// Share makes the next Advance ask the game, with a DoShare as its last request, for the
	// state of a frame. If that is not confirmed or no longer kept, it takes the newest that is.
	Share(frame int)

	// Inputs returns copies of the final inputs that we have of the frames from first up to
	// end, and the first of those frames.
	Inputs(first, end int) (from int, inputs [][][]byte)
	// Checksum returns a digest of a confirmed state. If there is none, later says whether
	// there will be.
	Checksum(frame int) (sum uint32, ok, later bool)
	// HostDigest is the last that the host has sent, even while we are muted. Its Frame is 0 for none.
	HostDigest() Digest
	// Mute stops or resumes the comparing of our checksums with the others'. Loading another
	// peer's state resumes it.
	Mute(muted bool)
}
