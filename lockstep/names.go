package lockstep

import "github.com/tandem/tandem/internal/rollback"

// These are the engine's own types, which a room uses too. Follow a link for the details of each field.
type (
	// Rules are the TickRate, the prediction Window and SaveConfirmedOnly, which all peers must share. See [rollback.Rules].
	Rules = rollback.Rules
	// Tick is the outcome of one Advance: the Requests to carry out, the Frame that the game is then at, and
	// when the Next call is due. See [rollback.Tick].
	Tick = rollback.Tick
	// Request is one thing that the game must do: the Action to Do, and the Step that it is about. See [rollback.Request].
	Request = rollback.Request
	// Action is what a Request asks for.
	Action = rollback.Action
	// Step is one Frame to simulate, with the Inputs of every seat. See [rollback.Step].
	Step = rollback.Step
	// Change says that in a Step a Seat is taken or given up by a Peer. See [rollback.Change].
	Change = rollback.Change
	// Command is the Data that a Seat has sent to be stepped exactly once. See [rollback.Command].
	Command = rollback.Command
	// ChangeKind tells changes apart.
	ChangeKind = rollback.ChangeKind
	// SeatSet is a set of seat numbers, with the methods Has, Len and All.
	SeatSet = rollback.SeatSet
	// Desync names the first saved Frame that differs between us and a Peer.
	Desync = rollback.Desync
	// Predictor guesses an input that has not arrived. See [rollback.Predictor].
	Predictor = rollback.Predictor
	// Merger combines an input that reached a serving host too late with a later one. See [rollback.Merger].
	Merger = rollback.Merger
	// Stats counts Rollbacks, ReplayedFrames and Stalls, and has the InputDelay.
	Stats = rollback.Stats
	// PeerStats describes the link to one other peer: RTT, Jitter, our Lead in frames, and when it was last Heard.
	PeerStats = rollback.PeerStats
)

// The actions of a Request.
const (
	DoSave  = rollback.DoSave  // keep a copy of the state as Frame, unless ChecksumOnly, and report its checksum with Saved
	DoLoad  = rollback.DoLoad  // go back to the copy of Frame, which is State if that is set
	DoStep  = rollback.DoStep  // simulate the Step
	DoShare = rollback.DoShare // hand over the copy of Frame, which the match needs, usually for another peer
)

// The kinds of a Change.
const (
	SeatJoined   = rollback.SeatJoined
	SeatAbsent   = rollback.SeatAbsent
	SeatReturned = rollback.SeatReturned
	SeatLeft     = rollback.SeatLeft
)

// Limits of a match.
const (
	MaxSeats      = rollback.MaxSeats      // 16
	MaxInput      = rollback.MaxInput      // 256 bytes, for one seat and frame
	MinTickRate   = rollback.MinTickRate   // 10
	MaxTickRate   = rollback.MaxTickRate   // 240
	MaxWindow     = rollback.MaxWindow     // 120 frames
	MaxInputDelay = rollback.MaxInputDelay // 60 frames
	MaxPacket     = rollback.MaxPacket     // 1,100 bytes
	MaxCommand    = rollback.MaxCommand    // 32 KiB
)

// The causes of errors, for errors.Is.
var (
	ErrInvalid   = rollback.ErrInvalid   // a setting or an input is out of range
	ErrUsage     = rollback.ErrUsage     // a call came out of order, and has changed nothing
	ErrBacklog   = rollback.ErrBacklog   // a command was not sent, because too many are under way
	ErrMalformed = rollback.ErrMalformed // a packet is not one that a Session would send
)
