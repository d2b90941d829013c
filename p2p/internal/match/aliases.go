package match

import (
	"github.com/tandem/tandem/p2p/internal/match/admission"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

type (
	Door    = control.Contact
	Streams = control.Streams
	Listing = admission.Listing
)

const (
	MaxGameName = control.MaxGameName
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
