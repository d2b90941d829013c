package p2p

import "github.com/tandem/tandem/lockstep"

type (
	// Game is a deterministic simulation, with three methods:
	//
	//	Save(buf []byte) []byte  // appends the whole state to buf
	//	Load(state []byte) error // restores what Save wrote
	//	Step(Step)               // simulates one frame
	Game = lockstep.Game
	// Checksummer is a Game with a fourth method, which spares Advance the hashing of each saved state. With
	// a Window of None, it spares the game nearly all of its saves too. [lockstep.Checksummer] has the details.
	//
	//	StateChecksum() uint64 // of the present state
	Checksummer = lockstep.Checksummer
	// Step is one frame for the game to simulate. [lockstep.Step] has the details.
	//
	//	Frame     int
	//	Inputs    [][]byte // one for each seat; nil if that is empty or absent
	//	Changes   []Change // the seats that fill or empty in this frame
	//	Commands  []Command // those that take effect in this frame
	//	Seed      uint64   // random, and the same throughout the match
	//	Settings  []byte   // the host's Options.Settings
	//	Predicted SeatSet  // the seats whose input is a guess
	//	Replay    bool     // the frame has been stepped before
	//	CatchUp   bool     // nobody is to see it
	Step = lockstep.Step
	// Command is the Data that a Seat has sent with Room.SendCommand.
	Command = lockstep.Command
	// Button is one byte of an input, by which each press counts exactly once at any frame rate. Keep it
	// outside the state. [lockstep.Button] has the details.
	//
	//	fire.Set(keyIsDown) // or fire.Tap()
	//	room.Advance(game, []byte{byte(fire)})
	Button = lockstep.Button
	// ButtonState reads a Button in each step, and is saved with the state. [lockstep.ButtonState] has the details.
	//
	//	ship.Fire.Update(step.Inputs[seat], 0) // the Button is byte 0
	//	if ship.Fire.Pressed() { … }           // or Held
	ButtonState = lockstep.ButtonState
	// SeatSet is a set of seat numbers, with the methods Has, Len and All.
	SeatSet = lockstep.SeatSet
	// Predictor guesses a seat's input from its last one, and appends it to guess:
	//
	//	func(guess []byte, seat int, last []byte, age int) []byte
	Predictor = lockstep.Predictor
	// Merger combines an input that came too late with a later one, and appends that to merged:
	//
	//	func(merged []byte, seat int, late, next []byte) []byte
	Merger = lockstep.Merger
	// Change says that in a Step a Seat is taken or given up by a Peer, and of what Kind. A
	// player that joins brings its Name and Data.
	Change = lockstep.Change
	// Request is one thing that Room.Plan asks of the game: the Action to Do, and an embedded Step
	// whose Frame it is about. A DoLoad may bring a State, and a DoSave that is ChecksumOnly needs no copy.
	Request = lockstep.Request
	// Action is what a Request asks for.
	Action = lockstep.Action
	// Describer is a Game with a further method, which names the fields of its states where reflection cannot.
	// [lockstep.Describer] has the details.
	//
	//	DescribeState(state []byte) any // decodes what Save wrote
	Describer = lockstep.Describer
	// NondeterminismError is the finding of Options.SelfTest: a Frame, and the Fields that differ.
	NondeterminismError = lockstep.NondeterminismError
)

// The actions of a Request.
const (
	DoSave  = lockstep.DoSave  // keep a copy of the state as Frame, and call Room.Saved
	DoLoad  = lockstep.DoLoad  // go back to the copy of Frame, which is State if that is set
	DoStep  = lockstep.DoStep  // simulate the Step
	DoShare = lockstep.DoShare // pass the copy of Frame to Room.Shared
)

// The kinds of a Change.
const (
	SeatJoined   = lockstep.SeatJoined
	SeatAbsent   = lockstep.SeatAbsent
	SeatReturned = lockstep.SeatReturned
	SeatLeft     = lockstep.SeatLeft
)

// MergeOr is a Merger for inputs that are all buttons: one that was down in either input
// is down in the result. It is for buttons that are bits. A Button needs no Merger, and this one would spoil its count.
func MergeOr(merged []byte, _ int, late, next []byte) []byte {
	merged = append(merged, next...)
	for i := range min(len(late), len(next)) {
		merged[i] |= late[i]
	}
	return merged
}
