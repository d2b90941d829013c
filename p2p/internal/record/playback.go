package record

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tandem/tandem/internal/replay"
	"github.com/tandem/tandem/internal/rollback"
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
	mark   replay.Mark   // before head
	err    error

	life     roster.Life // the phase, seed and settings
	seats    seating
	match    int // its index in Matches, as in a goal and a keyframe
	frame    int
	due      time.Duration // when the next step is; while loading, the time limit
	loaded   bool
	held     bool
	diverged bool // since the last state was loaded
	over     bool // the last call has passed the end of the match
	ended    *roster.Why

	goal     *goal // nil unless a seek is under way
	sought   bool  // one has just arrived
	afresh   bool  // the scenes so far do not lead to the next
	singles  int   // the single steps that are yet to be played
	keys     keyframes
	reached  map[int]int // the furthest frame of each match
	loadedAt int         // the frame of the last state that was loaded or kept
	asked    []*keyframe // whose states the game has been asked to share

	requests     []lockstep.Request
	owed         []checksum
	events, told []event.Event
}

type checksum struct {
	frame int
	sum   uint64
	known bool // the file has it
}

// NewPlayback plays a file at a speed, where 1 is that of the match.
func NewPlayback(reader *replay.Reader, speed float64) *Playback {
	rules := reader.Rules.Room()
	p := &Playback{reader: reader, rules: rules, reached: map[int]int{}, keys: keyframes{limit: maxKeyBytes, rate: rules.TickRate}}
	p.seats = seating{make([]*replay.Player, rules.Players), make([]*replay.Player, rules.Players)}
	p.SetSpeed(0, speed)
	p.pop()
	if p.err == nil {
		p.announce()
	}
	return p
}

func (p *Playback) pop() {
	p.mark = p.reader.Mark()
	p.head, p.err = p.reader.Next()
}

func (p *Playback) atStep() bool { return p.err == nil && p.head.Start == nil && !p.head.Finished }

func (p *Playback) tell(kind event.Type, frame int) {
	p.events = append(p.events, event.Event{Type: kind}.About(-1).At(frame))
}

// Advance ignores the inputs, and asks the game for what is due.
func (p *Playback) Advance(now time.Duration, _ [][]byte, tick *game.Tick) error {
	if len(p.owed) > 0 {
		return rollback.MissingChecksum(p.owed[0].frame)
	}
	if len(p.asked) > 0 {
		return rollback.MissingState(p.asked[0].frame)
	}
	p.requests, p.over = p.requests[:0], false
	switch {
	case p.ended != nil:
	case p.goal != nil:
		p.seek(now)
	case !p.held || p.singles > 0:
		p.proceed(now)
	}
	if p.life.Playing && p.frame > p.reached[p.match] {
		p.reached[p.match] = p.frame
	}
	if p.rules.NoRollback {
		p.requests = p.requests[:0]
	}
	*tick = game.Tick{Stable: p.frame, MostStates: 2, Paused: p.held, CatchingUp: p.goal != nil && p.life.Playing, Ended: p.ended != nil, Tick: lockstep.Tick{
		Requests: p.requests, Started: p.life.Playing, Frame: p.frame, Confirmed: p.frame, KeepFrom: p.frame,
		InputFrame: -1, Fraction: 1, Next: min(p.period, p.rules.Period()),
	}}
	switch {
	case tick.CatchingUp:
		tick.Next = 0
	case p.held && p.life.Playing:
		p.due, tick.Next = now, p.rules.Period()
	case p.life.Playing:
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
	case start == nil && p.singles > 0:
		p.singles--
		p.step(false)
	case start == nil:
		p.stepDue(now)
	case p.life.Playing && p.head.Index != p.match:
		p.tell(event.LobbyChanged, -1)
		p.closeMatch()
	case p.life.Playing || p.loaded || !p.rules.Ready:
		p.load(now)
	case !p.life.Loading:
		p.announce()
		p.life.Loading, p.due = true, now+p.rules.LoadTimeout
		p.tell(event.Loading, -1)
	case now >= p.due:
		p.end(roster.TimedOut, "the game did not call Loaded")
	}
}

func (p *Playback) closeMatch() {
	p.life = roster.Life{Round: p.life.Round + 1, Settings: p.life.Settings}
	p.frame, p.loaded, p.over = 0, false, true
}

// announce gives the lobby the seed, settings and players of the start that is next.
func (p *Playback) announce() {
	start := p.head.Start
	p.life.Round, p.life.Seed, p.life.Settings = start.Match, start.Seed, start.Settings
	p.match = p.head.Index
	p.seats.start(start.Players)
	p.tellSeats()
}

// tellSeats waits for the end of a seek, so that the game hears only of the difference.
func (p *Playback) tellSeats() {
	if p.goal == nil || !p.life.Playing {
		p.events = p.seats.tell(p.events)
	}
}

func (p *Playback) load(now time.Duration) {
	p.announce()
	if !p.life.Playing {
		p.life.Playing = true
		p.life.Loading = false
		p.due = now + p.period
		p.afresh = true
		p.tell(event.Started, -1)
	}
	p.loadState(p.head.Start.Frame, p.head.Start.State)
	p.pop()
}

func (p *Playback) loadState(frame int, state []byte) {
	p.requests = append(p.requests, lockstep.Request{Do: lockstep.DoLoad, Step: lockstep.Step{Frame: frame}, State: state})
	p.frame, p.loadedAt, p.diverged = frame, frame, false
}

// early is how long before its time a step is due: a game loop with a fixed rate comes early as often as late.
func (p *Playback) early() time.Duration { return min(p.period, p.rules.Period()) / 2 }

func (p *Playback) stepDue(now time.Duration) {
	p.due = max(p.due, now-maxCatchUp)
	for n := 0; n < maxBatch && p.due <= now+p.early() && p.atStep(); n++ {
		p.due += p.period
		p.step(false)
	}
}

// step plays the next entry. A seek has only its keyframes saved, since a save may cost far more than a step.
func (p *Playback) step(seeking bool) {
	e := p.head
	e.Step.CatchUp = seeking
	p.requests = append(p.requests, lockstep.Request{Do: lockstep.DoStep, Step: e.Step})
	p.frame++
	for _, c := range e.Step.Changes {
		p.seats.change(c)
		p.tellSeats()
	}
	p.pop()
	key := p.keyDue(e.Checked)
	if (key || e.Checked && !seeking) && !p.rules.NoRollback {
		p.requests = append(p.requests, lockstep.Request{Do: lockstep.DoSave, Step: lockstep.Step{Frame: p.frame}, ChecksumOnly: !key})
		p.owed = append(p.owed, checksum{p.frame, e.Sum, e.Checked})
	}
	if key {
		p.takeKey()
	}
}

func (p *Playback) endOfFile() {
	p.over = true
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
	p.events = append(p.events, event.Event{Type: event.Dismissed, Reason: reason, Text: text}.About(-1))
}

// Saved compares the game's checksum with the recorded one.
func (p *Playback) Saved(frame int, sum uint64) error {
	if len(p.owed) == 0 || p.owed[0].frame != frame {
		return fmt.Errorf("%w: got a checksum for frame %d, which is not the next that was asked for", lockstep.ErrUsage, frame)
	}
	if p.owed[0].known && sum != p.owed[0].sum && !p.diverged {
		p.diverged = true
		p.tell(event.Desync, frame)
	}
	p.owed = p.owed[1:]
	return nil
}

// Expects reports whether a checksum is the recorded one of the next frame that is owed.
func (p *Playback) Expects(sum uint64) bool {
	return len(p.owed) > 0 && (!p.owed[0].known || p.owed[0].sum == sum)
}

// Owed lists the frames whose checksums the game has yet to give.
func (p *Playback) Owed() (frames []int) {
	for _, c := range p.owed {
		frames = append(frames, c.frame)
	}
	return frames
}
