package sidecar

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime/debug"
)

// A large state goes around encoding/json in both directions. That package would scan
// it four times on the way in, for so long that the others would take this player for
// silent, and would keep a buffer of its size for good on the way out.

// cutStates maps the stand-ins in a line to the JSON strings that they replace.
type cutStates map[string][]byte

// An unescaped quote cannot be inside a string, so this finds only members.
var stateMember = regexp.MustCompile(`"state"\s*:\s*"`)

// cut returns a long line with a stand-in for each state, and a short one as it is.
func cut(line []byte) (text []byte, states cutStates) {
	for len(line) > pieceBytes && len(text) <= maxTextBytes {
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
		from, to, standIn := member[1]-1, member[1]+length+1, fmt.Sprintf(`"#%d"`, len(states))
		states[standIn] = line[from:to]
		text, line = append(append(text, line[:from]...), standIn...), line[to:]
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

// writeWithState writes an answer, and fills its one empty "state" on the way.
func writeWithState(out io.Writer, message *answer, state []byte) error {
	const member = `"state":"`
	text, err := json.Marshal(message)
	if err != nil {
		return err
	}
	// The requests come last, after the world's notices, which have a "state" too.
	at := bytes.LastIndex(text, []byte(member)) + len(member)
	// A bufio.Writer keeps its first error for Flush.
	buffered := bufio.NewWriterSize(out, pieceBytes)
	_, _ = buffered.Write(text[:at])
	encoder := base64.NewEncoder(base64.StdEncoding, buffered)
	_, _ = encoder.Write(state)
	_ = encoder.Close()
	_, _ = buffered.Write(append(text[at:], '\n'))
	return buffered.Flush()
}

// release hands memory back to the system, if the bytes that have just become garbage
// are many. Play allocates so little that they would otherwise lie for minutes.
func release(garbage int) {
	if garbage > 8<<20 {
		go debug.FreeOSMemory()
	}
}
