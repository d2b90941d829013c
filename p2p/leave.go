package p2p

import (
	"time"

	"github.com/tandem/tandem/internal/wake"
)

const (
	// A peer that is leaving gives up once nothing has arrived for leavePatience, which is beyond an
	// election on a slow link, and in any case after maxLeaving.
	leavePatience, maxLeaving = 2 * time.Second, 15 * time.Second
	// frameGrace is how long Close gives a game on another goroutine to finish its frame.
	frameGrace = 100 * time.Millisecond
	// leaveEvery is how often it looks whether all has arrived.
	leaveEvery = 4 * time.Millisecond
)

// Close leaves the room, and frees every socket and goroutine. It may be called more than once.
//
// First it delivers what the game has sent: commands, reliable messages, last events, entities that outlive their
// owner, settings, Finish and Hold. That usually takes a round trip or two. It waits for as long as
// things keep arriving, up to 15 s, and gives up after 2 s in which nothing has. It then fails with
// ErrUndelivered. It also hands the host's role on, and completes the file of Options.Record, and
// fails if that could not be written.
//
// Close needs the World. It takes that over at the game's next Wait or Advance, or else after 100 ms.
// So a game that is closed from another goroutine must make one of those calls within that time, or
// leave the World alone. The World's hooks must not call Close.
func (r *Room) Close() error {
	r.leaveOnce.Do(func() { r.beginLeaving(false) })
	if !r.driver.Await(r.leaving.done) {
		return nil
	}
	return r.leaving.err
}

// BeginClose is Close in the background, for an engine that must not hold up a frame. It belongs to
// the goroutine that calls Advance. From then on the World is empty. Poll before the process exits.
func (r *Room) BeginClose() *Closing {
	r.leaveOnce.Do(func() { r.beginLeaving(true) })
	return &r.leaving
}

// Closing is a Close that is under way.
type Closing struct {
	done chan struct{}
	err  error
}

// Poll returns at once. When done is true, the error is that of Close.
func (c *Closing) Poll() (done bool, err error) {
	if !wake.Closed(c.done) {
		return false, nil
	}
	return true, c.err
}

func (r *Room) beginLeaving(detach bool) {
	r.leaving.done, r.detached = make(chan struct{}), detach
	r.closed.Store(true)
	r.inbox.close()
	d := &departure{room: r, began: r.driver.Now()}
	r.driver.Lock()
	if m := r.entities.match; m != nil && r.ended == nil && len(m.LiveRoster().Members) > 1 {
		d.link = r.entities.link
		d.delivers = r.entities.link != nil || !m.Settled()
	}
	d.films = r.entities.film != nil && r.entities.link != nil && !detach
	r.driver.Unlock()
	if d.delivers {
		r.resumeToLeave()
	}
	if detach && r.entities.link != nil {
		r.entities.capture()
		r.entities.link.detach()
	}
	d.takenOver = detach || !r.driver.Concurrent()
	r.driver.Repeat(d.turn)
}

// awaitLeaving keeps the game from its World, which Close may be using, and returns ErrClosed.
func (r *Room) awaitLeaving() error {
	r.game.Lock()
	r.parked = true
	r.game.Unlock()
	if !r.detached {
		r.driver.Await(r.leaving.done)
	}
	return ErrClosed
}
