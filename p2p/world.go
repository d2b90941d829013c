package p2p

import (
	"slices"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/internal/custody"
	"github.com/tandem/tandem/p2p/internal/match"
	"github.com/tandem/tandem/sync/replica"
)

// World returns the room's entities and messages. Messages work in every phase and every kind of
// match. Entities need Options.Schema, and those that this peer owns are despawned when a match
// finishes.
//
// The world belongs to the goroutine that calls Advance. Each Advance brings it up to date, so call
// only its methods for the game, not AddPeer, RemovePeer, SetHost, SetInputs, Receive, Skip, Begin or Flush.
func (r *Room) World() *replica.World {
	if e := &r.entities; e.world == nil {
		r.driver.Lock()
		e.open(r.driver.Now())
		r.driver.Unlock()
		e.deliver()
	}
	return r.entities.world
}

// Owners returns the broker through which the World's entities change hands. It belongs to the same
// goroutine. Leave its SetView and Finish to the room.
func (r *Room) Owners() *handoff.Broker {
	r.World()
	return r.entities.owners
}

// Flush sends what the game has done to the World since the last Advance. Wait does that too, and
// failing both, the next Advance does, a tick late. Close does not, and waits for no message to arrive.
func (r *Room) Flush() {
	if r.entities.world != nil && !r.closed.Load() {
		r.entities.flush(r.driver.Now())
	}
}

// entities drives a room's world. That is made when first needed, so a game that has no use for it
// pays nothing.
type entities struct {
	room    *Room
	match   *match.Match // nil in a replay
	schema  *replica.Schema
	options replica.Options
	merge   Merger

	noRollback bool

	world  *replica.World
	owners *handoff.Broker
	peers  []replica.Peer
	mail   *match.Mail
	period time.Duration
	now    time.Duration
	frame  int
	ticked time.Duration // when the world last did
	// The world's time must not fall, so a packet counts as having come after its last flush.
	flushed time.Duration
	sent    int // the tick of that
	// After a hitch the match makes up its frames a call later than the clock. The world has played
	// them by then. Counting them again would put its tick ahead, and make every other peer's leap.
	lent   int
	lentAt time.Duration
}

// open, under the driver's lock, makes the world.
func (e *entities) open(now time.Duration) {
	rules := e.room.match.Rules()
	config := replica.Config{Options: e.options, Schema: e.schema, Self: replica.Peer{Space: 1}, TickRate: rules.TickRate, Merge: e.merge, Send: e.send}
	if e.match != nil {
		e.mail = e.match.TakeMail()
		config.Self = e.mail.Self
	}
	e.world, _ = replica.NewWorld(config) // the options and the rules have been checked
	e.owners = handoff.New(e.world)
	custody.KeeperOf(e.world).OnBlame(e.blame)
	e.period, e.ticked = rules.Period(), now
}

func (e *entities) flush(now time.Duration) {
	if e.sent != e.world.Tick() {
		e.sent, e.flushed = e.world.Tick(), now
		e.world.Flush(now)
	}
}

func (e *entities) send(number int, packet []byte) {
	to := e.peers[slices.IndexFunc(e.peers, func(p replica.Peer) bool { return p.Number == number })]
	e.room.driver.Lock()
	defer e.room.driver.Unlock()
	e.match.SendMail(e.room.driver.Now(), to, packet)
}

func (e *entities) blame(number int, space uint32, what string) {
	e.room.driver.Lock()
	defer e.room.driver.Unlock()
	e.match.Blame(e.room.driver.Now(), replica.Peer{Number: number, Space: space}, what)
}

// collect, under the driver's lock, takes what the match has for the world.
func (e *entities) collect(now time.Duration) {
	switch e.now = now; {
	case e.match == nil:
	case e.world != nil:
		e.mail = e.match.TakeMail()
	case e.match.HasMail():
		e.open(now)
	}
}

func (e *entities) deliver() {
	mail := e.mail
	if e.mail = nil; mail == nil {
		return
	}
	for _, p := range mail.Peers {
		if !slices.Contains(e.peers, p) {
			e.world.AddPeer(p)
		}
	}
	for _, p := range mail.Packets {
		if slices.Contains(mail.Peers, p.From) || mail.Peers == nil && slices.Contains(e.peers, p.From) {
			e.world.Receive(max(p.At, e.flushed), p.From.Number, mail.Data(p))
		}
	}
	e.world.SetHost(mail.Host)
	if mail.Peers == nil {
		return
	}
	for _, p := range e.peers {
		if slices.ContainsFunc(mail.Peers, func(q replica.Peer) bool { return q.Number == p.Number }) {
			continue
		}
		// Its last words count.
		for _, packet := range mail.Packets {
			if packet.From == p {
				e.world.Receive(e.now, p.Number, mail.Data(packet))
			}
		}
		e.world.RemovePeer(p.Number)
	}
	e.peers = mail.Peers
	e.owners.SetView(mail.View)
}

// follow brings the world up to a tick, and returns how many ticks of the match that has run.
func (e *entities) follow(tick *Tick) int {
	// Whoever joins late, or loads a state, leaps over frames that it has not played.
	const maxTicks = 32
	ticks := min(max(0, tick.Frame-e.frame), maxTicks)
	if e.frame = tick.Frame; tick.Status == CatchingUp {
		ticks = 0
	}
	started := slices.ContainsFunc(tick.Events, func(event Event) bool { return event.Type == Started })
	if started {
		ticks = min(ticks, 1)
	}
	if e.world == nil {
		return ticks
	}
	e.flush(e.now)
	e.deliver()
	if slices.ContainsFunc(tick.Events, func(event Event) bool { return event.Type == Finished }) {
		e.owners.Finish()
	}
	// The world goes on by the clock while the match stands still, or has lost time.
	steps, byClock := ticks, int((e.now-e.ticked+e.period/4)/e.period)
	lends := e.noRollback && tick.Status == Playing && !started
	if byClock > ticks+1 || tick.Status != Playing && byClock > ticks {
		if steps, e.ticked = byClock, e.ticked+time.Duration(byClock)*e.period; lends {
			e.lent, e.lentAt, ticks = e.owed()+steps-ticks, e.now, min(steps, maxTicks)
		}
	} else if steps > 0 {
		repaid := max(0, min(e.owed(), ticks-max(1, byClock)))
		e.ticked, e.lent, ticks, steps = e.now, e.lent-repaid, ticks-repaid, steps-repaid
	}
	e.world.Skip(steps - ticks)
	e.world.Begin(e.now, ticks)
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
