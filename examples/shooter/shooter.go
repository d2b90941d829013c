package main

import (
	"errors"
	"math"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

const (
	wall, shipRadius       = 20, 0.6
	shipSpeed, bulletSpeed = 0.2, 1
)

type ship struct {
	At      replica.Vec2 `replica:"min=-32,max=32,precision=0.001,smooth"`
	Trigger p2p.ButtonState
	Shots   uint8  // so far; it wraps
	Hits    uint16 // that it has scored
}

type bullet struct {
	At, Speed replica.Vec2 `replica:"min=-32,max=32,precision=0.001,smooth"`
	Ship      replica.Entity
}

// pad is an input. Its trigger is a Button, so that no press is lost or doubled when one
// input has to stand in for another.
type pad struct {
	X, Y    int8
	Aim     uint8 // in 256ths of a turn
	Trigger p2p.Button
}

func (p pad) bytes() []byte { return []byte{byte(p.X), byte(p.Y), p.Aim, byte(p.Trigger)} }

// shooter is one peer's game. The host owns everything, and each client predicts its own ship.
type shooter struct {
	schema  replica.Schema
	ships   *replica.Component[ship]
	bullets *replica.Component[bullet]
	world   *replica.World

	own  replica.Entity
	bot  bot
	seen int // hits on this player's screen
}

func newShooter() (*shooter, error) {
	var s shooter
	var err1, err2 error
	s.ships, err1 = replica.Register[ship](&s.schema, "ship")
	s.bullets, err2 = replica.Register[bullet](&s.schema, "bullet")
	return &s, errors.Join(err1, err2)
}

// update follows each Advance.
func (s *shooter) update(room *p2p.Room, tick p2p.Tick) (err error) {
	s.world = room.World()
	for _, event := range tick.Events {
		if event.Type == p2p.Started && room.Stats().Host == room.Peer() {
			err = s.spawnShips(room)
		}
	}
	for e := range s.ships.All(s.world) {
		if info, _ := s.world.Info(e); info.Controller == room.Peer() {
			s.own = e
			err = errors.Join(err, s.world.SetMode(e, replica.Predicted))
		}
	}
	for step := range s.world.Steps() {
		for _, e := range step.Entities {
			err = errors.Join(err, s.fly(step, e), s.travel(step, e))
		}
	}
	s.bot.ticks += tick.Ticks
	return err
}

func (s *shooter) spawnShips(room *p2p.Room) error {
	for _, player := range room.Lobby().Players {
		// With Inherit, the next host takes the world over if this one dies.
		e, err := room.Owners().Spawn(replica.Spawn{}, handoff.Terms{Orphan: handoff.Inherit})
		err = errors.Join(err, s.world.SetController(e, player.Peer), s.ships.Set(s.world, e, ship{At: heading(uint8(85*player.Seat), 8)}))
		if err != nil {
			return err
		}
	}
	return nil
}

// fly steps a ship, on the host and on its player's machine alike.
func (s *shooter) fly(step *replica.Step, e replica.Entity) error {
	sh, ok := s.ships.Get(s.world, e)
	if !ok {
		return nil
	}
	var p pad
	in := step.Input(e)
	if len(in) == 4 {
		p = pad{X: int8(in[0]), Y: int8(in[1]), Aim: in[2]}
	}
	sh.Trigger.Update(in, 3)
	sh.At.X = max(-wall, min(sh.At.X+shipSpeed*float64(p.X)/128, wall))
	sh.At.Y = max(-wall, min(sh.At.Y+shipSpeed*float64(p.Y)/128, wall))
	if !sh.Trigger.Pressed() {
		return s.ships.Set(s.world, e, sh)
	}
	sh.Shots++
	b, err := step.Spawn(e, uint32(sh.Shots))
	return errors.Join(err, s.ships.Set(s.world, e, sh), s.bullets.Set(s.world, b, bullet{At: sh.At, Speed: heading(p.Aim, bulletSpeed), Ship: e}))
}

// travel steps a bullet. It hits the ships where its shooter saw them.
func (s *shooter) travel(step *replica.Step, e replica.Entity) error {
	b, ok := s.bullets.Get(s.world, e)
	if !ok {
		return nil
	}
	b.At.X, b.At.Y = b.At.X+b.Speed.X, b.At.Y+b.Speed.Y
	if max(math.Abs(b.At.X), math.Abs(b.At.Y)) > wall {
		return step.Despawn(e)
	}
	for target := range s.ships.All(s.world) {
		then, ok := s.ships.At(s.world, target, step.Seen(b.Ship))
		if ok && target != b.Ship && math.Hypot(then.At.X-b.At.X, then.At.Y-b.At.Y) < shipRadius {
			return errors.Join(step.Despawn(e), s.score(step, b.Ship))
		}
	}
	return s.bullets.Set(s.world, e, b)
}

func (s *shooter) score(step *replica.Step, e replica.Entity) error {
	if e == s.own && !step.Replay {
		s.seen++ // the place for a spark
	}
	sh, ok := s.ships.Get(s.world, e)
	sh.Hits++
	if !ok || step.Predicted { // the score waits for the host
		return nil
	}
	return s.ships.Set(s.world, e, sh)
}

func heading(angle uint8, length float64) replica.Vec2 {
	sin, cos := math.Sincos(float64(angle) / 256 * 2 * math.Pi)
	return replica.Vec2{X: length * cos, Y: length * sin}
}
