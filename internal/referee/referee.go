package referee

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/tandem/tandem/lockstep"
)

// Referee follows one match. The zero value is ready.
type Referee struct {
	final []result                    // by frame
	given [lockstep.MaxSeats][][]byte // by frame; nil before the seat's first input
}

// result is a step and the state that it led to.
type result struct {
	inputs [][]byte
	hash   uint64
}

// Frames is the most that any peer has confirmed.
func (r *Referee) Frames() int { return len(r.final) }

// Game is one peer's copy of the game.
type Game struct {
	// Saves counts the calls of Save.
	Saves int

	referee   *Referee
	frame     int
	hash      uint64
	reached   int
	confirmed int
	stepped   []result // from frame confirmed on
	err       error
}

// NewGame returns a game in state 0.
func (r *Referee) NewGame() *Game { return &Game{referee: r} }

// Frame is the state that the game is in.
func (g *Game) Frame() int { return g.frame }

// Confirmed is the last figure given to Check.
func (g *Game) Confirmed() int { return g.confirmed }

// Save implements lockstep.Game.
func (g *Game) Save(buf []byte) []byte {
	g.Saves++
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(buf, uint64(g.frame)), g.hash)
}

// Load implements lockstep.Game.
func (g *Game) Load(state []byte) error {
	if len(state) != 16 {
		return errors.New("not a state of this game")
	}
	g.frame, g.hash = int(binary.LittleEndian.Uint64(state)), binary.LittleEndian.Uint64(state[8:])
	return nil
}

// Step implements lockstep.Game.
func (g *Game) Step(s lockstep.Step) {
	if s.Frame != g.frame || s.Replay != (s.Frame < g.reached) {
		g.fail("step %d, replay %v, came in state %d after reaching %d", s.Frame, s.Replay, g.frame, g.reached)
		return
	}
	g.hash = next(g.hash, s.Inputs)
	g.frame++
	g.reached = max(g.reached, g.frame)
	if s.Frame < g.confirmed {
		if !equal(s.Inputs, g.referee.final[s.Frame].inputs) {
			g.fail("confirmed frame %d was replayed with other inputs", s.Frame)
		}
		return
	}
	inputs := slices.Clone(s.Inputs)
	for seat, input := range inputs {
		inputs[seat] = bytes.Clone(input)
		if gave := g.referee.gave(seat, s.Frame); gave != nil && !s.Predicted.Has(seat) && !bytes.Equal(gave, input) {
			g.fail("frame %d has %x for seat %d, which gave %x, and does not call it predicted", s.Frame, input, seat, gave)
		}
	}
	g.stepped = append(g.stepped[:s.Frame-g.confirmed], result{inputs, g.hash})
}

func (g *Game) fail(format string, args ...any) {
	if g.err == nil {
		g.err = fmt.Errorf(format, args...)
	}
}

// next is FNV-1a over the inputs and their lengths.
func next(hash uint64, inputs [][]byte) uint64 {
	const prime = 1099511628211
	for _, input := range inputs {
		hash = (hash ^ uint64(len(input)+1)) * prime
		if input == nil {
			hash++
		}
		for _, b := range input {
			hash = (hash ^ uint64(b)) * prime
		}
	}
	return hash
}

func equal(a, b [][]byte) bool {
	return slices.EqualFunc(a, b, func(x, y []byte) bool { return bytes.Equal(x, y) && (x == nil) == (y == nil) })
}

// Gave records that a seat's input was taken for the frames up to this one.
func (r *Referee) Gave(seat, frame int, input []byte) {
	given := &r.given[seat]
	if len(*given) == 0 {
		*given = make([][]byte, frame)
	}
	for input = append([]byte{}, input...); len(*given) <= frame; {
		*given = append(*given, input)
	}
}

func (r *Referee) gave(seat, frame int) []byte {
	if frame < len(r.given[seat]) {
		return r.given[seat][frame]
	}
	return nil
}

// Check takes what a tick says of the game, after its requests are carried out.
// It returns the first broken promise of the match so far.
func (g *Game) Check(frame, confirmed, window int) error {
	if frame != g.frame || confirmed < g.confirmed || confirmed > frame || frame-confirmed > window {
		g.fail("told frame %d, confirmed %d, in state %d, confirmed %d, with a window of %d", frame, confirmed, g.frame, g.confirmed, window)
	}
	for ; g.err == nil && g.confirmed < confirmed; g.confirmed++ {
		g.confirm(g.stepped[0])
		g.stepped = g.stepped[1:]
	}
	return g.err
}

func (g *Game) confirm(step result) {
	r, frame := g.referee, g.confirmed
	if frame == len(r.final) {
		var before uint64
		if frame > 0 {
			before = r.final[frame-1].hash
		}
		r.final = append(r.final, result{step.inputs, next(before, step.inputs)})
	}
	if offline := r.final[frame]; offline.hash != step.hash {
		g.fail("confirmed frame %d has inputs %x and differs from the offline run of %x", frame, step.inputs, offline.inputs)
	}
	for seat, input := range step.inputs {
		if gave := r.gave(seat, frame); gave != nil && !bytes.Equal(gave, input) {
			g.fail("confirmed frame %d has %x for seat %d, which gave %x", frame, input, seat, gave)
		}
	}
}
