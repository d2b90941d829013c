// Shooter has three bots fire at each other for ten seconds, under an authoritative host. Each moves
// and fires at once on its own screen, and hits what it sees there.
//
//	go run ./examples/shooter             # hosts, and prints an invitation
//	go run ./examples/shooter INVITATION  # joins; two must
package main

import (
	"fmt"
	"log"
	"math"

	"github.com/tandem/tandem/examples/internal/launch"
	"github.com/tandem/tandem/p2p"
)

const players = 3

// bot circles, and fires twice a second at where it draws another ship.
type bot struct {
	ticks, fired int
	presses      int
	trigger      p2p.Button
	truce        bool
}

func (s *shooter) pad() []byte {
	b := &s.bot
	if s.own == 0 {
		return pad{}.bytes()
	}
	move := heading(uint8(b.ticks+85*int(s.own)), 60)
	p := pad{X: int8(move.X), Y: int8(move.Y)}
	me, _ := s.ships.Draw(s.world, s.own)
	for e := range s.ships.All(s.world) {
		if other, ok := s.ships.Draw(s.world, e); ok && e != s.own {
			p.Aim = uint8(int(math.Round(math.Atan2(other.At.Y-me.At.Y, other.At.X-me.At.X) / (2 * math.Pi) * 256)))
		}
	}
	if b.ticks-b.fired >= 30 && !b.truce {
		b.presses, b.fired = b.presses+1, b.ticks
		b.trigger.Tap()
	}
	p.Trigger = b.trigger
	return p.bytes()
}

func main() {
	game, err := newShooter()
	if err != nil {
		log.Fatal(err)
	}
	err = launch.Play(p2p.Options{Game: "shooter/1", Schema: &game.schema}, players, game.pad, func(room *p2p.Room, tick p2p.Tick) (bool, error) {
		game.bot.truce = tick.Frame >= 600
		return tick.Frame >= 660, game.update(room, tick)
	})
	if err != nil {
		log.Fatal(err)
	}
	me, _ := game.ships.Get(game.world, game.own)
	fmt.Printf("fired %d shots, saw %d hit, and scored %d\n", game.bot.presses, game.seen, me.Hits)
}
