// Package game is the game's side of a match: what it has been told so far, and what it still owes. That can
// be behind the room: by one call when a match ends, and by minutes for a spectator with a delay.
package game

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match/event"
)

// Tick is the outcome of one Advance. Its slices are valid until the next.
type Tick struct {
	rollback.Tick
	// Stable is the first frame that a later barrier might still undo, at most Confirmed.
	Stable int
	// Stopped and CatchingUp are from rollback.Session.Standing.
	Stopped, CatchingUp bool
	// Paused is Stopped, unless the match is about to finish.
	Paused, Ended bool
	// MostStates is how many saved states the game may need at once.
	MostStates int
	Events     []event.Event
	Report     *Report
}

// Report is what an outvoted member knows of a desync.
type Report struct {
	// Frame is the first state that differed. Own and Right are of StateFrame, which is the
	// same unless one side no longer had it.
	Frame, StateFrame int
	Peer, Donor       int
	Own, Right        []byte
	// Inputs are by frame, from InputsFrom, and by seat.
	InputsFrom int
	Inputs     [][][]byte
	// Commands are those of the same frames, by frame.
	Commands map[int][]rollback.Command
}

// Status is how our own game stands, for the parts of a match that depend on it.
type Status struct {
	// Session is nil between matches.
	Session *rollback.Session
	// Tick is the last that the game was given.
	Tick *Tick
	Flags
}

// Flags are apart from the rest of a Status because Go keeps only a struct of up to four fields in registers, and
// the parts ask for a Status several times a frame.
type Flags struct {
	// Running means that the match has started here, so that the game has to keep calling Advance.
	Running bool
	// Ended means that we are out of the room.
	Ended bool
	// Loading means that the game has yet to say that it has loaded the match.
	Loading bool
	// Sharing means that the game owes us a state that it was asked to share.
	Sharing bool
}

// checksum names a saved state. The zero value names none.
type checksum struct {
	known bool
	frame int
	sum   uint32
}

// contradicts reports whether two states are of one frame, and differ.
func (c checksum) contradicts(other checksum) bool {
	return c.known && other.known && c.frame == other.frame && c.sum != other.sum
}

// View is the room as the game has been told of it.
type View struct {
	// Tick is the last that the game was given, and Session the one that made it.
	Tick    Tick
	Session *rollback.Session
	// Seats are ours, in the order in which the game gives their inputs.
	Seats []int
	// AskedToLoad means that the game has had this match's Loading event.
	AskedToLoad bool

	ending *ending // of a match that is over, until the game has been told so
	epoch  uint64
	saved  checksum // the last that the game has reported
	final  checksum // the players' last, for a spectator to compare
	given  [][]byte // the game's last inputs
	inputs [][]byte // the same, in the order of their seats
}

// ending is what the game has yet to hear of a match that is over.
type ending struct {
	stop, finish int // finish is -1 if the match was called off
	// session is set for a spectator, which plays the match on to stop.
	session *rollback.Session
}

// Behind reports whether the game has yet to hear that its match is over.
func (v *View) Behind() bool { return v.ending != nil }

// Finishing is Behind, for a match that was played and not called off.
func (v *View) Finishing() bool { return v.ending != nil && v.ending.finish >= 0 }

// CloseMatch follows the end of the match that old was in. session may be nil.
func (v *View) CloseMatch(old *roster.Roster, room *roster.Copy, session *rollback.Session) {
	if v.ending != nil {
		return
	}
	v.ending, v.final = &ending{finish: -1}, checksum{}
	if old.Playing {
		v.ending.stop, v.ending.finish = old.End, old.Finish
	}
	if !room.Self.Spectator {
		return
	}
	if room.Final != nil && room.Round == old.Round+1 {
		v.final = checksum{true, old.End, *room.Final}
	}
	if !old.Rules.NoRollback && session != nil && session.Loaded() && session.Settled() >= old.End {
		v.ending.session = session
	}
}

// CatchUp takes the turn of a game that is Behind. It steps the last frames, or tells of the end.
func (v *View) CatchUp(now time.Duration, room *roster.Copy, events *event.Queue) error {
	end := v.ending
	if end.session != nil && v.Tick.Confirmed < end.stop {
		return v.advance(now, end.session, nil)
	}
	if v.saved.contradicts(v.final) {
		events.Add(event.Event{Type: event.Desync}.About(room.Self.Peer).At(end.stop))
	}
	if end.finish >= 0 {
		events.Add(event.Event{Type: event.Finished}.About(-1).At(end.finish))
	} else {
		events.Add(event.Event{Type: event.LobbyChanged}.About(-1))
	}
	v.ending, v.AskedToLoad, v.Session, v.saved = nil, false, nil, checksum{}
	v.Tick = Tick{Tick: rollback.Tick{InputFrame: -1, Next: room.Period}}
	return nil
}

// Give takes the game's inputs, in the order of Seats. They are used until the next Give.
func (v *View) Give(inputs [][]byte) { v.given = append(v.given[:0], inputs...) }

// KeepInputs copies the last inputs, for when the game will give no more.
func (v *View) KeepInputs() {
	for i, input := range v.given {
		v.given[i] = bytes.Clone(input)
	}
}

// Play advances a session with the last inputs. A seat that the game has yet to hear of gives an empty one.
func (v *View) Play(now time.Duration, session *rollback.Session, seats rollback.SeatSet) error {
	v.inputs = v.inputs[:0]
	for seat := range seats.All() {
		var input []byte
		if i := slices.Index(v.Seats, seat); i >= 0 && i < len(v.given) {
			input = v.given[i]
		}
		v.inputs = append(v.inputs, input)
	}
	return v.advance(now, session, v.inputs)
}

func (v *View) advance(now time.Duration, session *rollback.Session, inputs [][]byte) error {
	v.Session = session
	tick, err := session.Advance(now, inputs...)
	if err == nil {
		v.Tick.Tick = tick
		v.Tick.Stopped, v.Tick.CatchingUp = session.Standing()
	}
	return err
}

// ShowSeats appends to Seats those that are new.
func (v *View) ShowSeats(seats rollback.SeatSet) {
	if len(v.Seats) >= seats.Len() {
		return
	}
	for seat := range seats.All() {
		if !slices.Contains(v.Seats, seat) {
			v.Seats = append(v.Seats, seat)
		}
	}
}

// Saved takes the checksum of a state that the last tick asked the game to save.
func (v *View) Saved(frame int, sum uint64) error {
	if v.Session == nil {
		return fmt.Errorf("%w: got a checksum, and no match is running", rollback.ErrUsage)
	}
	if err := v.Session.Saved(frame, sum); err != nil {
		return err
	}
	v.saved = checksum{true, frame, rollback.Fold(sum)}
	return nil
}

// Owed lists the frames that Saved has yet to be given.
func (v *View) Owed() []int {
	if v.Session == nil {
		return nil
	}
	return v.Session.Owed()
}

// SkipSaves answers for the game, where the match plays on without it.
func (v *View) SkipSaves() {
	for len(v.Owed()) > 0 {
		_ = v.Session.Saved(v.Owed()[0], 0) // that is the frame which it expects
	}
}

// Epoch names the time between two barriers of one log. It stays that of the game's own match while it is Behind.
func (v *View) Epoch(r *roster.Roster) uint64 {
	if v.ending == nil {
		v.epoch = uint64(r.Lineage)<<32 | uint64(r.Barrier)
	}
	return v.epoch
}
