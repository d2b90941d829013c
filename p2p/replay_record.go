package p2p

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/p2p/internal/match"
)

// recording is a live match that is written down as the game is told of it. It writes a call
// behind, when the game has answered for the frames in question.
type recording struct {
	*match.Match
	recorder *replay.Recorder
	name     string
	peer     int
	stopped  bool // by a failure, or by Leave

	stable, confirmed int           // as of the last tick
	atEnd             bool          // that was the last state of a match that is finishing
	wrongFrom         *int          // since a desync of ours
	asked             *replay.Start // whose state the game owes us
}

func createRecord(name string) (*os.File, error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil, fmt.Errorf("%w file %q to record in: %w; choose another name, or remove it", ErrInvalid, name, fs.ErrExist)
	case err != nil:
		return nil, fmt.Errorf("%w file %q to record in: %w", ErrInvalid, name, withoutPath(err))
	}
	return file, nil
}

// withoutPath is for a message that has the name already, in quotes.
func withoutPath(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		return path.Err
	}
	return err
}

// record needs the driver's lock.
func record(m *match.Match, o Options, disk replay.Disk) *recording {
	peer, _ := m.Self()
	header := replay.Header{Game: o.Game, Recorded: time.Now().UTC().Truncate(time.Second), Peer: peer, Rules: replay.RulesOf(m.Rules())}
	return &recording{Match: m, recorder: replay.NewRecorder(disk, header), name: o.Record, peer: peer}
}

func (r *recording) Advance(now time.Duration, inputs [][]byte) (match.Tick, error) {
	if r.asked != nil {
		return match.Tick{}, fmt.Errorf("%w: give the state of frame 0, which the last call asked to share", ErrUsage)
	}
	tick, err := r.Match.Advance(now, inputs)
	if err != nil || r.stopped {
		return tick, err
	}
	r.recorder.Commit(r.stable)
	r.followEvents(&tick)
	r.followRequests(&tick)
	// A peer that has lost its place is asked for nothing, and what it last confirmed may be its alone.
	if len(tick.Requests) > 0 || !tick.CatchingUp && !tick.Ended {
		r.stable = tick.Stable
	}
	r.confirmed, r.atEnd = tick.Confirmed, tick.Stopped && !tick.Paused && !tick.CatchingUp
	if err := r.recorder.Err(); err != nil {
		r.stopped = true
		tick.Events = append(tick.Events, match.Event{Type: string(RecordingFailed), Peer: -1, Seat: -1, Frame: -1, Text: r.explain(err).Error()})
	}
	return tick, nil
}

func (r *recording) followEvents(tick *match.Tick) {
	for _, e := range tick.Events {
		switch {
		case e.Type == match.Desync && e.Peer == r.peer && r.wrongFrom == nil:
			r.wrongFrom = new(e.Frame)
		case e.Type == match.Repaired:
			// Our inputs were sound, so the steps up to the right state leave no gap.
			r.recorder.Commit(min(r.confirmed, tick.Stable))
		case e.Type == match.Finished:
			if r.atEnd {
				r.recorder.Commit(r.confirmed)
			}
			r.recorder.Finish(e.Frame)
			r.wrongFrom = nil
		}
	}
}

func (r *recording) followRequests(tick *match.Tick) {
	share := -1
	for i := range tick.Requests {
		switch request := &tick.Requests[i]; {
		case request.Do == DoStep:
			r.recorder.Step(&request.Step)
		case request.Do == DoSave && request.Frame == 0:
			r.asked, share = r.begin(0), i+1
		case request.State != nil:
			r.begin(request.Frame).State = slices.Clone(request.State) // the game may save over its own
		}
	}
	if share >= 0 {
		tick.Requests = slices.Insert(slices.Clone(tick.Requests), share, Request{Do: DoShare})
	}
}

func (r *recording) begin(frame int) *replay.Start {
	current := r.Roster()
	start := &replay.Start{
		Match: current.Round, Seed: current.Seed, Settings: current.Settings,
		Frame: frame, Players: playersAt(current, frame), WrongFrom: r.wrongFrom,
	}
	r.recorder.Begin(start)
	r.wrongFrom = nil
	return start
}

// playersAt lists who is seated in a state. State 0 has those whom its step brings.
func playersAt(current *roster.Roster, frame int) (players []replay.Player) {
	var seats []rollback.Seat
	for i, era := range current.Eras {
		if i == 0 || era.From < frame {
			seats = era.Seats
		}
	}
	for seat, s := range seats {
		if s.State != rollback.Empty {
			profile := current.Profiles[seat]
			players = append(players, replay.Player{Seat: seat, Peer: s.Player, Name: profile.Name, Data: profile.Data, Absent: s.State == rollback.Absent})
		}
	}
	return players
}

func (r *recording) Saved(frame int, checksum uint64) error {
	err := r.Match.Saved(frame, checksum)
	if err == nil {
		r.recorder.Saved(frame, checksum)
	}
	return err
}

func (r *recording) Shared(now time.Duration, frame int, state []byte) error {
	if r.asked == nil || frame != 0 {
		return r.Match.Shared(now, frame, state)
	}
	r.asked.State, r.asked = state, nil
	return nil
}

func (r *recording) Depart(now time.Duration) {
	r.stop()
	r.Match.Depart(now)
}

func (r *recording) Leave(now time.Duration) {
	r.stop()
	r.Match.Leave(now)
}

func (r *recording) stop() {
	if !r.stopped && r.asked == nil && len(r.Owed()) == 0 {
		r.recorder.Commit(r.stable)
	}
	r.stopped = true
}

// close follows Leave, without the lock.
func (r *recording) close() error {
	if err := r.recorder.Close(); err != nil {
		return r.explain(err)
	}
	return nil
}

func (r *recording) explain(err error) error {
	return fmt.Errorf("the recording in %q has stopped early: %w", r.name, withoutPath(err))
}
