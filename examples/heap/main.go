// Heap has four bots push and throw a heap of balls for ten seconds. Whoever touches a ball takes it
// over, so each player's own pushes show at once.
//
//	go run ./examples/heap             # hosts, and prints an invitation
//	go run ./examples/heap INVITATION  # joins; three must
package main

import (
	"fmt"
	"log"

	"github.com/tandem/tandem/examples/internal/launch"
	"github.com/tandem/tandem/p2p"
)

func main() {
	game, err := newHeap()
	if err != nil {
		log.Fatal(err)
	}
	err = launch.Play(p2p.Options{Game: "heap/1", Schema: &game.schema}, players, nil, func(room *p2p.Room, tick p2p.Tick) (bool, error) {
		return tick.Frame >= 600, game.update(room, tick)
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("took a ball %d times, and threw %d\n", game.taken, game.thrown)
}
