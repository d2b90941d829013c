package handoff_test

import (
	"fmt"
	"log"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/sync/replica"
)

// Peer 1 takes a ball, and is then lost. The transport is a function call. With a p2p.Room, which
// does all of the wiring, only Spawn, Request and Notices are left.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	members := []handoff.Member{{Peer: replica.Peer{Number: 0, Space: 1}}, {Peer: replica.Peer{Number: 1, Space: 2}}}
	var now time.Duration
	var worlds [2]*replica.World
	var owners [2]*handoff.Broker
	for i, m := range members {
		world, err := replica.NewWorld(replica.Config{
			Self: m.Peer, TickRate: 60, Send: func(to int, packet []byte) { worlds[to].Receive(now, i, packet) },
		})
		check(err)
		world.AddPeer(members[1-i].Peer)
		world.SetHost(0)
		worlds[i], owners[i] = world, handoff.New(world)
		owners[i].SetView(handoff.View{Number: 1, Host: 0, Members: members})
	}
	play := func(peers int) {
		for range 30 {
			now += time.Second / 60
			for _, world := range worlds[:peers] {
				world.Begin(now, 1)
				world.Flush(now)
			}
			for _, n := range owners[0].Notices() {
				fmt.Println(n.State, "from", n.From, "to", n.To)
			}
		}
	}

	ball, err := owners[0].Spawn(replica.Spawn{}, handoff.Terms{Policy: handoff.Free, Orphan: handoff.Adopt})
	check(err)
	play(2)
	check(owners[1].Request(ball))
	play(2)

	worlds[0].RemovePeer(1)
	owners[0].SetView(handoff.View{Number: 2, Host: 0, Members: members[:1]})
	play(1)
	// Output:
	// requested from 0 to 1
	// transferring from 0 to 1
	// transferred from 0 to 1
	// transferred from -1 to 0
}
