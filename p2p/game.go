package p2p

import "github.com/tandem/tandem/lockstep"

type (
	// Game is a deterministic simulation, with three methods:
	//
	//	Save(buf []byte) []byte  // appends the whole state to buf
	//	Load(state []byte) error // restores what Save wrote
	//	Step(Step)               // simulates one frame
	Game = lockstep.Game
	// Step gives the game one Frame's Inputs, one for each seat. For sounds and
	// effects it also says whether it is a Replay, and which seats are Predicted.
	Step = lockstep.Step
	// SeatSet is a set of seat numbers.
	SeatSet = lockstep.SeatSet
	// Predictor guesses a seat's input from its last one, and appends it to guess:
	//
	//	func(guess []byte, seat int, last []byte, age int) []byte
	Predictor = lockstep.Predictor
	// Request is one thing that Room.Plan asks of the game: Do this, with Frame.
	Request = lockstep.Request
	// Action is what a Request asks for.
	Action = lockstep.Action
	// NondeterminismError is the finding of Options.SelfTest: a Frame and an Offset.
	NondeterminismError = lockstep.NondeterminismError
)

// The actions of a Request.
const (
	DoSave = lockstep.DoSave // keep a copy of the state as Frame, and call Room.Saved
	DoLoad = lockstep.DoLoad // go back to the copy of Frame
	DoStep = lockstep.DoStep // simulate the Step
)
