package rpc

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/tandem/tandem/p2p"
)

// advanceResult is a p2p.Tick and its requests in the wire format.
type advanceResult struct {
	Status     string       `json:"status"`
	InputFrame *int         `json:"input_frame"`
	Frame      int          `json:"frame"`
	Ahead      int          `json:"ahead"`
	From       int          `json:"from"`
	Fraction   float64      `json:"fraction"`
	Ticks      int          `json:"ticks"`
	Confirmed  int          `json:"confirmed"`
	KeepFrom   int          `json:"keep_from"`
	NextUS     int64        `json:"next_us"`
	Seats      []int        `json:"seats"`
	Setup      *setup       `json:"setup"`
	World      *worldUpdate `json:"world"`
	Events     []Event      `json:"events"`
	Requests   []request    `json:"requests"`

	steps []step // what Requests point to
	state []byte // of the load that has one, for writeJSON; a tick has one load of that kind at most
}

// setup is a Setup in the wire format.
type setup struct {
	Seed     string `json:"seed"`
	Settings []byte `json:"settings"`
}

// hexSeed is text, since many JSON readers keep only 53 bits of a number.
func hexSeed(seed uint64) string { return fmt.Sprintf("%016x", seed) }

type request struct {
	Do           string  `json:"do"`
	Frame        int     `json:"frame"`
	State        *string `json:"state,omitempty"` // empty if set; writeJSON fills it from advanceResult.state
	ChecksumOnly bool    `json:"checksum_only,omitzero"`
	*step                // nil unless it is a step
}

type step struct {
	Inputs    [][]byte  `json:"inputs"` // nil becomes null, and empty ""
	Replay    bool      `json:"replay"`
	CatchUp   bool      `json:"catch_up,omitzero"`
	Predicted []int     `json:"predicted"`
	Changes   []change  `json:"changes"`
	Commands  []command `json:"commands,omitempty"`
}

type command struct {
	Seat int    `json:"seat"`
	Data []byte `json:"data"`
}

type change struct {
	Type string  `json:"type"`
	Seat int     `json:"seat"`
	Peer int     `json:"peer"`
	Name *string `json:"name,omitempty"` // these two only if it has joined
	Data []byte  `json:"data,omitzero"`
}

func newChange(c p2p.Change) change {
	out := change{Type: string(c.Kind), Seat: c.Seat, Peer: c.Peer}
	if c.Kind == p2p.SeatJoined {
		out.Name = new(c.Name)
		out.Data = list(c.Data)
	}
	return out
}

// fill reuses a's memory, and shares the requests' inputs.
func (a *advanceResult) fill(f *Frame, world *worldUpdate) {
	tick, requests := &f.Tick, f.Requests
	*a = advanceResult{
		Status:     string(tick.Status),
		InputFrame: optional(tick.InputFrame),
		Frame:      tick.Frame,
		Ahead:      tick.Ahead,
		From:       tick.From,
		Fraction:   math.Round(tick.Fraction*1000) / 1000,
		Ticks:      tick.Ticks,
		Confirmed:  tick.Confirmed,
		KeepFrom:   tick.KeepFrom,
		NextUS:     tick.Next.Round(time.Microsecond).Microseconds(),
		Seats:      list(f.Seats),
		World:      world,
		Events:     list(f.Events),
		Requests:   list(a.Requests[:0]),
		steps:      slices.Grow(a.steps[:0], len(requests))[:len(requests)],
	}
	if f.Setup != nil {
		a.Setup = &setup{Seed: hexSeed(f.Setup.Seed), Settings: list(f.Setup.Settings)}
	}
	for i, r := range requests {
		out := request{Do: r.Do.String(), Frame: r.Frame, ChecksumOnly: r.ChecksumOnly}
		if r.Do == p2p.DoStep {
			a.steps[i].fill(r.Step)
			out.step = &a.steps[i]
		}
		if r.State != nil {
			out.State = new("")
			a.state = r.State
		}
		a.Requests = append(a.Requests, out)
	}
}

func (s *step) fill(from p2p.Step) {
	*s = step{Inputs: from.Inputs, Replay: from.Replay, CatchUp: from.CatchUp, Predicted: list(s.Predicted[:0]), Changes: list(s.Changes[:0])}
	for _, c := range from.Changes {
		s.Changes = append(s.Changes, newChange(c))
	}
	for _, c := range from.Commands {
		s.Commands = append(s.Commands, command(c))
	}
	for seat := range from.Inputs {
		if from.Predicted.Has(seat) {
			s.Predicted = append(s.Predicted, seat)
		}
	}
}

// list keeps an empty slice from being written as null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// optional is nil for -1, by which p2p says that a number does not apply.
func optional(n int) *int {
	if n < 0 {
		return nil
	}
	return new(n)
}
