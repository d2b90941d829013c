// Package repair gets this member a right state when it has none, or a wrong one.
//
// If any two members differ, one of them differs from the host. So the host's [Judge] alone acts: it polls
// everyone's checksum of the first frame in question, and the roster gives the verdict. A member that is outvoted
// plays on, since its inputs are sound, until its [Repairer] has fetched the right state.
package repair

import (
	"log/slog"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
	"github.com/tandem/tandem/p2p/internal/match/liveness"
	"github.com/tandem/tandem/p2p/internal/match/transfer"
)

const (
	// MaxWait is how long a match waits for a living member to load a state.
	MaxWait = 2 * time.Minute
	// A follower that differs from the host takes its state again, up to maxReloads times in a row that
	// are each within reloadMemory of the last.
	maxReloads, reloadMemory = 3, 30 * time.Second
	// reportFrames is how many frames of inputs a report has on either side of the first bad one.
	reportFrames = 120
)

// Links is what a Repairer needs to know of the way to a donor.
type Links interface {
	Connected(wire.ID) bool
	RTT(now time.Duration, id wire.ID) time.Duration
}

// Repairer fetches the states that this member needs.
type Repairer struct {
	Room     *roster.Copy
	Monitor  *liveness.Monitor
	Links    Links
	Download *transfer.Download
	Uploads  *transfer.Uploads
	Events   *event.Queue
	Log      *slog.Logger
	Game     func() game.Status
	// Reports means that our game wants desync reports. Delay is a spectator's.
	Reports bool
	Delay   time.Duration

	desync *desync        // ours, while we deal with it
	judged *time.Duration // when the last verdict came, if one has
	report *game.Report   // that the game has yet to be given

	reloads   int
	reloaded  time.Duration
	reloading bool
}

// desync is a verdict against us.
type desync struct {
	frame  int  // the first that was wrong
	repair bool // if not, the right state is wanted only for a report
	tooOld bool // we lack the inputs since that frame or, for a report, our state of it

	own      []byte // our state, for a report
	ownFrame int    // -1 until the game has been asked for it
}

// Wrong reports whether our state is about to be replaced.
func (r *Repairer) Wrong() bool { return r.desync != nil && r.desync.repair }

// Needs reports whether a repair may need our link to a member.
func (r *Repairer) Needs(now time.Duration, id wire.ID) bool {
	verdict := r.Room.Verdict
	lately := r.judgedWithin(now, transfer.Patience)
	return id == verdict.Donor && r.desync != nil || r.Room.Self.ID == verdict.Donor && lately && slices.Contains(verdict.Losers, id)
}

func (r *Repairer) judgedWithin(now, d time.Duration) bool {
	return r.judged != nil && now-*r.judged < d
}

// TakeReport returns a report that is ready, or nil.
func (r *Repairer) TakeReport() (report *game.Report) {
	report, r.report = r.report, nil
	return report
}

// Clear forgets what is under way, at the end of a match.
func (r *Repairer) Clear() {
	r.desync, r.reloads, r.reloaded, r.reloading = nil, 0, 0, false
	r.Download.Cancel()
}

// Unload gives up our frames, so that a state is asked for.
func (r *Repairer) Unload() {
	r.Game().Session.Unload()
	r.desync = nil
	r.restart()
}

// restart forgets a download, so that it is asked for anew if it is still needed.
func (r *Repairer) restart() {
	if session := r.Game().Session; session.Loaded() {
		session.ExpectRepair(-1)
	} else {
		session.Unload()
	}
	if r.desync != nil {
		r.desync.own = nil
	}
	r.Uploads.Drop(r.Room.Self.ID)
	r.Download.Cancel()
}

// StreamReplaced starts afresh if a member was giving us a state, since the request or its answer may have been lost.
func (r *Repairer) StreamReplaced(id wire.ID) {
	if id == r.Download.Donor && r.Download.UnderWay() {
		r.restart()
	}
}

// Tick asks for a state if we need one, and moves a download along. It needs a session.
func (r *Repairer) Tick(now time.Duration) {
	d, status := r.Download, r.Game()
	switch begun := d.Phase > transfer.Requested; {
	case d.Stalled(now), begun && status.Session.Blank(): // the session gives up by itself if it falls too far behind
		r.restart()
	case d.Phase == transfer.Complete && (r.desync == nil || !r.Reports || r.desync.own != nil):
		r.complete()
	case begun && r.desync != nil && r.Reports && r.desync.ownFrame < 0:
		r.wantOwn(d.Header.Frame)
	}
	if d.Phase != transfer.Idle || r.desync == nil && !status.Session.Blank() || status.Loading {
		return
	}
	donor := r.donor()
	if r.Delay == 0 && !d.Prepare(status.Session) || !r.Links.Connected(donor) { // a game with a delay cannot be asked
		return
	}
	want := control.Want{Frame: -1, Repair: r.desync != nil}
	if r.desync != nil {
		r.desync.ownFrame = -1
		if !r.desync.tooOld {
			want.Frame = r.desync.frame
		} else if r.Reports {
			// A report needs both peers' states of one frame, so we name one that both have yet to save.
			want.Frame = status.Tick.Frame + int(2*r.Links.RTT(now, donor)/r.Room.Period) + r.Room.Rules.Window
			r.wantOwn(want.Frame)
		}
	}
	d.Request(now, donor, want)
}

func (r *Repairer) wantOwn(frame int) {
	r.desync.ownFrame = frame
	r.Uploads.WantOwn(frame)
}

// donor returns who is to give us a state. That may be ourselves, if nobody can.
func (r *Repairer) donor() wire.ID {
	room := r.Room
	sound := func(m *roster.Member) bool {
		return m != nil && m.Present && !r.Monitor.Dead(m.ID) && !slices.Contains(room.Verdict.Losers, m.ID)
	}
	switch {
	case r.desync != nil && sound(room.Other(room.Verdict.Donor)):
		return room.Verdict.Donor
	case r.desync == nil || !room.Hosting():
		return room.Host // if it was outvoted too, it makes us wait for its own repair
	}
	for other := range room.Others() {
		if sound(other) {
			return other.ID
		}
	}
	// Everyone who was right has gone. Of those who remain, the host is right by default.
	r.Game().Session.Mute(room.Self.Diverged)
	r.desync = nil
	return room.Host
}

// Header takes a donor's answer. It returns why we have to leave the room, if we do.
func (r *Repairer) Header(now time.Duration, from wire.ID, h control.Header) *roster.Why {
	session := r.Game().Session
	switch {
	case !r.Download.Expects(from, h):
	case h.Size > transfer.MaxState && r.desync == nil:
		return &roster.Why{Reason: event.StateTooLarge, Text: transfer.TooLarge(h.Size)}
	case h.Size > transfer.MaxState:
		r.tell(r.Events, event.Event{Type: event.RepairFailed, Reason: event.StateTooLarge, Text: transfer.TooLarge(h.Size)}, r.desync.frame)
		r.desync = nil
		r.restart()
	case r.Wrong() && !session.ExpectRepair(h.Frame):
		r.desync.tooOld = true
		r.restart()
	default:
		if r.desync == nil {
			session.Follow(now, h.Frame)
		}
		if r.Download.Begin(now, h) {
			r.complete()
		}
	}
	return nil
}

// Unpack takes the chunks of a state that have come. It is due by the Download's Deadline, and has its errors.
func (r *Repairer) Unpack(now time.Duration) error {
	complete, err := r.Download.Unpack(now)
	if complete {
		r.complete()
	} else if err != nil {
		r.restart()
	}
	return err
}

// OwnState takes our own game's state, for a report.
func (r *Repairer) OwnState(frame int, state []byte) {
	switch d := r.desync; {
	case d == nil:
	case frame != d.ownFrame && !d.tooOld:
		d.tooOld = true
		r.restart()
	default:
		d.own, d.ownFrame = append([]byte{}, state...), frame
		if r.Download.Phase == transfer.Complete {
			r.complete()
		}
	}
}

// complete uses a state that has all come, once nothing else is missing.
func (r *Repairer) complete() {
	session, d := r.Game().Session, r.desync
	switch {
	case r.Room.Version < r.Download.Header.Version:
		// We must first know of every change of seats that led to the state. We might otherwise play on,
		// or found a log, from a state that our roster contradicts.
	case d == nil:
		session.Load(r.Download.Take())
	case !r.Reports || d.own != nil:
		state := r.Download.Take()
		if r.Reports {
			r.writeReport(session, state)
		}
		if d.repair {
			session.Load(state)
		} else {
			r.desync = nil
		}
	}
}

func (r *Repairer) writeReport(session *rollback.Session, right []byte) {
	d := r.desync
	frame := r.Download.Header.Frame
	donor := r.Room.Other(r.Download.Donor)
	if donor == nil || d.ownFrame != frame {
		r.tell(r.Events, event.Event{Type: event.ReportFailed, Text: "the two peers had no saved state of the same frame"}, d.frame)
		return
	}
	r.report = &game.Report{Frame: d.frame, StateFrame: frame, Peer: r.Room.Self.Peer, Donor: donor.Peer, Own: d.own, Right: slices.Clone(right)}
	r.report.InputsFrom, r.report.Inputs = session.Inputs(max(0, d.frame-reportFrames), frame+reportFrames)
	r.report.Commands = session.Commands(r.report.InputsFrom, frame+reportFrames)
}

// Loaded follows the game's load of another peer's state.
func (r *Repairer) Loaded(frame int) {
	if r.desync != nil || r.reloading {
		r.tell(r.Events, event.Event{Type: event.Repaired}, frame)
	}
	r.desync, r.reloading = nil, false
	r.Uploads.DropEvidence()
	r.restart()
}

// Reload has a follower that differs from the host take its state again. If that keeps happening, it gives
// up, and says so in the queue.
func (r *Repairer) Reload(now time.Duration, frame int, events *event.Queue) {
	if now-r.reloaded > reloadMemory+r.Delay {
		r.reloads = 0
	}
	r.reloaded = now
	r.reloads++
	if r.reloads <= maxReloads && !r.Room.Rules.NoRepair {
		r.Unload()
		r.reloading = true
		return
	}
	r.Game().Session.Mute(true)
	if !r.Room.Rules.NoRepair {
		r.tell(events, event.Event{Type: event.RepairFailed, Reason: event.Diverging}, frame)
	}
}

// Follow takes a change of the roster in mid-match. It tells the game of a new verdict, and does our part in it.
func (r *Repairer) Follow(now time.Duration, old *roster.Roster) {
	room, was := r.Room, old.Member(r.Room.Self.ID)
	if r.desync != nil && old.Barrier != room.Barrier {
		r.restart() // the donor's frames may not have survived
	}
	if old.Audited == room.Audited {
		return
	}
	r.judged = new(now)
	frame := room.Verdict.Frame
	for _, id := range room.Verdict.Losers {
		if loser := room.Member(id); loser != nil {
			r.Events.Add(event.Event{Type: event.Desync}.About(loser.Peer).At(frame))
			r.Log.Warn("desync", "peer", loser.Peer, "frame", frame)
			if loser.Diverged && !room.Rules.NoRepair {
				r.Events.Add(event.Event{Type: event.RepairFailed, Reason: event.Diverging}.About(loser.Peer).At(frame))
			}
		}
	}
	repair := room.Self.Repairs != was.Repairs
	if session := r.Game().Session; session.Loaded() && (repair || room.Self.Diverged && !was.Diverged) {
		session.Mute(true)
		if repair || r.Reports {
			r.desync = &desync{frame: frame, repair: repair}
			r.restart()
		}
	}
}

func (r *Repairer) tell(events *event.Queue, e event.Event, frame int) {
	events.Add(e.About(r.Room.Self.Peer).At(frame))
}
