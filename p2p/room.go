package p2p

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match"
	"github.com/tandem/tandem/p2p/internal/match/game"
	"github.com/tandem/tandem/p2p/internal/record"
)

// Room is this peer's place among the players. Close it to leave.
type Room struct {
	driver        driver.Driver
	match         source           // under the driver's lock
	lookBack      *record.LookBack // likewise; nil without Options.LookBack
	left          bool             // likewise: the match plays on without the game
	node          string           // that an invitation has to name
	newNode       func() string    // that has replaced it; under the driver's lock
	setCredential func(string)
	local         bool
	inbox         inbox
	returning     returning

	leaveOnce  sync.Once
	leaving    Closing
	detached   bool // by BeginClose
	closeFiles func() error
	closed     atomic.Bool
	// game is held while a call of the game's uses the World. Under it, parked says that the game is
	// inside a call that will not return before Close has.
	game   sync.Mutex
	parked bool

	// These belong to the game's goroutine.
	runner    lockstep.Runner
	tick      game.Tick // the last
	selfTest  *lockstep.SelfTest
	replayed  *replayedGame // nil unless this is a replay
	reporter  *record.Reporter
	describer Describer
	entities  entities
	events    []Event
	due       time.Duration
	ended     error
	failure   error // of the game; it cannot go on after one
}

// source is where a Room's ticks come from, and its orders go: a *match.Match, which
// documents the methods, a recording of one, or a playback.
type source interface {
	Advance(now time.Duration, inputs [][]byte, tick *game.Tick) error
	Saved(frame int, checksum uint64) error
	Shared(now time.Duration, frame int, state []byte) error
	Owed() []int
	Depart(now time.Duration)
	Leave(now time.Duration)

	Invitation() code.Invitation
	Self() (peer int, seats []int)
	Rules() roster.Rules
	Roster() *roster.Roster
	Stats(now time.Duration) match.Stats
	Ended() *roster.Why

	SetProfile(now time.Duration, seat int, p roster.Profile) error
	SetReady(now time.Duration, ready bool) error
	AddPlayer(now time.Duration, p roster.Profile) error
	Loaded(now time.Duration) error
	Hold(now time.Duration, hold bool) error
	Finish(now time.Duration, frame int) error
	SetDelay(frames int) error

	SetSettings(now time.Duration, settings []byte) error
	HandOver(now time.Duration, peer int) error
	Remove(now time.Duration, peer int, text string) error
	Decide(now time.Duration, joiner int, refusal string) error
	NewCode(now time.Duration) error
}

func (o Options) newRoom(e driver.Entered, err error) (*Room, error) {
	if err != nil {
		return nil, err
	}
	r := &Room{driver: e.Driver, match: e.Match, node: e.Node, newNode: e.NewNode, setCredential: e.SetCredential}
	r.reporter, r.describer = record.NewReporter(o.recordConfig()), o.Describer
	r.closeFiles = r.reporter.Close
	r.returning = returning{network: e.Control, options: o}
	r.returning.options.Identity = e.Key
	r.entities = entities{
		room: r, match: e.Match, schema: o.Schema, options: o.Replication, merge: o.Merge, delay: o.SpectateDelay, noRollback: r.Rules().NoRollback,
	}
	var keepers []func(replay.Scene)
	if o.LookBack > 0 {
		r.driver.Lock()
		r.lookBack = record.NewLookBack(o.recordConfig(), e.Match.Rules(), o.LookBack)
		r.driver.Unlock()
		keepers = append(keepers, r.lookBack.Scene)
	}
	if e.Match != nil {
		r.driver.Lock()
		e.Match.OnDatagram(r.inbox.add)
		r.driver.Unlock()
	}
	if o.Record != "" {
		recording, err := record.NewRecording(o.recordConfig(), e.Match, r.driver)
		if err != nil {
			return nil, errors.Join(err, r.Close())
		}
		r.match = recording
		r.closeFiles = func() error { return errors.Join(recording.Close(), r.reporter.Close()) }
		keepers = append(keepers, recording.Scene)
	}
	if keepers != nil {
		r.entities.film = record.NewFilm(keepers)
	}
	return r, nil
}

// Code is what other players give to Join: the room's code, of which the node knows only the first
// three groups unless the room is public, or an invitation
// CODE@HOST:PORT if the node is not that of Options.Rendezvous, as when it runs inside the
// host's process. It is empty with Local and Replay. It can change; see CodeChanged.
func (r *Room) Code() string {
	if r.local {
		return ""
	}
	r.driver.Lock()
	defer r.driver.Unlock()
	invitation := r.match.Invitation()
	invitation.Node = r.node
	if r.newNode != nil {
		invitation.Node = cmp.Or(r.newNode(), r.node)
	}
	return invitation.String()
}

// SetCredential replaces Options.Credential, as when a token is about to expire or has. The node is
// shown it at once, and NodeRestored or NodeRefused follows. It does nothing in a room without a node
// that Options.Rendezvous names.
func (r *Room) SetCredential(credential string) error {
	switch {
	case r.closed.Load():
		return ErrClosed
	case len(credential) > maxCredential || !utf8.ValidString(credential):
		return fmt.Errorf("%w credential: use at most %d bytes of UTF-8", ErrInvalid, maxCredential)
	case r.setCredential != nil:
		r.setCredential(credential)
		r.driver.Lock()
		defer r.driver.Unlock()
		r.returning.options.Credential = credential
	}
	return nil
}

// Peer is this member's number. Whoever opened the room is 0. A peer that restarts
// and finds its seats waiting keeps its number.
func (r *Room) Peer() int {
	r.driver.Lock()
	defer r.driver.Unlock()
	peer, _ := r.match.Self()
	return peer
}

// Seats lists this peer's seats, in the order in which Advance takes their inputs.
func (r *Room) Seats() []int {
	r.driver.Lock()
	defer r.driver.Unlock()
	_, seats := r.match.Self()
	return seats
}

// Rules returns the room's rules, with the defaults filled in.
func (r *Room) Rules() Rules {
	r.driver.Lock()
	defer r.driver.Unlock()
	return publicRules(r.match.Rules())
}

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
// brings the game up to date by calling its Save, Load and Step. It hashes each saved state,
// unless the game is a Checksummer.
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
		r.runner = lockstep.Runner{} // the last match's states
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
		film.Follow(tick, r.match.Roster().Round)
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
