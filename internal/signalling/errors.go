package signalling

import (
	"errors"
	"fmt"
	"slices"
)

// Error is a reason for failing. Any two with the same Reason match in errors.Is.
type Error struct {
	Reason  string // a word that never changes, for programs and for the wire
	Message string // the cause and what to do, for people
}

func (e *Error) Error() string { return e.Message }

// Is reports whether target has the same reason.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Reason == e.Reason
}

// What a node may refuse a request with.
var (
	ErrNoRoom         = &Error{"no_room", "no room has this code: check the code, and that the host is running and uses the same node"}
	ErrNoHost         = &Error{"no_host", "the room is passing from one match to another: try again in a few seconds"}
	ErrRoomFull       = &Error{"room_full", "the node takes no more peers into this room: try again when some have left"}
	ErrNodeFull       = &Error{"node_full", "the node is full: try again later, or use another node"}
	ErrTaken          = &Error{"id_taken", "another peer in the room has drawn the same ID: join again"}
	ErrGuessing       = &Error{"too_many_codes", "too many wrong codes or passwords from this address: check them with the host, and try again in a minute"}
	ErrUnproven       = &Error{"unproven", "the registration is not signed with the room's key for this identity"}
	ErrVersion        = &Error{"protocol_version", "the node does not speak " + Spoken.String() + " of the rendezvous protocol: update the older of the two"}
	ErrBadMessage     = &Error{"bad_message", "a signalling message is malformed: check that the address is a Tandem node's"}
	ErrUnknownRequest = &Error{"unknown_request", "the node does not know this request: ask its operator to update it"}
	ErrTooLong        = &Error{"too_long", "a signalling message is longer than the node takes: ask its operator to raise the limit"}

	ErrCrowded      = &Error{"too_many_connections", "the node takes no more connections from this address: close some, or ask its operator to raise the limit"}
	ErrTooManyRooms = &Error{"too_many_rooms", "the node takes no more rooms from this address: close some, or ask its operator to raise the limit"}
	ErrTooOften     = &Error{"too_often", "this address asks for the list of rooms too often: try again in a few seconds"}
	ErrRelayBudget  = &Error{"relay_budget", "the node has spent this month's relay budget, so only direct matches work: turn relay-only off, or use another node"}
	ErrDraining     = &Error{"draining", "the node is about to stop: try again in a moment"}

	ErrWrongGame   = &Error{"game_not_served", "the node does not serve this game: check the game's name and version, or use another node"}
	ErrNoTunnels   = &Error{"no_tunnels", "the node does not serve tunnels: use another node"}
	ErrNotAdmitted = &Error{"not_admitted", "the node wants an access key or a token, and has not been given a good one: ask its operator"}
	ErrExpired     = &Error{"token_expired", "the token for the node has expired: get a new one"}
)

// What a client finds out by itself.
var (
	ErrBadAddress  = &Error{"bad_address", "not a node's address"}
	ErrUnreachable = &Error{"node_unreachable", "the node does not answer: check its address, that it is running, and that no firewall blocks its port"}
	ErrWrongNode   = &Error{"wrong_node", "the node's key is not the one in its address: ask its operator for the current address"}
	ErrForgedHost  = &Error{"forged_host", "the node named a member that does not hold the room's key: do not trust this node"}
	ErrClosed      = &Error{"closed", "the connection to the node was closed on this side"}
)

var refusals = []*Error{
	ErrNoRoom, ErrNoHost, ErrRoomFull, ErrNodeFull, ErrTaken, ErrGuessing, ErrUnproven, ErrVersion, ErrBadMessage, ErrUnknownRequest, ErrTooLong,
	ErrCrowded, ErrTooManyRooms, ErrTooOften, ErrRelayBudget, ErrDraining, ErrWrongGame, ErrNoTunnels, ErrNotAdmitted, ErrExpired,
}

// Reason returns the word for an error of this package, and "" for any other.
func Reason(err error) string {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Reason
	}
	return ""
}

// RefusalFor explains a node's refusal in our own words, as its are not to be trusted.
func RefusalFor(reason string) *Error {
	for _, e := range refusals {
		if e.Reason == reason {
			return e
		}
	}
	return &Error{"refused", fmt.Sprintf("the node refused, saying %.64q: ask its operator", reason)}
}

// EndsConnection reports whether a refusal is one that asking again cannot change.
func EndsConnection(err error) bool {
	return slices.ContainsFunc([]error{
		ErrGuessing, ErrUnproven, ErrVersion, ErrBadMessage, ErrTooLong, ErrNodeFull, ErrCrowded, ErrWrongGame, ErrNoTunnels, ErrNotAdmitted, ErrExpired,
	}, func(final error) bool { return errors.Is(err, final) })
}
