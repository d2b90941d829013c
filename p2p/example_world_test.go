package p2p_test

import (
	"fmt"
	"log"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

// The guest sees the host's crate, and takes it. These rooms are simulated; those of Host and Join
// are used alike.
func ExampleRoom_World() {
	type Crate struct{ Apples uint8 }
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	var schema replica.Schema
	crates, err := replica.Register[Crate](&schema, "crate")
	check(err)

	net := p2ptest.New(1, p2p.Conditions{Delay: 30 * time.Millisecond})
	options := p2p.Options{Game: "crates/1", Schema: &schema}
	host, err := net.Host(p2ptest.Machine{}, options, p2p.Rules{NoRollback: true})
	check(err)
	guest, err := net.Join(p2ptest.Machine{}, options, host.Code())
	check(err)
	host.Play(nil, nil, nil)
	guest.Play(nil, nil, nil)

	crate, err := host.Owners().Spawn(replica.Spawn{}, handoff.Terms{Policy: handoff.Free})
	check(err)
	check(crates.Set(host.World(), crate, Crate{Apples: 7}))
	net.Run(time.Second)
	fmt.Println(crates.Get(guest.World(), crate))

	check(guest.Owners().Request(crate))
	check(crates.Set(guest.World(), crate, Crate{Apples: 6}))
	net.Run(time.Second)
	info, _ := host.World().Info(crate)
	value, _ := crates.Get(host.World(), crate)
	fmt.Println(info.Owner, value)
	// Output:
	// {7} true
	// 1 {6}
}
