package rpc

import (
	"bytes"
	"encoding/json"
	"errors"
)

// call is a JSON-RPC request. Without an ID it is a notification.
type call struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`

	states cutStates                   // valid as long as the line
	reply  func(result any, err error) // must be called once, from any goroutine
}

// response is the answer to a call with an ID.
type response struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  any             `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// decodeCall reads one line. With an error it still returns the ID, if the line
// has a usable one.
func decodeCall(line []byte) (call, error) {
	text, states := cutOutStates(line)
	c, err := decodeText(text)
	// Only an advance has states. Elsewhere, "state" is the name of one of the game's fields.
	if states != nil && !hasStates(c.Method) && (err == nil || len(line) <= maxTextBytes) {
		return decodeText(line)
	}
	c.states = states
	return c, err
}

func hasStates(method string) bool { return method == "advance" || method == inLookBack+"advance" }

func decodeText(text []byte) (call, error) {
	if len(text) > maxTextBytes {
		return call{}, errLineTooLong
	}
	var c call
	err := json.Unmarshal(text, &c)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return call{}, refuse(badJSON, "the line is not JSON: %v, at byte %d; send one whole message a line", syntax, syntax.Offset)
	}
	if c.ID != nil && !validID(c.ID) {
		return call{}, refuse(invalidRequest, `"id" must be a number or a string`)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return c, refuse(invalidRequest, "%q must be a string", wrong.Field)
	}
	switch {
	case err != nil:
		return c, refuse(invalidRequest, "a message must be one JSON object; send a batch as separate lines")
	case c.Version != "2.0":
		return c, refuse(invalidRequest, `the message lacks "jsonrpc": "2.0"`)
	case c.Method == "":
		return c, refuse(invalidRequest, `the message lacks a "method"`)
	}
	return c, nil
}

// validID tells a string, a number or null from other JSON by its first byte.
func validID(id json.RawMessage) bool {
	return !bytes.ContainsAny(id[:1], "{[tf")
}

// sameID compares values, since two encoders may spell one differently.
func sameID(a, b json.RawMessage) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && validID(a) && x == y
}
