package demo

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/internal/pads"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p"
)

// digester is a game that keeps a digest of each step until it is confirmed.
type digester struct {
	p2p.Game
	confirmed int
	digests   []uint64 // from frame confirmed on
	scratch   []byte
	fault     error
}

func (w *digester) Step(step p2p.Step) {
	w.Game.Step(step)
	i := step.Frame - w.confirmed
	if i < 0 || i > len(w.digests) {
		w.fault = fmt.Errorf("told to step frame %d, with %d confirmed and %d stepped", step.Frame, w.confirmed, w.confirmed+len(w.digests))
		return
	}
	// The digest covers the inputs too, since a wrong one may leave no mark on the state.
	w.scratch = w.Save(w.scratch[:0])
	for _, input := range step.Inputs {
		w.scratch = append(binary.AppendUvarint(w.scratch, uint64(len(input))), input...)
	}
	w.digests = append(w.digests[:i], xxhash.Sum64(w.scratch))
}

// settle removes and returns the digests of the frames below confirmed.
func (w *digester) settle(confirmed int) ([]uint64, error) {
	n := confirmed - w.confirmed
	if w.fault == nil && (n < 0 || n > len(w.digests)) {
		w.fault = fmt.Errorf("told that %d frames are confirmed, after %d, with %d stepped", confirmed, w.confirmed, w.confirmed+len(w.digests))
	}
	if w.fault != nil {
		return nil, w.fault
	}
	settled := slices.Clip(w.digests[:n])
	w.confirmed, w.digests = confirmed, w.digests[n:]
	return settled, nil
}

// player is what would be one machine in a real match.
type player struct {
	room    *p2p.Room
	seat    int
	game    digester
	runner  lockstep.Runner
	input   func(frame int) []byte
	referee *referee
	desync  error // the library's own report of a desync; read once play has returned

	sentBefore uint64 // bytes that went into meeting, and are no part of the rate
}

func newPlayer(room *p2p.Room, config Config, referee *referee) *player {
	seat, world := room.Seats()[0], arena.New(config.Players)
	p := &player{room: room, seat: seat, game: digester{Game: world}, input: inputSource(seat, world, config.Inputs), referee: referee}
	if config.tamper != nil {
		p.game.Game = config.tamper(seat, world)
	}
	return p
}

// inputSource plays the recording if there is one, or else as a bot.
func inputSource(seat int, world *arena.Game, recording pads.Recording) func(frame int) []byte {
	if recording.Frames() > 0 {
		return func(frame int) []byte { return recording.Input(seat, frame) }
	}
	bot := arena.NewBot(seat, 1)
	var buf []byte
	return func(int) []byte {
		buf = bot.Play(world).Append(buf[:0])
		return buf
	}
}

// play goes on past the last frame, until ctx is done: the others may still
// need this player's packets to confirm it.
func (p *player) play(ctx context.Context) error {
	var tick p2p.Tick
	for {
		err := p.room.Wait(ctx)
		if err != nil {
			return err
		}
		tick, err = p.advance(p.input(tick.Frame))
		if err != nil {
			return err
		}
		if err := p.follow(tick); err != nil {
			return err
		}
	}
}

// advance is Room.Advance in its two halves, so that it sees the requests. Only those show whether a
// load is of another peer's state, which may undo confirmed steps, or a rollback, which may not.
func (p *player) advance(input []byte) (p2p.Tick, error) {
	tick, requests, err := p.room.Plan(input)
	if err != nil {
		return tick, err
	}
	for _, r := range requests {
		if r.State != nil {
			p.game.confirmed, p.game.digests = r.Frame, nil
			p.referee.restart(p.seat, r.Frame)
		}
	}
	return tick, p.runner.Run(&p.game, requests, tick.KeepFrom, p.room)
}

func (p *player) follow(tick p2p.Tick) error {
	digests, err := p.game.settle(tick.Confirmed)
	if err != nil {
		return err
	}
	if err := p.referee.confirm(p.seat, digests); err != nil {
		return err
	}
	for _, event := range tick.Events {
		switch event.Type {
		case p2p.Left:
			return fmt.Errorf("it lost seat %d: %q", event.Seat, event.Reason)
		case p2p.Desync:
			// Play on: the referee will name the very frame, if it is true.
			p.desync = fmt.Errorf("%w: seat %d was told of a desync at frame %d", ErrDiverged, p.seat, event.Frame)
		default:
		}
	}
	return nil
}
