package p2p

import (
	"cmp"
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
	lookBack      *record.LookBack // under that lock too; nil without Options.LookBack
	left          bool             // under that lock too: the match plays on without the game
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
	adviser   desyncAdviser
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
	r.reporter = record.NewReporter(o.recordConfig())
	r.describer = o.Describer
	r.runner.Hash, r.adviser.logger = o.Checksum, o.Logger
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

// do calls the match of an open room.
func (r *Room) do(call func(now time.Duration) error) error {
	if r.closed.Load() {
		return ErrClosed
	}
	r.driver.Lock()
	defer r.driver.Unlock()
	return call(r.driver.Now())
}
