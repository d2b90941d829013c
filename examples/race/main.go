// Race is the smallest game on Tandem: two runners, and whoever strides further in
// three seconds wins.
//
//	go run ./examples/race             # hosts, and prints an invitation
//	go run ./examples/race INVITATION  # joins
package main

import (
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"

	"github.com/tandem/tandem/p2p"
)

const finish = 180 // frames

type race struct{ Distance [2]uint32 }

func (r *race) Save(buf []byte) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(buf, r.Distance[0]), r.Distance[1])
}

func (r *race) Load(state []byte) error {
	_, err := binary.Decode(state, binary.BigEndian, r)
	return err
}

func (r *race) Step(step p2p.Step) {
	for seat, input := range step.Inputs {
		if len(input) > 0 && step.Frame < finish {
			r.Distance[seat] += uint32(input[0])
		}
	}
}

func main() {
	options := p2p.Options{Game: "race/1"}
	flag.StringVar(&options.Rendezvous, "rendezvous", "", "the node's HOST:PORT (default: run one here, for the LAN)")
	flag.StringVar(&options.Listen, "listen", "", "the local IP:PORT")
	flag.Parse()
	if err := play(context.Background(), options, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func play(ctx context.Context, options p2p.Options, code string) (err error) {
	var room *p2p.Room
	if code == "" {
		room, err = p2p.Host(ctx, options, p2p.Rules{Players: 2})
	} else {
		room, err = p2p.Join(ctx, options, code)
	}
	if err != nil {
		return err
	}
	defer room.Close()
	fmt.Println("room", room.Code())
	var game race
	var tick p2p.Tick
	// Playing on for a second gives the other side time to confirm the finish too.
	for err == nil && tick.Confirmed < finish+60 && room.Wait(ctx) == nil {
		tick, err = room.Advance(&game, []byte{byte(rand.IntN(10))})
		// The match would go on with one runner, but that is no race.
		if slices.ContainsFunc(tick.Events, func(e p2p.Event) bool { return e.Type == p2p.Left }) {
			break
		}
	}
	fmt.Println("finished", tick.Confirmed >= finish, "distances", game.Distance)
	return err
}
