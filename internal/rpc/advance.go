package rpc

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/tandem/tandem/p2p"
)

const maxInputBytes = 256

type advanceParams struct {
	Inputs    []*string     `json:"inputs"` // not [][]byte, whose errors name no field
	Checksums []checksum    `json:"checksums"`
	States    []sharedState `json:"states"`
}

type checksum struct {
	Frame    *integer `json:"frame"`
	Checksum string   `json:"checksum"`
}

type sharedState struct {
	Frame *integer        `json:"frame"`
	State json.RawMessage `json:"state"`
}

func (p *Peer) advance(c call, params *advanceParams) (any, error) {
	st, err := p.stayFor(c.forLookBack())
	if err != nil {
		return nil, err
	}

	// All is checked before the room hears of any of it, so that a refused call
	// can be sent again.
	inputs, err := params.inputs(st.inputCount(len(params.Inputs)))
	if err != nil {
		return nil, err
	}
	owed := slices.Clone(st.room.Owed())
	sums, err := params.sums(owed)
	if err != nil {
		return nil, err
	}
	states, err := params.states(st.shares, c.states)
	if err != nil {
		return nil, err
	}
	if err := st.plan(inputs, owed, sums, states); err != nil {
		return nil, err
	}
	return st.answer(), nil
}

// inputCount is how many inputs an advance must have. A match without rollback can do without.
func (st *stay) inputCount(given int) int {
	if given == 0 && st.room.Rules().NoRollback {
		return 0
	}
	return len(st.room.Seats())
}

// plan gives the room the checksums and states that it asked for, and advances it. It fills in the frame and the update.
func (st *stay) plan(inputs [][]byte, owed []int, sums []uint64, states [][]byte) error {
	if st.world != nil || len(st.components) > 0 {
		st.openWorld().endSteps()
	}
	for i, frame := range owed {
		if err := st.room.Saved(frame, sums[i]); err != nil {
			return err
		}
	}
	for i, frame := range st.shares {
		if err := st.room.Shared(frame, states[i]); err != nil {
			return err
		}
	}
	st.shares = nil
	tick, requests, err := st.room.Plan(inputs...)
	if err != nil {
		return err
	}
	st.note(tick, requests)
	st.effects.follow(tick, requests)
	f := &st.frame
	*f = Frame{Tick: tick, Requests: requests, Seats: st.room.Seats(), Events: f.Events[:0], Setup: st.firstSetup(requests), World: f.World[:0]}
	for _, e := range tick.Events {
		f.Events = append(f.Events, newEvent(e, st.room.Code))
	}
	f.Events = append(f.Events, st.failures.take()...)
	st.update = nil
	// Once it is opened, a world costs time in every tick. So a game without a schema gets none until a message comes.
	if len(st.components) > 0 || tick.Messages > 0 {
		st.update = st.openWorld().update()
	}
	return nil
}

// answer puts the frame and the update of the last advance in the wire format.
func (st *stay) answer() *advanceResult {
	st.result.fill(&st.frame, st.update)
	return &st.result
}

// note keeps what the next advance must know of this one.
func (st *stay) note(tick p2p.Tick, requests []p2p.Request) {
	if st.garbage > 0 && st.release != nil {
		st.release(st.garbage)
	}
	st.ended, st.garbage = tick.Status == p2p.Ended, 0
	st.setupSent = st.setupSent && tick.Status != p2p.Waiting
	for _, r := range requests {
		if r.Do == p2p.DoShare {
			st.shares = append(st.shares, r.Frame)
		}
	}
	for _, e := range tick.Events {
		if e.Type == p2p.Transfer && e.Done == e.Total {
			st.garbage += e.Total
		}
	}
}

// firstSetup returns the match's setup along with its first requests, and otherwise nil.
func (st *stay) firstSetup(requests []p2p.Request) *Setup {
	if st.setupSent || len(requests) == 0 {
		return nil
	}
	st.setupSent = true
	// A step is the surer source: the lobby may be a match ahead of a spectator.
	if i := slices.IndexFunc(requests, func(r p2p.Request) bool { return r.Do == p2p.DoStep }); i >= 0 {
		return &Setup{requests[i].Seed, requests[i].Settings}
	}
	lobby := st.room.Lobby()
	return &Setup{lobby.Seed, lobby.Settings}
}

func (p advanceParams) inputs(seats int) ([][]byte, error) {
	if len(p.Inputs) != seats {
		return nil, refuse(invalidParams, `parameter "inputs" has %d entries; give one for each of your seats, which is %d`, len(p.Inputs), seats)
	}
	inputs := make([][]byte, seats)
	for i, text := range p.Inputs {
		if text == nil {
			return nil, refuse(invalidParams, `"inputs"[%d] is null; send "" for an empty input`, i)
		}
		input, err := base64.StdEncoding.DecodeString(*text)
		if err != nil {
			return nil, refuse(invalidParams, `"inputs"[%d]: %v; use the standard alphabet, with padding`, i, err)
		}
		if len(input) > maxInputBytes {
			return nil, refuse(invalidParams, `"inputs"[%d] has %d bytes; an input holds at most %d`, i, len(input), maxInputBytes)
		}
		inputs[i] = input
	}
	return inputs, nil
}

func (p advanceParams) sums(owed []int) ([]uint64, error) {
	if !slices.EqualFunc(p.Checksums, owed, func(c checksum, frame int) bool { return c.Frame != nil && int(*c.Frame) == frame }) {
		return nil, refuse(invalidParams, `parameter "checksums" must have one entry for each save in the last answer, in order: frames %v`, owed)
	}
	sums := make([]uint64, len(owed))
	for i, c := range p.Checksums {
		var err error
		sums[i], err = strconv.ParseUint(c.Checksum, 16, 64)
		if err != nil {
			return nil, refuse(invalidParams, `"checksums"[%d] has the "checksum" %.40q; give 1 to 16 hex digits`, i, c.Checksum)
		}
	}
	return sums, nil
}

func (p advanceParams) states(owed []int, large cutStates) ([][]byte, error) {
	if !slices.EqualFunc(p.States, owed, func(s sharedState, frame int) bool { return s.Frame != nil && int(*s.Frame) == frame }) {
		return nil, refuse(invalidParams, `parameter "states" must have one entry for each share in the last answer, in order: frames %v`, owed)
	}
	states := make([][]byte, len(owed))
	for i, s := range p.States {
		var err error
		states[i], err = large.decode(s.State)
		if err != nil {
			return nil, refuse(invalidParams, `"states"[%d] has a bad "state": %v; use base64 in the standard alphabet, with padding`, i, err)
		}
	}
	return states, nil
}
