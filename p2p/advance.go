package p2p

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tandem/tandem/internal/fields"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// Wait sleeps until the next Advance is due. An engine with a loop of its own does
// without it. It fails with ErrEnded, ErrClosed, the context's error, or the error
// of the game that stopped Advance.
func (r *Room) Wait(ctx context.Context) error {
	if r.failure != nil {
		return r.failure
	}
	if r.ended != nil {
		return r.ended
	}
	r.Flush()
	r.park(true)
	err := r.driver.SleepUntil(ctx, r.due)
	if closed := r.park(false); closed {
		return cmp.Or(err, r.awaitLeaving())
	}
	return err
}

// park says whether the game is inside Wait, and reports whether the room has been closed.
func (r *Room) park(inside bool) (closed bool) {
	r.game.Lock()
	defer r.game.Unlock()
	closed = r.closed.Load()
	r.parked = inside || closed
	return closed
}

// Advance takes one input of 0 to 256 bytes for each of this peer's seats, and
// brings the game up to date by calling its Save, Load and Step. It hashes each saved state, by
// Options.Checksum, unless the game is a Checksummer.
//
// Under Rules.NoRollback the game is nil, and the inputs, which may be left out, drive the entities
// that this peer controls; see replica.World.Steps.
//
// Call it once a tick or once a drawn frame, from the moment that the room is
// entered. It follows the clock: a call that comes early steps nothing, and a game
// that draws slower than it ticks gets several steps a call. To the others, a game
// that stops calling is as silent as one that lost its network.
func (r *Room) Advance(game Game, inputs ...[]byte) (tick Tick, err error) {
	if game == nil && !r.Rules().NoRollback {
		return Tick{}, fmt.Errorf("%w game: it is nil, and the rules do not say NoRollback", ErrInvalid)
	}
	if err := r.plan(inputs, &tick); err != nil {
		return tick, err
	}
	r.failure = r.report(game, &tick)
	if r.failure != nil {
		return tick, r.failure
	}
	if r.selfTest != nil {
		r.selfTest.Game, game = game, r.selfTest
	}
	if r.replayed != nil {
		game = r.replayed.wrap(game)
	}
	r.failure = r.runner.Run(game, r.tick.Requests, tick.KeepFrom, r)
	if tick.Status == Waiting {
		r.runner = lockstep.Runner{Hash: r.runner.Hash} // the last match's states
	}
	r.runner.Trim(tick.KeepFrom, r.tick.MostStates)
	if r.failure == nil && r.selfTest != nil {
		r.failure = r.selfTest.Err()
	}
	return tick, r.failure
}

// Plan is Advance for a game that keeps its saved states itself. The game carries
// out the requests in order, and answers each DoSave with Saved and each DoShare with
// Shared. The requests are valid until the next call. Use either Plan or Advance on a Room, not both.
func (r *Room) Plan(inputs ...[]byte) (tick Tick, requests []Request, err error) {
	if r.selfTest != nil {
		return Tick{}, nil, fmt.Errorf("%w: SelfTest needs the game itself; call Advance", ErrUsage)
	}
	if err := r.plan(inputs, &tick); err != nil {
		return tick, nil, err
	}
	err = r.report(nil, &tick)
	return tick, r.tick.Requests, err
}

// plan advances the match, and fills in public unless that fails.
func (r *Room) plan(inputs [][]byte, public *Tick) error {
	r.game.Lock()
	if r.closed.Load() {
		r.game.Unlock()
		return r.awaitLeaving()
	}
	defer r.game.Unlock()
	if r.failure != nil {
		return r.failure
	}
	r.entities.capture()
	steers := len(inputs) > 0 && r.entities.noRollback
	if steers {
		if err := r.entities.openWorld().SetInputs(inputs...); err != nil {
			return fmt.Errorf("%w: %w", ErrInvalid, err)
		}
	}
	tick, confirmed := &r.tick, r.tick.Confirmed
	if err := r.advance(tick, inputs); err != nil {
		return err
	}
	r.events = append(r.events[:0], tick.Events...) // the match may play on without the game, and reuse its own
	r.adviser.advise(r, r.events, tick.Requests)
	public.fill(tick, confirmed, r.events)
	public.Ticks = r.entities.follow(public)
	if steers && public.Ticks > 0 {
		public.InputFrame = public.Frame - 1
	}
	if world := r.entities.world; world != nil {
		public.Messages = len(world.World().Messages())
	}
	return nil
}

func (r *Room) advance(tick *game.Tick, inputs [][]byte) error {
	r.driver.Lock()
	defer r.driver.Unlock()
	now := r.driver.Now()
	if r.lookBack != nil {
		if err := r.lookBack.Ready(); err != nil {
			return err
		}
	}
	if err := r.match.Advance(now, inputs, tick); err != nil {
		return err
	}
	if r.lookBack != nil {
		r.lookBack.Follow(tick, r.match.Roster())
	}
	if film := r.entities.film; film != nil {
		film.Follow(tick, r.match.Roster())
	}
	r.entities.collect(now)
	r.due = now + tick.Next
	if tick.Ended && r.ended == nil {
		why := r.match.Ended()
		r.ended = fmt.Errorf("%w: %q", ErrEnded, why.Reason)
		if why.Text != "" {
			r.ended = fmt.Errorf("%w: %q", r.ended, why.Text)
		}
	}
	return nil
}

// Saved reports the checksum of a state that Plan asked to save. Equal states must
// have equal checksums on every peer; that is how a desync is found.
func (r *Room) Saved(frame int, checksum uint64) error {
	r.driver.Lock()
	defer r.driver.Unlock()
	if r.left {
		return nil
	}
	return r.match.Saved(frame, checksum)
}

// Shared gives the state that Plan asked to share. The Room keeps it, so it must not
// change afterwards. Up to 64 MiB can be sent.
func (r *Room) Shared(frame int, state []byte) error {
	r.driver.Lock()
	defer r.driver.Unlock()
	if r.left || r.lookBack != nil && r.lookBack.Shared(frame, state) {
		return nil
	}
	return r.match.Shared(r.driver.Now(), frame, state)
}

// Owed lists the frames that Saved must be called with, in order, before the next Plan.
func (r *Room) Owed() []int {
	r.driver.Lock()
	defer r.driver.Unlock()
	return r.match.Owed()
}

// report begins the tick's desync report, if it has one, and adds the events of those that are done. Under Plan
// the game is nil. No lock may be held, since the game's code runs.
func (r *Room) report(game Game, tick *Tick) (err error) {
	var named []fields.Difference
	switch found := r.tick.Report; {
	case found == nil:
	case r.describer != nil:
		named = fields.Described(r.describer, found.Own, found.Right)
	case game != nil:
		named, err = fields.Between(game, found.Own, found.Right)
	}
	tick.Events = append(tick.Events, r.reporter.Follow(r.tick.Report, named)...)
	return err
}
