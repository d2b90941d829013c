package rpc

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// A large state bypasses encoding/json in both directions. That package would scan
// it four times on the way in, for so long that the others would take this player for
// silent, and would keep a buffer of its size for good on the way out.

// longLineBytes is the length above which that is worth doing, and the size of each write of a state.
const longLineBytes = 64 << 10

// cutStates maps the stand-ins in a line to the JSON strings that they replace.
type cutStates map[string][]byte

// An unescaped quote cannot be inside a string, so this finds only members.
var stateMember = regexp.MustCompile(`"state"\s*:\s*"`)

// cutOutStates returns a long line with a stand-in for each state, and a short one as it is.
func cutOutStates(line []byte) (text []byte, states cutStates) {
	for len(line) > longLineBytes && len(text) <= maxTextBytes {
		member := stateMember.FindIndex(line)
		if member == nil {
			break
		}
		length := bytes.IndexByte(line[member[1]:], '"')
		if length < 0 {
			break
		}
		if states == nil {
			states = cutStates{}
		}
		from := member[1] - 1
		to := member[1] + length + 1
		standIn := fmt.Sprintf(`"#%d"`, len(states))
		states[standIn] = line[from:to]
		text = append(append(text, line[:from]...), standIn...)
		line = line[to:]
	}
	if states == nil {
		return line, nil
	}
	return append(text, line...), states
}

// decode returns the bytes of a state, given its JSON or its stand-in.
func (c cutStates) decode(value json.RawMessage) (state []byte, err error) {
	if original, ok := c[string(value)]; ok {
		value = original
	}
	switch {
	case !bytes.HasPrefix(value, []byte(`"`)):
		return nil, errors.New("it is not a string")
	case bytes.IndexByte(value, '\\') >= 0: // some encoders escape / or +
		err = json.Unmarshal(value, &state)
		return state, err
	}
	return base64.StdEncoding.AppendDecode(nil, value[1:len(value)-1])
}

// takeState removes the state from a result that has one, so that the reused result does not keep it alive.
func takeState(result any) (state []byte) {
	if a, ok := result.(*advanceResult); ok {
		state = a.state
		a.state = nil
	}
	return state
}

// writeJSON writes a value as one line. If there is a state, it goes into the value's empty "state".
func writeJSON(out io.Writer, value any, state []byte) error {
	if state == nil {
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	const member = `"state":"`
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	// The requests come last, after the world's notices, which have a "state" too.
	at := bytes.LastIndex(text, []byte(member)) + len(member)
	// A bufio.Writer keeps its first error for Flush.
	buffered := bufio.NewWriterSize(out, longLineBytes)
	_, _ = buffered.Write(text[:at])
	encoder := base64.NewEncoder(base64.StdEncoding, buffered)
	_, _ = encoder.Write(state)
	_ = encoder.Close()
	_, _ = buffered.Write(append(text[at:], '\n'))
	return buffered.Flush()
}
