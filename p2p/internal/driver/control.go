package driver

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
)

// Control is what a game can tell its room's network of the machine.
type Control interface {
	// PauseAt, under the lock, has the loop neither send nor receive from a time on. If it ran while its game is
	// stopped, it would time the others out and claim the room's code.
	PauseAt(t time.Duration)
	// Reconnect, without the lock, ends a pause, and finds the node and the members afresh.
	Reconnect()
}

type loopControl struct {
	driver Driver
	loop   *Loop
}

func (c loopControl) PauseAt(t time.Duration) { c.loop.pauseAt = min(c.loop.pauseAt, t) }

func (c loopControl) Reconnect() {
	l := c.loop
	if l.platform.Reopen != nil {
		l.platform.Reopen()
	}
	c.driver.Lock()
	defer c.driver.Unlock()
	l.pauseAt, l.paused = clock.Never, false
	l.Router.Moved(l.now())
}
