package main

import (
	"errors"
	"math"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

const (
	players, balls = 4, 25
	wall           = 6 // from the middle; every body is 1 across
	pace, throw    = 0.15, 0.5
	holdTicks      = 30
)

type body struct {
	At     replica.Vec2 `replica:"min=-8,max=8,precision=0.001,smooth"`
	Speed  replica.Vec2 `replica:"min=-2,max=2,precision=0.001"`
	Player bool
}

// ballTerms let anyone take a ball. It outlives its owner, and the host gets it back once it lies still.
var ballTerms = handoff.Terms{Policy: handoff.Free, Orphan: handoff.Adopt, Rest: time.Second}

// heap is one peer's game, played by a bot.
type heap struct {
	schema replica.Schema
	bodies *replica.Component[body]
	world  *replica.World
	owners *handoff.Broker

	avatar, held   replica.Entity
	ticks, holding int
	resting        bool // the bot has stopped
	taken, thrown  int
}

func newHeap() (*heap, error) {
	var h heap
	var err error
	h.bodies, err = replica.Register[body](&h.schema, "body")
	return &h, err
}

// update follows each Advance.
func (h *heap) update(room *p2p.Room, tick p2p.Tick) error {
	if tick.Status != p2p.Playing {
		return nil
	}
	if h.avatar == 0 {
		return h.begin(room)
	}
	for _, n := range h.owners.Notices() {
		if n.State == handoff.Transferred && n.To == room.Peer() {
			h.taken++
		} else if n.State == handoff.Aborted && n.Entity == h.held && n.To == room.Peer() {
			h.held = 0 // somebody was quicker
		}
	}
	h.ticks += tick.Ticks
	err := h.play(room.Peer(), tick.Ticks)
	for e, b := range h.bodies.All(h.world) {
		// Due is 0 for the others' bodies, and makes up for the journey of one that we have just taken.
		if due := h.world.Due(e); due > 0 {
			for range due {
				b = h.step(e, b)
			}
			err = errors.Join(err, h.bodies.Set(h.world, e, b))
		}
	}
	return err
}

func (h *heap) begin(room *p2p.Room) (err error) {
	h.world, h.owners = room.World(), room.Owners()
	h.avatar, err = h.world.Spawn(replica.Spawn{})
	if err != nil {
		return err
	}
	err = h.bodies.Set(h.world, h.avatar, body{At: polar(5, float64(room.Peer())*math.Pi/2), Player: true})
	for i := 0; i < balls && err == nil && room.Peer() == 0; i++ {
		var e replica.Entity
		e, err = h.owners.Spawn(replica.Spawn{}, ballTerms)
		if err == nil {
			err = h.bodies.Set(h.world, e, body{At: replica.Vec2{X: 1.05 * float64(i%5-2), Y: 1.05 * float64(i/5-2)}})
		}
	}
	return err
}

// play runs the bot to and fro through the middle. It picks up a ball now and then, and throws it.
func (h *heap) play(peer, ticks int) error {
	me, _ := h.bodies.Get(h.world, h.avatar)
	angle := float64(peer)*math.Pi/2 + float64(h.ticks/50)*2.4
	me.Speed = scale(unit(minus(polar(4, angle), me.At)), pace)
	if h.resting {
		me.Speed = replica.Vec2{}
	}
	err := h.bodies.Set(h.world, h.avatar, me)
	h.holding += ticks
	if h.held != 0 {
		ball := body{At: minus(me.At, scale(unit(me.Speed), -1.1))}
		e := h.held
		if h.holding >= holdTicks {
			ball.Speed, h.held = scale(unit(me.At), -throw), 0
			h.thrown++
			err = errors.Join(err, h.owners.Lock(e, false))
		}
		return errors.Join(err, h.bodies.Set(h.world, e, ball))
	}
	for e, b := range h.bodies.All(h.world) {
		if status, _ := h.owners.Status(e); !b.Player && !status.Locked && !h.resting && h.holding > 3*holdTicks && length(minus(b.At, me.At)) < 2 {
			err = errors.Join(err, h.owners.Request(e))
			status, _ = h.owners.Status(e)
			if status.Writable {
				h.held, h.holding = e, 0
				return errors.Join(err, h.owners.Lock(e, true))
			}
		}
	}
	return err
}

// step moves one body on by a tick, and reports what it touches.
func (h *heap) step(e replica.Entity, b body) body {
	for other, o := range h.bodies.All(h.world) {
		apart := minus(b.At, o.At)
		if overlap := 1 - length(apart); other != e && overlap > 0.01 {
			h.owners.Touch(e, other)
			if !b.Player {
				b.Speed = minus(b.Speed, scale(unit(apart), -overlap/4))
			}
		}
	}
	if speed := length(b.Speed); !b.Player {
		b.Speed = scale(unit(b.Speed), min(max(0, 0.97*speed-0.002), 1))
	}
	b.At.X, b.Speed.X = bounce(b.At.X+b.Speed.X, b.Speed.X)
	b.At.Y, b.Speed.Y = bounce(b.At.Y+b.Speed.Y, b.Speed.Y)
	return b
}

func bounce(at, speed float64) (float64, float64) {
	if math.Abs(at) > wall {
		return math.Copysign(wall, at), -speed
	}
	return at, speed
}

func polar(r, angle float64) replica.Vec2 {
	return replica.Vec2{X: r * math.Cos(angle), Y: r * math.Sin(angle)}
}

func minus(a, b replica.Vec2) replica.Vec2 { return replica.Vec2{X: a.X - b.X, Y: a.Y - b.Y} }

func scale(v replica.Vec2, k float64) replica.Vec2 { return replica.Vec2{X: v.X * k, Y: v.Y * k} }

func length(v replica.Vec2) float64 { return math.Hypot(v.X, v.Y) }

func unit(v replica.Vec2) replica.Vec2 { return scale(v, 1/max(length(v), 1e-9)) }
