package record

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match/event"
	"github.com/tandem/tandem/p2p/internal/match/game"
)

const (
	// maxCatchUp is how much lost time a replay makes up, so that a game that froze does
	// not resume with a burst.
	maxCatchUp = 250 * time.Millisecond
	// maxBatch bounds the steps of one call.
	maxBatch = 1024
)

// Playback takes the place of the match in a Room that plays a recording. Its methods are those of
// match.Match that a Room calls.
type Playback struct {
	reader *replay.Reader
	rules  roster.Rules
	period time.Duration // at the chosen speed
	head   replay.Entry  // the next entry to be played, unless err is set
	err    error

	life     roster.Life // the phase, seed and settings
	seats    [lockstep.MaxSeats]*replay.Player
	frame    int
	due      time.Duration // when the next step is; while loading, the time limit
	loaded   bool
	held     bool
	diverged bool // since the last state was loaded
	ended    *roster.Why

	requests     []lockstep.Request
	owed         []checksum
	events, told []event.Event
}

type checksum struct {
	frame int
	sum   uint64
}

// NewPlayback plays a file at a speed, where 1 is that of the match.
func NewPlayback(reader *replay.Reader, speed float64) *Playback {
	rules := reader.Rules.Room()
	p := &Playback{reader: reader, rules: rules, period: time.Duration(float64(rules.Period()) / speed)}
	p.pop()
	if p.err == nil {
		p.announce(p.head.Start)
	}
	return p
}

func (p *Playback) pop() { p.head, p.err = p.reader.Next() }

func (p *Playback) tell(kind event.Type, frame int) {
	p.events = append(p.events, event.Event{Type: kind, Peer: -1, Seat: -1, Frame: frame})
}

// Advance ignores the inputs, and asks the game for what is due.
func (p *Playback) Advance(now time.Duration, _ [][]byte, tick *game.Tick) error {
	if len(p.owed) > 0 {
		return fmt.Errorf("%w: report the checksum of frame %d, which the last call asked to save", lockstep.ErrUsage, p.owed[0].frame)
	}
	p.requests = p.requests[:0]
	if p.ended == nil && !p.held {
		p.proceed(now)
	}
	*tick = game.Tick{Stable: p.frame, MostStates: 2, Paused: p.held, Ended: p.ended != nil, Tick: lockstep.Tick{
		Requests: p.requests, Started: p.life.Playing, Frame: p.frame, Confirmed: p.frame, KeepFrom: p.frame,
		InputFrame: -1, Fraction: 1, Next: min(p.period, p.rules.Period()),
	}}
	if p.held && p.life.Playing {
		p.due, tick.Next = now, p.rules.Period()
	} else if p.life.Playing {
		// At a low speed the game still gets to draw once a tick.
		tick.Next = min(max(p.due-now, 0), p.rules.Period())
		tick.Fraction = max(0, min(1-float64(p.due-p.early()-now)/float64(p.period), 1))
	}
	p.told, p.events = p.events, p.told[:0]
	tick.Events = p.told
	return nil
}

// proceed does only one kind of thing in a call: it loads, steps or ends a match. The game is thus
// still in the state that an event is about when it reads that event.
func (p *Playback) proceed(now time.Duration) {
	switch start := p.head.Start; {
	case p.err != nil:
		p.endOfFile()
	case p.head.Finished:
		p.tell(event.Finished, p.head.Step.Frame)
		p.closeMatch()
		p.pop()
	case start == nil:
		p.step(now)
	case p.life.Playing && start.Match != p.life.Round:
		p.tell(event.LobbyChanged, -1)
		p.closeMatch()
	case p.life.Playing || p.loaded || !p.rules.Ready:
		p.load(now, start)
	case !p.life.Loading:
		p.announce(start)
		p.life.Loading, p.due = true, now+p.rules.LoadTimeout
		p.tell(event.Loading, -1)
	case now >= p.due:
		p.end(roster.TimedOut, "the game did not call Loaded")
	}
}

func (p *Playback) closeMatch() {
	p.life = roster.Life{Round: p.life.Round + 1, Settings: p.life.Settings}
	p.frame, p.loaded = 0, false
}

// announce gives the lobby the seed, settings and players of a start.
func (p *Playback) announce(start *replay.Start) {
	p.life.Round, p.life.Seed, p.life.Settings = start.Match, start.Seed, start.Settings
	var seats [lockstep.MaxSeats]*replay.Player
	for _, player := range start.Players {
		seats[player.Seat] = &player
	}
	for seat, player := range seats {
		p.seat(seat, player)
	}
}

// seat gives a seat to a player, or with nil to nobody, and tells the game what is new.
func (p *Playback) seat(seat int, now *replay.Player) {
	was := p.seats[seat]
	tell := func(kind event.Type, about *replay.Player) {
		p.events = append(p.events, event.Event{Type: kind, Peer: about.Peer, Seat: seat, Frame: -1})
	}
	if was != nil && (now == nil || now.Peer != was.Peer) {
		tell(event.Left, was)
		was = nil
	}
	p.seats[seat] = now
	if now == nil {
		return
	}
	if was == nil {
		tell(event.Joined, now)
	}
	switch wasAbsent := was != nil && was.Absent; {
	case now.Absent && !wasAbsent:
		tell(event.Absent, now)
	case wasAbsent && !now.Absent:
		tell(event.Returned, now)
	}
}

func (p *Playback) load(now time.Duration, start *replay.Start) {
	p.announce(start)
	if !p.life.Playing {
		p.life.Playing, p.life.Loading, p.due = true, false, now+p.period
		p.tell(event.Started, -1)
	}
	p.requests = append(p.requests, lockstep.Request{Do: lockstep.DoLoad, Step: lockstep.Step{Frame: start.Frame}, State: start.State})
	p.frame, p.diverged = start.Frame, false
	p.pop()
}

// early is how long before its time a step is due: a game loop with a fixed rate comes early as often as late.
func (p *Playback) early() time.Duration { return min(p.period, p.rules.Period()) / 2 }

func (p *Playback) step(now time.Duration) {
	p.due = max(p.due, now-maxCatchUp)
	for n := 0; n < maxBatch && p.due <= now+p.early(); n++ {
		e := p.head
		if p.err != nil || e.Start != nil || e.Finished {
			return
		}
		p.requests = append(p.requests, lockstep.Request{Do: lockstep.DoStep, Step: e.Step})
		p.frame, p.due = p.frame+1, p.due+p.period
		if e.Checked {
			p.requests = append(p.requests, lockstep.Request{Do: lockstep.DoSave, Step: lockstep.Step{Frame: p.frame}, ChecksumOnly: true})
			p.owed = append(p.owed, checksum{p.frame, e.Sum})
		}
		for _, c := range e.Step.Changes {
			p.change(c)
		}
		p.pop()
	}
}

func (p *Playback) change(c lockstep.Change) {
	player := replay.Player{Seat: c.Seat, Peer: c.Peer, Name: c.Name, Data: slices.Clone(c.Data)}
	if was := p.seats[c.Seat]; was != nil && c.Kind != lockstep.SeatJoined {
		player = *was
	}
	player.Absent = c.Kind == lockstep.SeatAbsent
	if c.Kind == lockstep.SeatLeft {
		p.seat(c.Seat, nil)
	} else {
		p.seat(c.Seat, &player)
	}
}

func (p *Playback) endOfFile() {
	switch {
	case !errors.Is(p.err, io.EOF):
		p.end(event.Broken, p.err.Error())
	case p.reader.Cut:
		p.end("replay_cut", "the recording was cut short")
	default:
		p.end("replay_ended", "")
	}
}

func (p *Playback) end(reason, text string) {
	p.ended = &roster.Why{Reason: reason, Text: text}
	p.events = append(p.events, event.Event{Type: event.Dismissed, Peer: -1, Seat: -1, Frame: -1, Reason: reason, Text: text})
}

// Saved compares the game's checksum with the recorded one.
func (p *Playback) Saved(frame int, sum uint64) error {
	if len(p.owed) == 0 || p.owed[0].frame != frame {
		return fmt.Errorf("%w: got a checksum for frame %d, which is not the next that was asked for", lockstep.ErrUsage, frame)
	}
	if sum != p.owed[0].sum && !p.diverged {
		p.diverged = true
		p.tell(event.Desync, frame)
	}
	p.owed = p.owed[1:]
	return nil
}

// Expects reports whether a checksum is the recorded one of the next frame that is owed.
func (p *Playback) Expects(sum uint64) bool { return len(p.owed) > 0 && p.owed[0].sum == sum }

// Owed lists the frames whose checksums the game has yet to give.
func (p *Playback) Owed() (frames []int) {
	for _, c := range p.owed {
		frames = append(frames, c.frame)
	}
	return frames
}
