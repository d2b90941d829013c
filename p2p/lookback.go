package p2p

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/tandem/tandem/p2p/internal/record"
	"github.com/tandem/tandem/p2p/internal/wall"
)

// LookBack returns a replay of the match's last moments, as for a kill-cam: up to so long, and no more than
// Options.LookBack. It ends at Tick.Confirmed, so ask once what is to be shown has been confirmed. A match can be
// looked back on until the next begins.
//
// Play it into a second instance of the game while this room goes on, and Close it. It is a copy, and works as a Room from
// Replay does, but never asks for Loaded. LookBack belongs to the goroutine that calls Advance. It fails with ErrUsage
// without the option, and before the first match.
func (r *Room) LookBack(length time.Duration) (*Room, error) {
	if length <= 0 {
		return nil, fmt.Errorf("%w length %v: it must be above 0", ErrInvalid, length)
	}
	r.game.Lock()
	if !r.closed.Load() {
		r.entities.capture()
	}
	r.game.Unlock()
	var playback *record.Playback
	err := r.do(func(time.Duration) (err error) {
		if r.lookBack == nil {
			return fmt.Errorf("%w: set Options.LookBack, so that the past is kept", ErrUsage)
		}
		playback, err = r.lookBack.Play(length)
		return err
	})
	if err != nil {
		return nil, err
	}
	return replayRoom(&borrowedClock{Clock: wall.New(), now: r.driver.Now}, playback, r.entities.schema), nil
}

// borrowedClock keeps another room's time, so that a look-back keeps pace with its match under p2ptest too.
type borrowedClock struct {
	*wall.Clock
	now   func() time.Duration
	ahead atomic.Int64 // by what we have slept while a simulation stood still
}

func (c *borrowedClock) Now() time.Duration { return c.now() + time.Duration(c.ahead.Load()) }

func (c *borrowedClock) SleepUntil(ctx context.Context, t time.Duration) error {
	err := c.Clock.SleepUntil(ctx, c.Clock.Now()+t-c.Now())
	if err == nil {
		c.ahead.Add(int64(max(0, t-c.Now())))
	}
	return err
}
