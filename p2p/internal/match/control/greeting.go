package control

import (
	"errors"
	"fmt"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/sync/replica"
)

// Protocols holds the version of everything that members send each other. Peers of different
// versions do not share a room, and are told so. docs/protocol.md has the rules.
var Protocols = wire.Versions{2}

// The reasons for which a join, or a host's order, fails. Package p2p documents them.
var (
	ErrRoomFull    = errors.New("the room is full")
	ErrMismatch    = errors.New("versions differ")
	ErrUnreachable = errors.New("no answer")
	ErrRefused     = errors.New("the host has refused this peer")
	ErrPassword    = errors.New("wrong password")
	ErrNoRoom      = errors.New("no room has this code")
	ErrNotHost     = errors.New("only the host may do that")
	ErrRolePassing = fmt.Errorf("%w, and its role is just passing to another", ErrNotHost)
)

// MaxGameName is in bytes.
const MaxGameName = 128

// Hello is a joiner's request to be let in.
type Hello struct {
	Protocols wire.Versions
	Game      string
	Schema    replica.Fingerprint `json:",omitempty"`
	Players   []roster.Profile
	Spectate  bool         `json:",omitzero"`
	Secret    *code.Secret `json:",omitempty"`
	Password  string       `json:",omitzero"`
	Keys      []byte
}

// Headless reports whether the joiner wants a vote and no seat.
func (h Hello) Headless() bool { return len(h.Players) == 0 && !h.Spectate }

// Welcome gives a new member a snapshot of the roster's log, the host's key share and, unless it is a
// spectator, the pepper of an open room's key.
type Welcome struct {
	Log, Keys []byte
	Pepper    []byte `json:",omitempty"`
}

// Refusal turns a joiner away. It carries facts, not prose, so that each side words its own errors.
type Refusal struct {
	Protocols           wire.Versions // in which the room can take a joiner
	Game                string
	Schema              replica.Fingerprint `json:",omitempty"`
	Players, Free       int
	Held                int    `json:",omitzero"`     // the seats that this identity holds, if it asks for another number
	Seatless            bool   `json:",omitzero"`     // this identity holds none, and asks for another role
	Headless, Vacancies int    `json:",omitzero"`     // the rule, and how many more it allows
	Duplicate           bool   `json:"Twin,omitzero"` // a running member has this identity
	Banned, Crowded     bool   `json:",omitzero"`
	Uninvited           bool   `json:",omitzero"` // the code's secret is wrong, so only Protocols is told beside this
	Password, Guessing  bool   `json:",omitzero"`
	Text                string `json:",omitzero"` // from the host's game
}

// Mismatch says why this host and that joiner cannot play together, or returns nil.
func (r Refusal) Mismatch(h Hello) error {
	switch {
	case !r.Protocols.Shares(h.Protocols):
		return fmt.Errorf("%w: the room speaks %v of the Tandem protocol, and this peer %v; update the older one", ErrMismatch, r.Protocols, h.Protocols)
	case r.Game != h.Game:
		return fmt.Errorf("%w: the host plays %.*q and this peer %q; use the same version of the game", ErrMismatch, MaxGameName, r.Game, h.Game)
	}
	if err := h.Schema.Compare(r.Schema); err != nil {
		return fmt.Errorf("%w: %w; use the same version of the game as the host", ErrMismatch, err)
	}
	return nil
}

// Explain words the error of the joiner that sent h.
func (r Refusal) Explain(h Hello) error {
	switch err := r.Mismatch(h); {
	case r.Uninvited && h.Secret == nil:
		return fmt.Errorf("%w: it lacks its last two groups of four; ask for the whole code", code.ErrSyntax)
	case r.Uninvited:
		return fmt.Errorf("%w: check its last two groups of four", ErrNoRoom)
	case err != nil:
		return err
	case r.Guessing:
		return fmt.Errorf("%w: the room has been tried with too many; wait a few seconds, and try again", ErrPassword)
	case r.Password && h.Password == "":
		return fmt.Errorf("%w: the room has one, and none was given", ErrPassword)
	case r.Password:
		return fmt.Errorf("%w: ask the host for the right one", ErrPassword)
	case r.Banned:
		return fmt.Errorf("%w: it was removed from this room", ErrRefused)
	case r.Duplicate:
		return fmt.Errorf("%w: another running peer in the room has the same identity; give each its own", ErrRefused)
	case r.Held != 0:
		return fmt.Errorf("%w: its identity holds %d seats in this room, and it asks for %d", ErrRefused, r.Held, len(h.Players))
	case r.Seatless:
		return fmt.Errorf("%w: its identity is in this room without a seat, and can only come back as it was: headless, or a spectator", ErrRefused)
	case r.Text != "":
		return fmt.Errorf("%w: %.*q", ErrRefused, roster.MaxReason, r.Text)
	case r.Crowded && h.Spectate:
		return fmt.Errorf("%w: it has %d spectators already", ErrRoomFull, roster.MaxSpectators)
	case h.Headless() && r.Vacancies <= 0:
		return fmt.Errorf("%w: its rule Headless allows %d joiners without a seat; ask the host for a room that allows more, or spectate", ErrRoomFull, r.Headless)
	case h.Spectate || h.Headless():
	case r.Free <= 0:
		return fmt.Errorf("%w: all %d seats are taken; ask the host for a room with more players", ErrRoomFull, r.Players)
	case r.Free < len(h.Players):
		return fmt.Errorf("%w: it has %d of %d seats free, and this peer needs %d", ErrRoomFull, r.Free, r.Players, len(h.Players))
	}
	return ErrRefused
}
