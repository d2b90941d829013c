package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/internal/pads"
	"github.com/tandem/tandem/p2p"
)

// ErrBrokeOff means that the match ended before its last frame.
var ErrBrokeOff = errors.New("the match broke off")

const (
	defaultLength = 10 * time.Second
	// progressEvery is often enough to look alive, and slow enough to read.
	progressEvery = 200 * time.Millisecond
	// patience is how long no frame may be confirmed. It is well above the
	// room's own timeout, which gives the better message.
	patience = 15 * time.Second
)

// Config describes a demo. Only Players must be set.
type Config struct {
	Players  int
	Length   time.Duration  // of game time; 0 means as long as Inputs, or else 10 s
	Link     p2p.Conditions // of what each player sends
	Topology p2p.Topology
	Inputs   pads.Recording // with no frames, bots play
	Record   string         // a new file for the first player's replay
	Progress func(Report)   // called a few times a second
	Logger   *slog.Logger

	tamper  func(seat int, game *arena.Game) p2p.Game // lets a test break a player's game
	timeout time.Duration                             // lets a test shorten the room's
}

func (c Config) frames() int {
	if c.Length == 0 && c.Inputs.Frames() > 0 {
		return c.Inputs.Frames()
	}
	return max(1, int(cmp.Or(c.Length, defaultLength).Seconds()*arena.TickRate+0.5))
}

type match struct {
	config  Config
	referee *referee
	players []*player // by seat; nil until seated
	began   time.Time // when the last was seated
	playing sync.WaitGroup
}

// Run plays a match. Cancelling ctx ends it early, which is no error. Even with
// an error the report tells how far the match got; it has no players if they
// never all met.
func Run(ctx context.Context, config Config) (Report, error) {
	if config.Players < 1 || config.Players > arena.MaxPlayers {
		return Report{}, fmt.Errorf("%w: %d players; the arena takes 1 to %d", p2p.ErrInvalid, config.Players, arena.MaxPlayers)
	}
	m := &match{config: config, referee: newReferee(config.Players, config.frames()), players: make([]*player, config.Players)}
	play, stop := context.WithCancelCause(ctx)
	err := m.meet(play, stop)
	if err == nil {
		err = m.watch(play)
	}
	stop(nil)
	m.playing.Wait()
	m.players = slices.DeleteFunc(m.players, func(p *player) bool { return p == nil })

	if ctx.Err() != nil {
		err = nil
	}
	report, verdict := m.report()
	for _, p := range m.players {
		verdict = cmp.Or(verdict, p.desync)
	}
	err = cmp.Or(verdict, err, m.close())
	if err != nil {
		report.InSync = verdict == nil
		report.Error = err.Error()
	}
	return report, err
}

// meet has the first player host, which runs the node too, and the others
// join side by side. Whoever fails, now or in play, calls stop.
func (m *match) meet(ctx context.Context, stop context.CancelCauseFunc) error {
	host, err := p2p.Host(ctx, m.options(0), p2p.Rules{
		Players: m.config.Players, TickRate: arena.TickRate, Topology: m.config.Topology, Timeout: m.config.timeout,
		NoRepair: true, // the demo is there to show a desync, not to hide it
	})
	if err != nil {
		return fmt.Errorf("opening the room: %w", err)
	}
	m.seat(ctx, stop, host)

	var joining sync.WaitGroup
	for i := 1; i < m.config.Players; i++ {
		joining.Go(func() {
			if room, err := p2p.Join(ctx, m.options(i), host.Code()); err != nil {
				stop(fmt.Errorf("joining the room: %w", err))
			} else {
				m.seat(ctx, stop, room)
			}
		})
	}
	joining.Wait()
	if slices.Contains(m.players, nil) {
		return context.Cause(ctx)
	}
	m.began = time.Now()
	for _, p := range m.players {
		p.sentBefore = bytesSent(p.room.Stats())
	}
	return nil
}

// seat starts a player's loop at once, as a game would.
func (m *match) seat(ctx context.Context, stop context.CancelCauseFunc, room *p2p.Room) {
	p := newPlayer(room, m.config, m.referee)
	m.players[p.seat] = p
	m.playing.Go(func() {
		err := p.play(ctx)
		stop(fmt.Errorf("%w at seat %d: %w", ErrBrokeOff, p.seat, err))
	})
}

func (m *match) options(player int) p2p.Options {
	options := p2p.Options{
		Game:    arena.Name,
		Listen:  "127.0.0.1:0",
		Emulate: m.config.Link,
	}
	if player == 0 {
		options.Record = m.config.Record
	}
	if m.config.Logger != nil {
		options.Logger = m.config.Logger.With("player", player)
	}
	return options
}

// watch returns once the match is over, one way or another.
func (m *match) watch(ctx context.Context) error {
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	// Counting ticks, not time, forgives a process that was suspended.
	for frames, idle := 0, time.Duration(0); idle < patience; idle += progressEvery {
		select {
		case <-m.referee.done:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
		report, _ := m.report()
		if report.Frames > frames {
			frames, idle = report.Frames, 0
		}
		if m.config.Progress != nil {
			m.config.Progress(report)
		}
	}
	return fmt.Errorf("%w: no frame was confirmed for %v; try less loss or delay", ErrBrokeOff, patience)
}

// close closes every room. The match has been judged, so only a failure to write the replay counts.
func (m *match) close() (err error) {
	var closing sync.WaitGroup
	for _, p := range m.players {
		closing.Go(func() {
			if failure := p.room.Close(); p.seat == 0 && m.config.Record != "" {
				err = failure
			}
		})
	}
	closing.Wait()
	return err
}
