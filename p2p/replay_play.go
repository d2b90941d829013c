package p2p

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match"
)

const (
	// maxArrears is how much lost time a replay makes up, so that a game that froze does
	// not resume with a burst.
	maxArrears = 250 * time.Millisecond
	// maxBatch bounds the steps of one call.
	maxBatch = 1024
)

// playback stands in for the match of a Room that Replay opened.
type playback struct {
	reader *replay.Reader
	rules  roster.Rules
	period time.Duration // at the chosen speed
	head   replay.Entry  // the next to be played, unless err is set
	err    error

	life     roster.Life // the phase, seed and settings
	seats    [lockstep.MaxSeats]*replay.Player
	frame    int
	due      time.Duration // the next step; while loading, the time limit
	loaded   bool
	held     bool
	diverged bool // since the last state was loaded
	ended    *roster.Why

	requests     []Request
	owed         []checksum
	events, told []match.Event
}

type checksum struct {
	frame int
	sum   uint64
}

func newPlayback(reader *replay.Reader, period time.Duration) *playback {
	p := &playback{reader: reader, rules: reader.Rules.Room(), period: period}
	if p.pop(); p.err == nil {
		p.announce(p.head.Start)
	}
	return p
}

func (p *playback) pop() { p.head, p.err = p.reader.Next() }

func (p *playback) tell(kind string, frame int) {
	p.events = append(p.events, match.Event{Type: kind, Peer: -1, Seat: -1, Frame: frame})
}

func (p *playback) Advance(now time.Duration, _ [][]byte) (match.Tick, error) {
	if len(p.owed) > 0 {
		return match.Tick{}, fmt.Errorf("%w: report the checksum of frame %d, which the last call asked to save", ErrUsage, p.owed[0].frame)
	}
	p.requests = p.requests[:0]
	if p.ended == nil && !p.held {
		p.proceed(now)
	}
	tick := match.Tick{Stable: p.frame, MostStates: 2, Paused: p.held, Ended: p.ended != nil, Tick: lockstep.Tick{
		Requests: p.requests, Started: p.life.Playing, Frame: p.frame, Confirmed: p.frame, KeepFrom: p.frame,
		InputFrame: -1, Next: min(p.period, p.rules.Period()),
	}}
	if p.held && p.life.Playing {
		p.due, tick.Next = now, p.rules.Period()
	} else if p.life.Playing {
		// At a low speed the game still gets to draw once a tick.
		tick.Next = min(max(p.due-now, 0), p.rules.Period())
	}
	p.told, p.events = p.events, p.told[:0]
	tick.Events = p.told
	return tick, nil
}

// proceed does one kind of thing a call, so that each event finds the game in the state that it is about.
func (p *playback) proceed(now time.Duration) {
	switch start := p.head.Start; {
	case p.err != nil:
		p.runOut()
	case p.head.Finished:
		p.tell(match.Finished, p.head.Step.Frame)
		p.closeMatch()
		p.pop()
	case start == nil:
		p.step(now)
	case p.life.Playing && start.Match != p.life.Round:
		p.tell(match.LobbyChanged, -1)
		p.closeMatch()
	case p.life.Playing || p.loaded || !p.rules.Ready:
		p.load(now, start)
	case !p.life.Loading:
		p.announce(start)
		p.life.Loading, p.due = true, now+p.rules.LoadTimeout
		p.tell(match.Loading, -1)
	case now >= p.due:
		p.end(roster.TimedOut, "the game did not call Loaded")
	}
}

func (p *playback) closeMatch() {
	p.life = roster.Life{Round: p.life.Round + 1, Settings: p.life.Settings}
	p.frame, p.loaded = 0, false
}

// announce makes the lobby that of a start.
func (p *playback) announce(start *replay.Start) {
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
func (p *playback) seat(seat int, now *replay.Player) {
	was := p.seats[seat]
	tell := func(kind string, about *replay.Player) {
		p.events = append(p.events, match.Event{Type: kind, Peer: about.Peer, Seat: seat, Frame: -1})
	}
	if was != nil && (now == nil || now.Peer != was.Peer) {
		tell(match.Left, was)
		was = nil
	}
	if p.seats[seat] = now; now == nil {
		return
	}
	if was == nil {
		tell(match.Joined, now)
	}
	switch wasAbsent := was != nil && was.Absent; {
	case now.Absent && !wasAbsent:
		tell(match.Absent, now)
	case wasAbsent && !now.Absent:
		tell(match.Returned, now)
	}
}

func (p *playback) load(now time.Duration, start *replay.Start) {
	if p.announce(start); !p.life.Playing {
		p.life.Playing, p.life.Loading, p.due = true, false, now+p.period
		p.tell(match.Started, -1)
	}
	p.requests = append(p.requests, Request{Do: DoLoad, Step: Step{Frame: start.Frame}, State: start.State})
	p.frame, p.diverged = start.Frame, false
	p.pop()
}

func (p *playback) step(now time.Duration) {
	p.due = max(p.due, now-maxArrears)
	// A loop at a fixed rate comes a little early as often as late.
	for n := 0; n < maxBatch && p.due <= now+min(p.period, p.rules.Period())/2; n++ {
		e := p.head
		if p.err != nil || e.Start != nil || e.Finished {
			return
		}
		p.requests = append(p.requests, Request{Do: DoStep, Step: e.Step})
		if p.frame, p.due = p.frame+1, p.due+p.period; e.Checked {
			p.requests = append(p.requests, Request{Do: DoSave, Step: Step{Frame: p.frame}})
			p.owed = append(p.owed, checksum{p.frame, e.Sum})
		}
		for _, c := range e.Step.Changes {
			p.change(c)
		}
		p.pop()
	}
}

func (p *playback) change(c Change) {
	player := replay.Player{Seat: c.Seat, Peer: c.Peer, Name: c.Name, Data: slices.Clone(c.Data)}
	if was := p.seats[c.Seat]; was != nil && c.Kind != SeatJoined {
		player = *was
	}
	if player.Absent = c.Kind == SeatAbsent; c.Kind == SeatLeft {
		p.seat(c.Seat, nil)
	} else {
		p.seat(c.Seat, &player)
	}
}

func (p *playback) runOut() {
	switch {
	case !errors.Is(p.err, io.EOF):
		p.end(match.Broken, p.err.Error())
	case p.reader.Cut:
		p.end("replay_cut", "the recording was cut short")
	default:
		p.end("replay_ended", "")
	}
}

func (p *playback) end(reason, text string) {
	p.ended = &roster.Why{Reason: reason, Text: text}
	p.events = append(p.events, match.Event{Type: match.Ended, Peer: -1, Seat: -1, Frame: -1, Reason: reason, Text: text})
}

func (p *playback) Saved(frame int, sum uint64) error {
	if len(p.owed) == 0 || p.owed[0].frame != frame {
		return fmt.Errorf("%w: got a checksum for frame %d, which is not the next that was asked for", ErrUsage, frame)
	}
	if sum != p.owed[0].sum && !p.diverged {
		p.diverged = true
		p.tell(match.Desync, frame)
	}
	p.owed = p.owed[1:]
	return nil
}

func (p *playback) Owed() (frames []int) {
	for _, c := range p.owed {
		frames = append(frames, c.frame)
	}
	return frames
}
