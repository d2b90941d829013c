package record

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// Recording is a live match that is written to a file as it is played. It writes one call of Advance
// behind, because only then has the game given the checksums and states of those frames.
type Recording struct {
	*match.Match
	recorder *replay.Recorder
	name     string
	peer     int
	numbers  numbering
	ticks    *tickOnly // nil in a match with rollback
	stopped  bool      // by a failure, or because this peer is leaving

	stable, confirmed int           // as of the last tick
	atEnd             bool          // the last tick reached the final state of a match that is finishing
	wrongFrom         *int          // the first state that our game got wrong, until it is repaired
	asked             *replay.Start // the start whose state the game has been asked to share
}

// NewRecording creates the file for a match. It takes the match's lock itself, after it has waited for the disk.
func NewRecording(c Config, m *match.Match, lock sync.Locker) (*Recording, error) {
	file, err := c.createRecording()
	if err != nil {
		return nil, err
	}
	header := replay.Header{Game: c.Game, Recorded: c.date(), Schema: c.Schema}
	lock.Lock()
	defer lock.Unlock()
	header.Peer, _ = m.Self()
	header.Rules = replay.StoreRules(m.Rules())
	r := &Recording{Match: m, recorder: replay.NewRecorder(file, header), name: c.Recording, peer: header.Peer}
	if header.Rules.NoRollback {
		r.ticks = &tickOnly{}
	}
	return r, nil
}

// Advance advances the match, and notes its requests. At frame 0 it adds one for the game's first state.
func (r *Recording) Advance(now time.Duration, inputs [][]byte, tick *game.Tick) error {
	if r.asked != nil {
		return rollback.MissingState(0)
	}
	err := r.Match.Advance(now, inputs, tick)
	if err != nil || r.stopped {
		return err
	}
	r.recorder.Commit(r.stable)
	r.followEvents(tick)
	r.followRequests(tick)
	// A peer that the others have gone on without gets no requests. The frames that it confirmed
	// last may differ from theirs, so they are not written.
	if r.ticks != nil {
		r.stable = r.ticks.frame
	} else if len(tick.Requests) > 0 || !tick.CatchingUp && !tick.Ended {
		r.stable = tick.Stable
	}
	r.confirmed = tick.Confirmed
	r.atEnd = tick.Stopped && !tick.Paused && !tick.CatchingUp
	if err := r.recorder.Err(); err != nil {
		r.stopped = true
		tick.Events = append(tick.Events, event.Event{Type: event.RecordingFailed, Text: r.explain(err).Error()}.About(-1))
	}
	return nil
}

func (r *Recording) followEvents(tick *game.Tick) {
	for _, e := range tick.Events {
		switch {
		case e.Type == event.Desync && e.Peer == r.peer && r.wrongFrom == nil:
			r.wrongFrom = new(e.Frame)
		case e.Type == event.Repaired:
			// Only our states were wrong, not the inputs. Writing the steps up to the repair leaves no gap.
			r.recorder.Commit(min(r.confirmed, tick.Stable))
		case e.Type == event.Finished:
			if r.atEnd {
				r.recorder.Commit(r.confirmed)
			}
			r.recorder.Finish(e.Frame)
			r.wrongFrom = nil
		}
	}
}

func (r *Recording) followRequests(tick *game.Tick) {
	number := r.numbers.follow(tick, r.Roster())
	save, requests := -1, tick.Requests
	if r.ticks != nil {
		requests = r.ticks.requests(tick, r.Roster(), number)
	}
	for i := range requests {
		switch request := &requests[i]; {
		case request.Do == lockstep.DoStep:
			r.recorder.Step(&request.Step)
		case request.Do == lockstep.DoSave && request.Frame == 0:
			r.asked, save = r.begin(0), i
		case request.State != nil:
			r.begin(request.Frame).State = slices.Clone(request.State) // the game may save over its own
		}
	}
	if save >= 0 {
		share(tick, save)
	}
}

func (r *Recording) begin(frame int) *replay.Start {
	start := startAt(r.Roster(), r.numbers.of(r.Roster()), frame)
	start.WrongFrom = r.wrongFrom
	r.recorder.Begin(start)
	r.wrongFrom = nil
	return start
}

// Scene writes a scene.
func (r *Recording) Scene(s replay.Scene) {
	if !r.stopped {
		r.recorder.Scene(s)
	}
}

// Saved passes a checksum on to the match, and notes it.
func (r *Recording) Saved(frame int, checksum uint64) error {
	err := r.Match.Saved(frame, checksum)
	if err == nil {
		r.recorder.Saved(frame, checksum)
	}
	return err
}

// Shared keeps the state that the recording asked for, and passes any other on to the match.
func (r *Recording) Shared(now time.Duration, frame int, state []byte) error {
	if r.asked == nil || frame != 0 {
		return r.Match.Shared(now, frame, state)
	}
	r.asked.State, r.asked = state, nil
	return nil
}

// Depart ends the recording, and passes the call on.
func (r *Recording) Depart(now time.Duration) {
	r.stop()
	r.Match.Depart(now)
}

// Leave ends the recording, and passes the call on.
func (r *Recording) Leave(now time.Duration) {
	r.stop()
	r.Match.Leave(now)
}

func (r *Recording) stop() {
	if !r.stopped && r.asked == nil && len(r.Owed()) == 0 {
		r.recorder.Commit(r.stable)
	}
	r.stopped = true
}

// Close completes the file, and waits for the disk. It is called after Leave, without the lock.
func (r *Recording) Close() error {
	if err := r.recorder.Close(); err != nil {
		return r.explain(err)
	}
	return nil
}

func (r *Recording) explain(err error) error {
	return fmt.Errorf("the recording in %q has stopped early: %w", r.name, files.WithoutPath(err))
}
