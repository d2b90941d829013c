package p2p

import (
	"errors"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// The causes of errors, for errors.Is. The errors themselves add the details, and
// say what to do.
var (
	// ErrBadCode means that the text is not a room code or an invitation.
	ErrBadCode = code.ErrSyntax
	// ErrNoRoom means that the node knows no room by that code.
	ErrNoRoom = control.ErrNoRoom
	// ErrRoomFull means that the room has too few free seats, or takes no more spectators or
	// headless members.
	ErrRoomFull = control.ErrRoomFull
	// ErrMismatch means that the game, its Options.Schema or the protocol has another version there.
	ErrMismatch = control.ErrMismatch
	// ErrRefused means that the host will not have this peer: its game said so, or the
	// identity was removed from the room, or is in use.
	ErrRefused = control.ErrRefused
	// ErrPassword means that the room's is another, or that it has been tried with too many.
	ErrPassword = control.ErrPassword
	// ErrNotAdmitted means that the node does not serve this game, or wants another Options.Credential.
	ErrNotAdmitted = driver.ErrNotAdmitted
	// ErrLimit means that the node is at one of its limits, or about to stop. Later it may work.
	ErrLimit = driver.ErrLimit
	// ErrNotHost means that only the host may make this call.
	ErrNotHost = control.ErrNotHost
	// ErrUnreachable means that the node, or the room's host, does not answer.
	ErrUnreachable = control.ErrUnreachable
	// ErrWrongNode means that the node's key is not the one that its address pins.
	ErrWrongNode = driver.ErrWrongNode
	// ErrPortInUse means that Options.Listen is taken.
	ErrPortInUse = socket.ErrPortInUse
	// ErrInvalid means that an option, a rule or an argument is out of range. Packages lockstep,
	// replica and authority have the same error under this name.
	ErrInvalid = lockstep.ErrInvalid
	// ErrUsage means that a call came out of order. It has changed nothing.
	ErrUsage = lockstep.ErrUsage
	// ErrBacklog means that a command was not sent, because its seat has too many under way.
	ErrBacklog = lockstep.ErrBacklog
	// ErrBadReplay means that a file is unreadable, damaged, of a newer format, or no replay at all.
	ErrBadReplay = replay.ErrBad
	// ErrEnded is what Wait returns once Advance has reported that this peer is out.
	ErrEnded = errors.New("the match has ended for this peer")
	// ErrUndelivered, from Close, means that this peer has left without knowing that all its reliable
	// messages, entities, commands and requests had arrived.
	ErrUndelivered = errors.New("this peer has left before everything was delivered")
	// ErrClosed means that the Room has been closed.
	ErrClosed = errors.New("the room is closed")
)
