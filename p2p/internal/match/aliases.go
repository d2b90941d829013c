package match

import (
	"github.com/tandem/tandem/p2p/internal/match/admission"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

type (
	Event   = event.Event
	Tick    = game.Tick
	Report  = game.Report
	Door    = control.Contact
	Streams = control.Streams
	Listing = admission.Listing
)

const (
	MaxGameName     = control.MaxGameName
	Knocked         = event.Knocked
	Joined          = event.Joined
	SpectatorJoined = event.SpectatorJoined
	SpectatorLeft   = event.SpectatorLeft
	SeatRefused     = event.SeatRefused
	LobbyChanged    = event.LobbyChanged
	Loading         = event.Loading
	Held            = event.Held
	Resumed         = event.Resumed
	Finished        = event.Finished
	Repaired        = event.Repaired
	RepairFailed    = event.RepairFailed
	ReportFailed    = event.ReportFailed
	Started         = event.Started
	Absent          = event.Absent
	Returned        = event.Returned
	Left            = event.Left
	HostChanged     = event.HostChanged
	TopologyChanged = event.TopologyChanged
	Split           = event.Split
	CodeChanged     = event.CodeChanged
	Transfer        = event.Transfer
	TransferFailed  = event.TransferFailed
	Desync          = event.Desync
	PathChanged     = event.PathChanged
	NodeRefused     = event.NodeRefused
	NodeRestored    = event.NodeRestored
	Ended           = event.Ended
	StateTooLarge   = event.StateTooLarge
	Diverging       = event.Diverging
	Stranded        = event.Stranded
	Broken          = event.Broken
)

var (
	ErrRoomFull    = control.ErrRoomFull
	ErrMismatch    = control.ErrMismatch
	ErrUnreachable = control.ErrUnreachable
	ErrRefused     = control.ErrRefused
	ErrPassword    = control.ErrPassword
	ErrNoRoom      = control.ErrNoRoom
	ErrNotHost     = control.ErrNotHost
)
