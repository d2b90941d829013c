package transfer

import (
	"log/slog"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/conduit"
	"github.com/tandem/tandem/internal/rollback"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

// maxUploads bounds the states that we hold for players, and apart from those, for spectators, so that slow
// ones keep no player waiting. The rest queue.
const maxUploads = 4

// Uploads gets states from our game, and sends them to those who want them. A desync report needs our own
// state of a frame too, so we can stand in this queue ourselves.
type Uploads struct {
	Room   *roster.Copy
	Out    *control.Sender
	Paths  Paths
	Events *event.Queue
	Log    *slog.Logger
	Game   func() game.Status
	// Wrong reports whether our state is being repaired, and so is of no use to others.
	Wrong func() bool
	// OwnState is given the state that we have wanted ourselves.
	OwnState func(frame int, state []byte)

	queue    []*upload
	owed     []int // the frames whose states the game has been asked for
	lent     bool  // those were asked for while the session was not loaded, so they can only be the base of our own download
	evidence evidence
	closed   bool
	nextSend time.Duration
}

type upload struct {
	to        wire.ID
	spectator bool
	want      control.Want
	phase     uploadPhase
	header    control.Header
	packer
	carriage *carriage // while it is sending
	acked    int       // bytes of the state
	progress time.Duration
}

type uploadPhase uint8

const (
	queued   uploadPhase = iota
	asked                // of the game
	unstable             // some present member may lack its frame
	sending
	over // it needs no sending
)

// evidence is our copy of the first state of a desync, kept for a report. The game lets its own copy go
// long before the host has polled everyone and the loser has asked for the right state.
type evidence struct {
	held    bool
	frame   int
	state   []byte
	audited int // the roster's last verdict when the state was taken
	taken   time.Duration
}

// Want queues a member's request, in place of any earlier one. It may have heard before us that we are the
// host, so the request is kept either way.
func (u *Uploads) Want(now time.Duration, from *roster.Member, w control.Want) {
	u.Drop(from.ID)
	u.queue = append(u.queue, &upload{to: from.ID, spectator: from.Spectator, want: w, progress: now})
	u.pump()
}

// WantOwn queues a request of our own, which the next Tick takes up.
func (u *Uploads) WantOwn(frame int) {
	u.queue = append(u.queue, &upload{to: u.Room.Self.ID, want: control.Want{Repair: true, Frame: frame}})
}

// Drop forgets a member's request.
func (u *Uploads) Drop(to wire.ID) {
	u.queue = slices.DeleteFunc(u.queue, func(up *upload) bool { return up.to == to })
}

// DropJoiners forgets the requests that only a host answers.
func (u *Uploads) DropJoiners() {
	u.queue = slices.DeleteFunc(u.queue, func(up *upload) bool { return !up.want.Repair })
}

// DropEvidence frees the state that was kept for a report.
func (u *Uploads) DropEvidence() { u.evidence = evidence{} }

// Clear forgets all requests, at the end of a match.
func (u *Uploads) Clear() { u.queue, u.evidence = nil, evidence{} }

// Close stops the sending for good, once there is no game to ask.
func (u *Uploads) Close() { u.queue, u.closed = nil, true }

// Serves reports whether a request of a member's waits.
func (u *Uploads) Serves(to wire.ID) bool {
	return slices.ContainsFunc(u.queue, func(up *upload) bool { return up.to == to })
}

// Tick gives up on what has stalled, and moves the rest along.
func (u *Uploads) Tick(now time.Duration) {
	if u.evidence.held && now-u.evidence.taken > Patience {
		u.DropEvidence()
	}
	u.queue = slices.DeleteFunc(u.queue, func(up *upload) bool {
		return up.to != u.Room.Self.ID && (u.Room.Other(up.to) == nil || now-up.progress > Patience)
	})
	u.pump()
}

// pump moves the uploads at the head of the queue along.
func (u *Uploads) pump() {
	status := u.Game()
	if status.Session == nil || !status.Session.Loaded() || u.closed {
		return
	}
	var players, spectators int
	for _, up := range slices.Clone(u.queue) {
		if up.to != u.Room.Self.ID && (!up.want.Repair && !u.Room.Hosting() || up.phase == queued && u.Wrong()) {
			continue
		}
		count := &players
		if up.spectator {
			count = &spectators
		}
		*count++
		if *count <= maxUploads {
			u.advance(up, status)
		}
	}
}

func (u *Uploads) advance(up *upload, status game.Status) {
	if e := &u.evidence; up.phase == queued && e.held && e.frame == up.want.Frame {
		u.fill(up, e.frame, e.state)
	}
	askedForAnother := func(other *upload) bool { return other.phase == asked && other.want.Frame != up.want.Frame }
	switch tick := status.Tick; {
	case up.phase == queued && up.want.Frame > tick.Confirmed && (!tick.Stopped || tick.Confirmed < tick.Frame):
		// The game has yet to confirm that frame.
	case up.phase == queued && len(u.owed) == 0 && !slices.ContainsFunc(u.queue, askedForAnother):
		up.phase = asked
		status.Session.Share(up.want.Frame)
	case up.phase == unstable && (up.want.Repair || status.Session.Stable() >= up.header.Frame):
		up.phase = sending
		up.carriage = newCarriage(u.Paths, up.to, fromDonor, up.header.Transfer)
		u.Out.Post(up.to, control.Message{Header: &up.header})
	}
}

// Deadline is when Send is next due.
func (u *Uploads) Deadline() time.Duration {
	if slices.ContainsFunc(u.queue, func(up *upload) bool { return up.phase == sending }) {
		return u.nextSend
	}
	return clock.Never
}

// Send packs more chunks, and sends what the links have room for.
func (u *Uploads) Send(now time.Duration) {
	u.nextSend = now + sendEvery
	for _, up := range u.queue {
		if up.phase != sending {
			continue
		}
		for stop := min(up.cut+batchSize, len(up.state)); up.cut < stop && up.carriage.hasRoom(); {
			for _, chunk := range up.next() {
				_, _ = up.carriage.Queue(conduit.Ordered, chunk) // it has room
			}
		}
		up.carriage.flush(now)
	}
}

// Receive takes a receiver's acknowledgements.
func (u *Uploads) Receive(now time.Duration, from wire.ID, p Packet) error {
	for _, up := range u.queue {
		if up.to == from && up.phase == sending && up.header.Transfer == p.transfer {
			_, err := up.carriage.Receive(now, p.body)
			return err
		}
	}
	return nil
}

// Asked notes that a tick has asked the game to share a frame's state.
func (u *Uploads) Asked(frame int) {
	u.owed = append(u.owed, frame)
	u.lent = !u.Game().Session.Loaded()
}

// Owed lists the frames whose states the game has yet to give.
func (u *Uploads) Owed() []int { return u.owed }

// Forgive stops waiting for those, where the match plays on without the game.
func (u *Uploads) Forgive() { u.owed = nil }

// Shared takes a state from the game, and keeps it. It is of no use unless it is of the current match.
func (u *Uploads) Shared(now time.Duration, frame int, state []byte, current bool) error {
	if len(u.owed) == 0 || u.owed[0] != frame {
		return rollback.UnwantedState(frame)
	}
	u.owed = u.owed[1:]
	if !current || u.lent {
		return nil
	}
	// Of several that await one verdict, the earliest is kept.
	differs := slices.ContainsFunc(u.Game().Tick.Desyncs, func(d rollback.Desync) bool { return d.Frame == frame })
	if e := &u.evidence; differs && (!e.held || e.audited != u.Room.Audited || frame < e.frame) {
		*e = evidence{held: true, frame: frame, state: state, audited: u.Room.Audited, taken: now}
	}
	for _, up := range slices.Clone(u.queue) {
		if up.phase == asked {
			u.fill(up, frame, state)
		}
	}
	u.pump()
	return nil
}

// fill gives an upload its state.
func (u *Uploads) fill(up *upload, frame int, state []byte) {
	header := control.Header{Transfer: up.want.Transfer, Frame: frame, Size: len(state), Version: u.Room.Version}
	up.phase = over
	switch to := u.Room.Member(up.to); {
	case up.to == u.Room.Self.ID:
		u.Drop(up.to)
		u.OwnState(frame, state)
	case len(state) <= MaxState:
		up.phase = unstable
		up.header = header
		up.packer = packer{state: state, known: newKnown(up.want.Base)}
	case to != nil:
		u.Drop(to.ID)
		u.Out.Post(to.ID, control.Message{Header: &header})
		u.Events.Add(event.Event{Type: event.TransferFailed, Reason: event.StateTooLarge, Text: TooLarge(len(state))}.About(to.Peer))
		u.Log.Error("cannot send the state", "error", TooLarge(len(state)))
	}
}

// Got takes a receiver's word on its progress.
func (u *Uploads) Got(now time.Duration, from *roster.Member, g control.Got) {
	for _, up := range u.queue {
		if up.to == from.ID && up.header.Transfer == g.Transfer && up.phase == sending && g.Bytes >= up.acked && g.Bytes <= up.packed {
			up.acked, up.progress = g.Bytes, now
			u.Events.Add(event.Event{Type: event.Transfer, Done: g.Bytes, Total: len(up.state)}.About(from.Peer))
			if g.Bytes == len(up.state) {
				u.Drop(from.ID)
			}
			break
		}
	}
	u.pump()
}
