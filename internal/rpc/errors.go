package rpc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// reason is an error's data.reason. Clients switch on it, so none may change.
type reason string

const (
	badJSON        reason = "bad_json"
	lineTooLong    reason = "line_too_long"
	invalidRequest reason = "invalid_request"
	unknownMethod  reason = "unknown_method"
	invalidParams  reason = "invalid_params"
	outOfOrder     reason = "out_of_order"
	busy           reason = "busy"
	cancelled      reason = "cancelled"
	badToken       reason = "bad_token"
	failed         reason = "failed"
)

var causes = []struct {
	err    error
	reason reason
}{
	{p2p.ErrBadCode, "bad_code"},
	{p2p.ErrNoRoom, "no_room"},
	{p2p.ErrRoomFull, "room_full"},
	{p2p.ErrMismatch, "mismatch"},
	{p2p.ErrRefused, "refused"},
	{p2p.ErrPassword, "wrong_password"},
	{p2p.ErrNotAdmitted, "not_admitted"},
	{p2p.ErrLimit, "node_limit"},
	{p2p.ErrNotHost, "not_host"},
	{p2p.ErrWrongNode, "wrong_node"},
	{p2p.ErrUnreachable, "unreachable"},
	{p2p.ErrPortInUse, "port_in_use"},
	{fs.ErrNotExist, "no_file"},
	{fs.ErrExist, "file_exists"},
	{p2p.ErrBadReplay, "bad_replay"},
	{p2p.ErrInvalid, invalidParams},
	{p2p.ErrUsage, outOfOrder},
	{p2p.ErrBacklog, busy},
	{p2p.ErrClosed, outOfOrder},
	{replica.ErrNoEntity, "no_entity"},
	{replica.ErrNotOwner, "not_owner"},
	{replica.ErrValue, "bad_value"},
	{replica.ErrBusy, busy},
	{replica.ErrSchema, invalidParams},
	{replica.ErrInvalid, invalidParams},
	{replica.ErrTooLarge, invalidParams},
	{handoff.ErrNoTerms, "no_terms"},
	{handoff.ErrSpectator, outOfOrder},
	{context.Canceled, cancelled},
}

// code is JSON-RPC's number for the reason.
func (r reason) code() int {
	switch r {
	case badJSON:
		return -32700
	case invalidRequest, lineTooLong:
		return -32600
	case unknownMethod:
		return -32601
	case invalidParams:
		return -32602
	default:
		return -32000
	}
}

// Error is why a call failed, as JSON-RPC's error object.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
	Data    struct {
		Reason reason `json:"reason"`
	} `json:"data"`
}

func (e *Error) Error() string { return e.Message }

// Reason is the word that clients switch on.
func (e *Error) Reason() string { return string(e.Data.Reason) }

func refuse(why reason, format string, args ...any) *Error {
	e := &Error{Code: why.code(), Message: fmt.Sprintf(format, args...)}
	e.Data.Reason = why
	return e
}

func asError(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	for _, cause := range causes {
		if errors.Is(err, cause.err) {
			return refuse(cause.reason, "%v", err)
		}
	}
	return refuse(failed, "%v", err)
}
