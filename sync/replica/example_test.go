package replica_test

import (
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/tandem/tandem/sync/replica"
)

// Two worlds, whose transport is a function call. A p2p.Room does this wiring for its own.
func Example() {
	type Crate struct {
		Position replica.Vec2 `replica:"min=-100,max=100,precision=0.25,smooth"`
		Label    string
	}
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	var schema replica.Schema
	crates, err := replica.Register[Crate](&schema, "crate")
	check(err)

	var now time.Duration
	var worlds [2]*replica.World
	peers := [2]replica.Peer{{Number: 0, Space: 1}, {Number: 1, Space: 2}}
	for i := range worlds {
		worlds[i], err = replica.NewWorld(replica.Config{
			Schema: &schema, Self: peers[i], TickRate: 60,
			Send: func(to int, packet []byte) { worlds[to].Receive(now, i, packet) },
		})
		check(err)
		worlds[i].AddPeer(peers[1-i])
	}
	owner, other := worlds[0], worlds[1]

	crate, err := owner.Spawn(replica.Spawn{})
	check(err)
	for tick := range 3 {
		now += time.Second / 60
		owner.Begin(now, 1)
		check(crates.Set(owner, crate, Crate{replica.Vec2{X: 1.3 * float64(tick)}, "apples"}))
		owner.Flush(now)

		other.Begin(now, 1)
		for _, change := range other.Changes() {
			fmt.Println(change.Kind)
		}
		fmt.Println(crates.Get(other, crate))
		other.Flush(now)
	}
	// Output:
	// spawned
	// {{0 0} apples} true
	// {{1.25 0} apples} true
	// {{2.5 0} apples} true
}

func ExampleDefine() {
	var schema replica.Schema
	doors, err := replica.Define(&schema, replica.Spec{Name: "door", Fields: []replica.Field{
		{Name: "open", Kind: replica.KindBool},
		{Name: "angle", Kind: replica.KindFloat, Max: 90, Precision: 0.5, Smooth: true},
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(doors.Check(map[string]any{"open": true, "angle": 45.0}))
	fmt.Println(errors.Is(doors.Check(map[string]any{"angle": 120.0}), replica.ErrValue))
	// Output:
	// <nil>
	// true
}
