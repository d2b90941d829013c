package rollback

import (
	"iter"
	"math/bits"
	"time"
)

// Step is everything that the game needs to simulate one frame. Its slices are
// valid until the next Advance.
type Step struct {
	Frame int
	// Inputs has one entry for each seat: nil if the seat is empty or absent, and
	// empty but not nil before its player's first input.
	Inputs [][]byte
	// Changes are the seats that fill, empty, go absent or return in this frame.
	// Frame 0 fills the seats that the match starts with.
	Changes []Change
	// Commands are those that take effect in this frame, by seat, and each seat's in the order in which they were sent.
	// They are never guessed: a frame has none until it is settled, and is then stepped again if it has some.
	// Nothing changes them later, so unlike the other slices they may be kept.
	Commands []Command
	// Seed and Settings are the same in every step of a match. The seed is random, and
	// the settings are the host's.
	Seed     uint64
	Settings []byte
	// Predicted names the seats whose input is a guess, as even our own is until a
	// serving host has taken it. If a guess proves wrong the frame is stepped again;
	// if not, Tick.Confirmed simply passes it.
	Predicted SeatSet
	// Replay is set if the game has stepped this frame before, and CatchUp if nobody is to see it: the peer is
	// hurrying after the others or back from a repair, or a replay is seeking.
	//
	// Predicted, Replay and CatchUp differ among peers. They are for sounds and effects,
	// and must not change the state.
	Replay, CatchUp bool
}

// Command is something that a seat has sent to be stepped exactly once, such as an order or a purchase.
type Command struct {
	Seat int    `json:"seat"`
	Data []byte `json:"data"` // must not be changed
}

// Change is what happens to one seat in a step.
type Change struct {
	Seat, Peer int
	Kind       ChangeKind
	// Name and Data are the player's, when it joins.
	Name string
	Data []byte
}

// ChangeKind tells changes apart.
type ChangeKind string

// The kinds of Change.
const (
	SeatJoined   ChangeKind = "joined"
	SeatAbsent   ChangeKind = "absent"
	SeatReturned ChangeKind = "returned"
	SeatLeft     ChangeKind = "left"
)

// SeatSet is a set of seat numbers.
type SeatSet uint64

// Has reports whether the set holds the seat.
func (s SeatSet) Has(seat int) bool { return s>>uint(seat)&1 != 0 }

// Len is the number of seats in the set.
func (s SeatSet) Len() int { return bits.OnesCount64(uint64(s)) }

// All yields the seats in ascending order.
func (s SeatSet) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := uint64(s); rest != 0; rest &= rest - 1 {
			if !yield(bits.TrailingZeros64(rest)) {
				return
			}
		}
	}
}

// Action is what a Request asks of the game.
type Action uint8

const (
	// DoSave asks it to keep a copy of its state as Frame, and to report the
	// copy's checksum with Saved.
	DoSave Action = iota
	// DoLoad asks it to go back to the copy of Frame. If the request has a State, that
	// is the copy from now on, and all others can go.
	DoLoad
	// DoStep asks it to simulate the Step.
	DoStep
	// DoShare asks it for its copy of Frame, which the match needs, usually for another peer.
	DoShare
)

func (a Action) String() string { return [...]string{"save", "load", "step", "share"}[a] }

// Request is one thing that the game must do. Requests are carried out in order.
type Request struct {
	Do Action
	Step
	// State is not nil in a DoLoad of a state that was shared, usually by another peer. The game may keep it.
	State []byte
	// ChecksumOnly is set in a DoSave whose copy will never be asked for, as in a match with no Window.
	// A game that has a checksum without saving need not save.
	ChecksumOnly bool
}

// Tick is the outcome of one Advance. It describes the game as it will be once
// the requests are carried out. Its slices are valid until the next Advance.
type Tick struct {
	Requests []Request
	// Started is false until the moment that the peers have agreed on.
	Started bool
	// Stalled is set while the game waits for inputs with its window full.
	Stalled bool
	// Frame is the state that the game is in.
	Frame int
	// Ahead is how many more frames it has stepped, only to be drawn. The next requests take those back.
	Ahead int
	// Fraction is how far the time is from this tick to the next, from 0 to 1. It is 1 while the game stands still.
	Fraction float64
	// Confirmed is the first frame whose step may still change.
	Confirmed int
	// KeepFrom is the oldest saved state that may still be asked for.
	KeepFrom int
	// InputFrame is the frame that this call's inputs were given to, or -1 if
	// they were not taken. A call that runs several ticks gives them to as many
	// frames, and this is the last.
	InputFrame int
	// Next is how long after this call the next should come.
	Next time.Duration
	// Desyncs reports, once for each peer, that its state differs from ours.
	Desyncs []Desync
}

// Desync names the first saved state that differs between us and a peer.
type Desync struct{ Peer, Frame int }

// Stats counts what has happened since the start.
type Stats struct {
	Rollbacks      int // caused by a wrong guess
	ReplayedFrames int
	Stalls         int // ticks lost to a full window
	InputDelay     int // the input delay now
}

// PeerStats describes the link to one other peer.
type PeerStats struct {
	RTT, Jitter time.Duration
	// Lead is how many frames we run ahead of it.
	Lead float64
	// Heard is when its last packet came. A peer sends only while its game
	// calls Advance.
	Heard time.Duration
}
