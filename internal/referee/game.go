package referee

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/tandem/tandem/lockstep"
)

// Game is one peer's copy of the game.
type Game struct {
	// Padding is added to each saved state.
	Padding []byte
	// Epoch, if set, names the peers that this one must agree with.
	Epoch func() uint64

	// Saves counts the calls of Save, and Transfers the states that came from others.
	Saves, Transfers int
	// Missed counts inputs that were taken, or stepped as no guess, and then confirmed as
	// others. Only a serving host may cause that.
	Missed int
	// Retracted counts frames that were stepped with commands, and then without. Only the loss of a host or of
	// this peer's presence may cause that.
	Retracted int
	// Changes are those of the confirmed steps, and Last is the newest of them.
	Changes []Change
	Last    lockstep.Step

	state
	referee   *Referee
	buffers   map[*byte]bool // that Save has filled
	flawAt    int
	flawBy    uint8
	reached   int
	confirmed int
	offline   state    // after the confirmed steps
	own       record   // likewise
	stepped   []result // from frame confirmed on
	given     [lockstep.MaxSeats]given
	commands  commands
	err       error
}

// Change is a change of a seat, with its frame.
type Change struct {
	lockstep.Change
	Frame int
}

type state struct {
	frame   int
	hash    uint64
	present lockstep.SeatSet
	flaw    uint8 // changes the checksum, and nothing else
}

const stateSize = 19

// result is a step and the hash that it led to.
type result struct {
	lockstep.Step
	hash uint64
}

// given are a seat's inputs that are not yet confirmed.
type given struct {
	from   int
	inputs [][]byte
}

// NewGame returns a game in state 0.
func (r *Referee) NewGame() *Game { return &Game{referee: r, buffers: map[*byte]bool{}, flawAt: -1} }

// Reset puts the game back in state 0, for another match.
func (g *Game) Reset() {
	fresh := g.referee.NewGame()
	fresh.Padding, fresh.Epoch, fresh.err = g.Padding, g.Epoch, g.err
	*g = *fresh
}

// Corrupt makes the game's next new step go wrong, as a bug would. It returns the first
// state that will differ.
func (g *Game) Corrupt(by uint8) int {
	g.flawAt, g.flawBy = max(g.reached, g.frame), by
	return g.flawAt + 1
}

// Flaw is the sum of the corruptions that the state has suffered.
func (g *Game) Flaw() uint8 { return g.flaw }

// Frame is the state that the game is in.
func (g *Game) Frame() int { return g.frame }

// Confirmed is the last figure given to Check.
func (g *Game) Confirmed() int { return g.confirmed }

// Save implements lockstep.Game.
func (g *Game) Save(buf []byte) []byte {
	g.Saves++
	le := binary.LittleEndian
	buf = le.AppendUint16(le.AppendUint64(le.AppendUint64(buf, uint64(g.frame)), g.hash), uint16(g.present))
	buf = append(append(buf, g.flaw), g.Padding...)
	g.buffers[&buf[0]] = true
	return buf
}

// Summing is a Game with a checksum of its own.
type Summing struct{ *Game }

// StateChecksum implements lockstep.Checksummer.
func (s Summing) StateChecksum() uint64 { return s.hash + uint64(s.flaw) }

// Load implements lockstep.Game.
func (g *Game) Load(b []byte) error {
	if len(b) < stateSize || !bytes.Equal(b[stateSize:], g.Padding) {
		return errors.New("not a state of this game")
	}
	g.state = decode(b)
	if !g.buffers[&b[0]] {
		g.buffers[&b[0]] = true
		g.Transfers++
		g.confirmed, g.offline, g.flawAt = g.frame, g.state, -1
		g.stepped, g.own, g.given = nil, nil, [lockstep.MaxSeats]given{}
		g.ForgetCommands()
	}
	return nil
}

// DescribeState implements lockstep.Describer. Without it a desync report would take loads, which count as transfers.
func (g *Game) DescribeState(b []byte) any {
	if len(b) < stateSize {
		return nil
	}
	return decode(b)
}

func decode(b []byte) state {
	le := binary.LittleEndian
	return state{int(le.Uint64(b)), le.Uint64(b[8:]), lockstep.SeatSet(le.Uint16(b[16:])), b[18]}
}

// Step implements lockstep.Game.
func (g *Game) Step(s lockstep.Step) {
	if s.Frame != g.frame || s.Replay != (s.Frame < g.reached) {
		g.fail("step %d, replay %v, came in state %d after reaching %d", s.Frame, s.Replay, g.frame, g.reached)
		return
	}
	g.step(s)
	if s.Frame == g.flawAt {
		g.flaw += g.flawBy
	}
	g.reached = max(g.reached, g.frame)
	for seat, input := range s.Inputs {
		if (input != nil) != g.present.Has(seat) {
			g.fail("frame %d has inputs %x, and the changes so far leave seats %b present", s.Frame, s.Inputs, g.present)
		}
	}
	at := s.Frame - g.confirmed
	if at < 0 {
		if !g.own.note(s.Frame, g.hash) {
			g.fail("confirmed frame %d was replayed differently", s.Frame)
		}
		return
	}
	if at == len(g.stepped) {
		g.stepped = append(g.stepped, result{})
	}
	for seat, was := range g.stepped[at].Inputs {
		if !g.stepped[at].Predicted.Has(seat) && differ(was, s.Inputs[seat]) {
			g.Missed++
		}
	}
	if was := g.stepped[at].Commands; len(was) > 0 && len(s.Commands) == 0 {
		g.Retracted++
	}
	g.stepped[at] = result{clone(s), g.hash}
}

func differ(a, b []byte) bool { return a != nil && b != nil && !bytes.Equal(a, b) }

func clone(s lockstep.Step) lockstep.Step {
	s.Inputs = slices.Clone(s.Inputs)
	s.Changes = slices.Clone(s.Changes)
	all := make([]byte, 0, 4*len(s.Inputs))
	for seat, input := range s.Inputs {
		if input != nil {
			all = append(all, input...)
			s.Inputs[seat] = all[len(all)-len(input):]
		}
	}
	return s
}

// step hashes a step, by FNV-1a.
func (st *state) step(s lockstep.Step) {
	add := func(n int) { st.hash = (st.hash ^ uint64(n)) * 1099511628211 }
	add(int(s.Seed>>33) + len(s.Settings))
	for _, c := range s.Changes {
		add(c.Seat<<16 | c.Peer<<8 | len(c.Kind))
		for _, b := range append([]byte(c.Name), c.Data...) {
			add(int(b))
		}
		st.present &^= 1 << c.Seat
		if c.Kind == lockstep.SeatJoined || c.Kind == lockstep.SeatReturned {
			st.present |= 1 << c.Seat
		}
	}
	for _, input := range s.Inputs {
		add(len(input) + 1)
		for _, b := range input {
			add(int(b))
		}
	}
	for _, c := range s.Commands {
		add(c.Seat<<16 | len(c.Data))
		for _, b := range c.Data[:min(len(c.Data), commandHeader)] {
			add(int(b))
		}
	}
	st.frame++
}

func (g *Game) fail(format string, args ...any) {
	if g.err == nil {
		g.err = fmt.Errorf(format, args...)
	}
}

// Gave records that a seat's input was taken for the frames up to this one.
func (g *Game) Gave(seat, frame int, input []byte) {
	given := &g.given[seat]
	if given.inputs == nil {
		given.from = frame
	}
	for input = append([]byte{}, input...); given.from+len(given.inputs) <= frame; {
		given.inputs = append(given.inputs, input)
	}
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
	g.offline.step(step.Step)
	if g.offline.hash != step.hash {
		g.fail("confirmed frame %d differs from an offline run of the confirmed inputs", step.Frame)
	}
	var epoch uint64
	if g.Epoch != nil {
		epoch = g.Epoch()
	}
	if err := g.referee.compare(epoch, step.Frame, step); err != nil {
		g.fail("%w", err)
	}
	g.own.note(step.Frame, step.hash)
	g.confirmCommands(step.Step)
	g.Last = step.Step
	for _, c := range step.Changes {
		g.Changes = append(g.Changes, Change{c, step.Frame})
	}
	for seat, input := range step.Inputs {
		for given := &g.given[seat]; len(given.inputs) > 0 && given.from <= step.Frame; given.from++ {
			if given.from == step.Frame && differ(given.inputs[0], input) {
				g.Missed++
			}
			given.inputs = given.inputs[1:]
		}
	}
}
