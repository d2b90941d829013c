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

	"github.com/tandem/tandem/cmd/peer/internal/arena"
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
	RTT      time.Duration  // between any two players
	Jitter   time.Duration  // each way
	Loss     float64        // each way, 0 to 1
	Inputs   pads.Recording // with no frames, bots play
	Progress func(Report)   // called a few times a second
	Logger   *slog.Logger

	tamper func(seat int, game *arena.Game) p2p.Game // lets a test break a player's game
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
	players []*player // by seat, once all have entered
	began   time.Time
	playing sync.WaitGroup
}

// Run plays a match. Cancelling ctx ends it early, which is no error. Even with
// an error the report tells how far the match got; it has no players if they
// never all met.
func Run(ctx context.Context, config Config) (Report, error) {
	if config.Players < 1 || config.Players > arena.MaxPlayers {
		return Report{}, fmt.Errorf("%w: %d players; the arena takes 1 to %d", p2p.ErrInvalid, config.Players, arena.MaxPlayers)
	}
	m := &match{config: config, referee: newReferee(config.Players, config.frames())}
	defer m.close()
	play, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	err := m.gather(play, stop)
	if err == nil {
		err = m.watch(play)
	}
	stop(nil)
	m.playing.Wait()

	if ctx.Err() != nil {
		err = nil
	}
	report, verdict := m.report()
	for _, p := range m.players {
		verdict = cmp.Or(verdict, p.alarm)
	}
	if err = cmp.Or(verdict, err); err != nil {
		report.InSync, report.Error = verdict == nil, err.Error()
	}
	return report, err
}

// gather seats the players one by one. Each starts its loop at once, as a game
// would, and calls stop if it fails.
func (m *match) gather(ctx context.Context, stop context.CancelCauseFunc) error {
	for i := range m.config.Players {
		room, err := m.enter(ctx, i)
		if err != nil {
			return fmt.Errorf("seating player %d: %w", i, cmp.Or(context.Cause(ctx), err))
		}
		p := newPlayer(room, m.config, m.referee)
		m.players = append(m.players, p)
		m.playing.Go(func() { stop(fmt.Errorf("%w at seat %d: %w", ErrBrokeOff, p.seat, p.play(ctx))) })
	}
	slices.SortFunc(m.players, func(a, b *player) int { return a.seat - b.seat })
	m.began = time.Now()
	return nil
}

// enter has the first player host, and so run the node.
func (m *match) enter(ctx context.Context, i int) (*p2p.Room, error) {
	options := p2p.Options{
		Game:    arena.Name,
		Listen:  "127.0.0.1:0",
		Emulate: p2p.Conditions{Delay: m.config.RTT / 2, Jitter: m.config.Jitter, Loss: m.config.Loss},
	}
	if m.config.Logger != nil {
		options.Logger = m.config.Logger.With("player", i)
	}
	if i == 0 {
		return p2p.Host(ctx, options, p2p.Rules{Players: m.config.Players, TickRate: arena.TickRate})
	}
	return p2p.Join(ctx, options, m.players[0].room.Code())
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

func (m *match) close() {
	var closing sync.WaitGroup
	for _, p := range m.players {
		// The verdict is in, and nothing that Close could say would change it.
		closing.Go(func() { _ = p.room.Close() })
	}
	closing.Wait()
}
