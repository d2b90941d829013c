package guides

import (
	"errors"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

type ball struct {
	X     float64 `replica:"min=-1000,max=1000,precision=0.01,smooth"`
	Speed float64 `replica:"min=-10,max=10,precision=0.001"`
}

// pitch has balls that anyone may kick. Whoever kicked one last simulates it.
type pitch struct {
	room  *p2p.Room
	balls *replica.Component[ball]
}

func (p pitch) addBall() (replica.Entity, error) {
	terms := handoff.Terms{Policy: handoff.Free, Orphan: handoff.Adopt}
	entity, err := p.room.Owners().Spawn(replica.Spawn{}, terms)
	return entity, errors.Join(err, p.balls.Set(p.room.World(), entity, ball{}))
}

// kick takes effect on this screen at once, while the request is still on its way to the owner.
func (p pitch) kick(entity replica.Entity, speed float64) error {
	if err := p.room.Owners().Request(entity); err != nil {
		return err
	}
	b, _ := p.balls.Get(p.room.World(), entity)
	b.Speed = speed
	return p.balls.Set(p.room.World(), entity, b)
}

// roll follows each call of Advance.
func (p pitch) roll() (err error) {
	world := p.room.World()
	for entity, b := range p.balls.All(world) {
		for range world.Due(entity) { // never, if the ball is another peer's
			b.X, b.Speed = max(-1000, min(b.X+b.Speed, 1000)), b.Speed*0.95
			err = errors.Join(err, p.balls.Set(world, entity, b))
		}
	}
	return err
}
