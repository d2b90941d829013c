// Potato is hot potato for up to four bots. potato.c and potato.js are the same game, and print the same lines.
// It joins the room whose code is its argument, or else opens one. An interrupt ends the match for all.
package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"

	"github.com/tandem/tandem/p2p"
)

const seats = 4

// potato is the state. Its holder gains heat in each frame, and passes it on by a press.
type potato struct {
	Holder  uint16
	Players [seats]struct {
		Button               p2p.ButtonState
		InPlay, Passes, Heat uint16
	}
}

func (g *potato) Save(buf []byte) []byte {
	buf, _ = binary.Append(buf, binary.LittleEndian, g)
	return buf
}

func (g *potato) Load(state []byte) error {
	_, err := binary.Decode(state, binary.LittleEndian, g)
	return err
}

func (g *potato) Step(step p2p.Step) {
	for _, change := range step.Changes {
		g.Players[change.Seat].InPlay = 0
		if change.Kind == p2p.SeatJoined || change.Kind == p2p.SeatReturned {
			g.Players[change.Seat].InPlay = 1
		}
	}
	for seat, input := range step.Inputs {
		g.Players[seat].Button.Update(input, 0)
	}
	switch holder := &g.Players[g.Holder]; {
	case holder.InPlay == 0:
		g.Holder = (g.Holder + 1) % seats
	case holder.Button.Pressed():
		holder.Passes++
		g.Holder = (g.Holder + 1) % seats
	default:
		holder.Heat++
	}
}

func enter(ctx context.Context) (*p2p.Room, error) {
	options := p2p.Options{
		Game: "potato/1", Rendezvous: os.Getenv("TANDEM_RENDEZVOUS"), Credential: os.Getenv("TANDEM_CREDENTIAL"),
		Checksum: p2p.CRC32, // as the other two languages have it
	}
	if len(os.Args) > 1 {
		return p2p.Join(ctx, options, os.Args[1])
	}
	return p2p.Host(ctx, options, p2p.Rules{Players: seats, MinPlayers: 2})
}

func play(ctx context.Context, room *p2p.Room) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	var game potato
	var button p2p.Button
	var passes uint16
	for room.Wait(ctx) == nil {
		button.Set(rand.IntN(8) == 0)
		tick, err := room.Advance(&game, []byte{byte(button)})
		if err != nil {
			return err
		}
		for _, event := range tick.Events {
			fmt.Println(event.Type, event.Peer, event.Frame, event.Reason, event.Text)
			if event.Type == p2p.Finished {
				fmt.Printf("result %x\n", game.Save(nil))
				return nil
			}
		}
		if own := game.Players[room.Seats()[0]].Passes; own > passes {
			passes = own
			fmt.Println("passed", passes)
		}
		select {
		case <-interrupts:
			if err := room.Finish(tick.Frame); err != nil {
				return err
			}
		default:
		}
	}
	return errors.New("the match broke off")
}

func main() {
	ctx := context.Background()
	room, err := enter(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("code", room.Code())
	if err := errors.Join(play(ctx, room), room.Close()); err != nil {
		log.Fatal(err)
	}
}
