package rpc

import (
	"bytes"
	"slices"

	"github.com/tandem/tandem/p2p"
)

// Turn is the parameters of advance, for a caller in this process. None of its memory is kept.
type Turn struct {
	LookBack bool
	Inputs   [][]byte
	// Checksums and States answer the last Frame's saves and shares, in order.
	Checksums []uint64
	States    [][]byte
}

// Frame is the result of advance, for a caller in this process. It is valid until the next call of the Peer.
type Frame struct {
	Tick     p2p.Tick
	Requests []p2p.Request
	Seats    []int
	Events   []Event
	// Setup is set in the first Frame of a match that has requests.
	Setup *Setup
	// World is JSON, or empty.
	World []byte
}

// Setup is what is the same in every step of a match, and so is given only once.
type Setup struct {
	Seed     uint64
	Settings []byte
}

// Advance is the method advance, without JSON.
func (p *Peer) Advance(turn *Turn) (*Frame, *Error) {
	st, err := p.stayFor(turn.LookBack)
	if err == nil {
		err = st.turn(turn)
	}
	if err != nil {
		return nil, asError(err)
	}
	return &st.frame, nil
}

func (st *stay) turn(turn *Turn) error {
	owed := st.room.Owed()
	seats := st.inputCount(len(turn.Inputs))
	switch {
	case len(turn.Inputs) != seats:
		return refuse(invalidParams, "there are %d inputs; give one for each of your seats, which is %d", len(turn.Inputs), seats)
	case slices.ContainsFunc(turn.Inputs, func(input []byte) bool { return len(input) > maxInputBytes }):
		return refuse(invalidParams, "an input holds at most %d bytes", maxInputBytes)
	case len(turn.Checksums) != len(owed) || len(turn.States) != len(st.shares):
		return refuse(invalidParams, "there are %d checksums and %d states; the last advance asked for %d and %d", len(turn.Checksums), len(turn.States), len(owed), len(st.shares))
	}
	var states [][]byte
	for _, state := range turn.States {
		states = append(states, slices.Clone(state)) // the room keeps it
	}
	st.owed = append(st.owed[:0], owed...)
	if err := st.plan(turn.Inputs, st.owed, turn.Checksums, states); err != nil || st.update == nil {
		return err
	}
	text := bytes.NewBuffer(st.frame.World)
	err := writeJSON(text, st.update, nil)
	st.frame.World = bytes.TrimSpace(text.Bytes())
	return err
}

// AppendFrame adds the last Frame as the method advance would have answered it, but for the state of a load.
func (p *Peer) AppendFrame(b []byte, lookBack bool) ([]byte, *Error) {
	st, err := p.stayFor(lookBack)
	if err != nil {
		return b, asError(err)
	}
	result := st.answer()
	takeState(result)
	if result.usual() && !slices.ContainsFunc(result.Requests, func(r request) bool { return r.State != nil }) {
		return result.appendTo(b), nil
	}
	text := bytes.NewBuffer(b)
	if err := writeJSON(text, result, nil); err != nil {
		return b, asError(err)
	}
	return bytes.TrimSpace(text.Bytes()), nil
}
