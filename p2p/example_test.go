package p2p_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"log"

	"github.com/tandem/tandem/p2p"
)

// counter is a whole game: one byte, to which every input is added.
type counter struct{ total byte }

func (c *counter) Save(buf []byte) []byte  { return append(buf, c.total) }
func (c *counter) Load(state []byte) error { c.total = state[0]; return nil }
func (c *counter) Step(step p2p.Step) {
	for _, input := range step.Inputs {
		for _, b := range input {
			c.total += b
		}
	}
}

func readPad() []byte { return []byte{1} }

// clicker is another: it counts the presses of one button, in each of two seats.
type clicker struct {
	Fire   [2]p2p.ButtonState
	Clicks [2]uint16
}

func (c *clicker) Save(buf []byte) []byte {
	buf, _ = binary.Append(buf, binary.BigEndian, c)
	return buf
}

func (c *clicker) Load(state []byte) error {
	_, err := binary.Decode(state, binary.BigEndian, c)
	return err
}

func (c *clicker) Step(step p2p.Step) {
	for seat, input := range step.Inputs {
		c.Fire[seat].Update(input, 0)
		if c.Fire[seat].Pressed() {
			c.Clicks[seat]++
		}
	}
}

func spaceIsDown() bool { return false }

func draw(*clicker, p2p.Tick) {}

func Example() {
	ctx := context.Background()
	options := p2p.Options{Game: "clicker/1", Rendezvous: "node.example:7654"}
	room, err := p2p.Join(ctx, options, "K7QX-M2PA-9TRD-4HWN-C8YE") // or p2p.Host, and share room.Code()
	if err != nil {
		log.Fatal(err)
	}
	defer room.Close()

	game := &clicker{}  // has Save, Load and Step
	var fire p2p.Button // counts each press once, at any frame rate
	for room.Wait(ctx) == nil {
		fire.Set(spaceIsDown())
		tick, err := room.Advance(game, []byte{byte(fire)})
		if err != nil {
			log.Fatal(err)
		}
		draw(game, tick)
	}
}

// Without a rendezvous address the host runs a node of its own, and its code is an
// invitation that names that node.
func ExampleHost() {
	ctx := context.Background()
	options := p2p.Options{Game: "counter/1", Listen: "127.0.0.1:0"}
	host, err := p2p.Host(ctx, options, p2p.Rules{Players: 4, TickRate: 30})
	if err != nil {
		log.Fatal(err)
	}
	defer host.Close()

	options.Seats = 2
	guest, err := p2p.Join(ctx, options, host.Code())
	if err != nil {
		log.Fatal(err)
	}
	defer guest.Close()
	fmt.Println(guest.Seats(), guest.Rules().TickRate)
	// Output: [1 2] 30
}

func ExampleLocal() {
	room, err := p2p.Local(p2p.Options{SelfTest: true}, p2p.Rules{Players: 2})
	if err != nil {
		log.Fatal(err)
	}
	defer room.Close()

	game := &counter{}
	tick, err := room.Advance(game, []byte{3}, []byte{4})
	fmt.Println(tick.Status, tick.Confirmed, game.total, err)
	// Output: playing 1 7 <nil>
}

func ExampleRoom_Plan() {
	room, err := p2p.Local(p2p.Options{}, p2p.Rules{})
	if err != nil {
		log.Fatal(err)
	}
	defer room.Close()

	game, saved := counter{}, map[int]counter{}
	_, requests, err := room.Plan(readPad())
	for _, r := range requests {
		fmt.Println(r.Do, r.Frame)
		switch r.Do {
		case p2p.DoSave:
			saved[r.Frame] = game
			err = room.Saved(r.Frame, uint64(game.total))
		case p2p.DoLoad:
			game = saved[r.Frame]
		case p2p.DoStep:
			game.Step(r.Step)
		}
	}
	fmt.Println(err)
	// Output:
	// save 0
	// step 0
	// save 1
	// <nil>
}

func ExampleBeginHost() {
	pending := p2p.BeginHost(context.Background(), p2p.Options{Game: "counter/1", Listen: "127.0.0.1:0"}, p2p.Rules{})
	for { // the engine's own loop
		room, err := pending.Poll()
		if err != nil {
			log.Fatal(err)
		}
		if room != nil {
			fmt.Println("hosting in seat", room.Seats()[0])
			_ = room.Close()
			return
		}
	}
	// Output: hosting in seat 0
}
