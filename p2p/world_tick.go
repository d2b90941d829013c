package p2p

import (
	"slices"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p/internal/match"
	"github.com/tandem/tandem/p2p/internal/record"
	"github.com/tandem/tandem/sync/replica"
)

// entities drives a room's world. That is made when first needed, so a game that has no use for it
// pays nothing.
type entities struct {
	room    *Room
	match   *match.Match // nil in a replay
	schema  *replica.Schema
	options replica.Options
	merge   Merger
	delay   time.Duration // of a spectator

	noRollback bool

	worldDrivers // of the game's world. Without a delay that is also the link's
	broker       *handoff.Broker
	link         *worldLink     // set under the driver's lock
	film         *record.Film   // nil unless the room records or looks back
	stage        *replica.Stage // nil unless it is a replay

	period time.Duration
	now    time.Duration
	frame  int
	ticked time.Duration // when the world last ticked
	// lent counts the ticks that the world has played by the clock after a hitch, and that the match makes up
	// a call later. Playing them again would put our tick ahead, and every other peer would jump to keep up.
	lent   int
	lentAt time.Duration
}

func (e *entities) openWorld() *replica.Driver {
	if e.world == nil {
		e.room.driver.Lock()
		e.open(e.room.driver.Now())
		e.room.driver.Unlock()
		e.link.deliver()
	}
	return e.world
}

// open, under the driver's lock, makes the world.
func (e *entities) open(now time.Duration) {
	rules := e.room.match.Rules()
	config := replica.Config{Options: e.options, Schema: e.schema, TickRate: rules.TickRate, Memory: rules.EntityMemory, Merge: e.merge}
	e.link = newWorldLink(now, e.room.driver, e.match, config)
	e.worldDrivers = e.link.worldDrivers
	e.period, e.ticked = rules.Period(), now
	if e.delay > 0 {
		e.link.delayed = newDelayedWorld(e.link, e.delay)
		e.worldDrivers, e.ticked = e.link.delayed.worldDrivers, now+e.delay
	}
	e.broker = handoff.New(e.world.World())
	switch {
	case e.match == nil:
		e.stage = replica.NewStage(e.world)
	case e.film != nil:
		e.film.Begin(e.world)
	}
}

// capture records the world as the game has left it. The caller has the game's lock, or has taken over from the game.
func (e *entities) capture() {
	if e.film != nil {
		e.film.Capture(e.room.driver)
	}
}

// collect, under the driver's lock, takes what the match has for the world.
func (e *entities) collect(now time.Duration) {
	e.now = now
	switch {
	case e.match == nil:
		playback := e.room.replayed.playback
		if e.world == nil && playback.HasScenes() {
			e.open(now)
		}
		if e.world != nil {
			playback.Show(e.stage, e.room.tick.Fraction)
		}
	case e.world != nil:
		e.link.collect(now)
	case e.match.Mailbox().HasMail():
		e.open(now)
	}
}

// follow brings the world up to a tick, and returns how many ticks of the match that has run.
func (e *entities) follow(tick *Tick) int {
	// Whoever joins late, or loads a state, leaps over frames that it has not played.
	const maxTicks = 32
	ticks := min(max(0, tick.Frame-e.frame), maxTicks)
	e.frame = tick.Frame
	if tick.Status == CatchingUp {
		ticks = 0
	}
	started := slices.ContainsFunc(tick.Events, func(event Event) bool { return event.Type == Started })
	if started {
		ticks = min(ticks, 1)
	}
	if e.world == nil {
		return ticks
	}
	e.link.flush(e.now)
	e.link.deliver()
	if delayed := e.link.delayed; delayed != nil {
		e.link.keepTime(e.now, ticks)
		delayed.play(e.now)
	}
	if slices.ContainsFunc(tick.Events, func(event Event) bool { return event.Type == Finished }) {
		e.owners.Finish()
	}
	// The world goes on by the clock while the match stands still, or has lost time.
	steps, byClock := ticks, int((e.now-e.ticked+e.period/4)/e.period)
	lends := e.noRollback && tick.Status == Playing && !started
	if byClock > ticks+1 || tick.Status != Playing && byClock > ticks {
		steps = byClock
		e.ticked += time.Duration(byClock) * e.period
		if lends {
			e.lent = e.owed() + steps - ticks
			e.lentAt = e.now
			ticks = min(steps, maxTicks)
		}
	} else if steps > 0 {
		repaid := max(0, min(e.owed(), ticks-max(1, byClock)))
		e.ticked = e.now
		e.lent -= repaid
		ticks -= repaid
		steps -= repaid
	}
	e.world.Skip(steps - ticks)
	played := e.world.Begin(e.now, ticks)
	if e.noRollback {
		ticks = played
	}
	if e.link.delayed == nil {
		e.link.ticked = e.ticked
	}
	return ticks
}

// owed is the ticks that the world has run ahead of the match. What that has not made up within a
// second, it has given up.
func (e *entities) owed() int {
	if e.now-e.lentAt > time.Second {
		return 0
	}
	return e.lent
}
