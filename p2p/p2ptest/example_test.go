package p2ptest_test

import (
	"fmt"
	"log"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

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

func Example() {
	net := p2ptest.New(1, p2p.Conditions{Delay: 50 * time.Millisecond, Loss: 0.05})
	options := p2p.Options{Game: "counter/1"}
	host, err := net.Host(p2ptest.Machine{}, options, p2p.Rules{})
	if err != nil {
		log.Fatal(err)
	}
	guest, err := net.Join(p2ptest.Machine{}, options, host.Code())
	if err != nil {
		log.Fatal(err)
	}

	var status p2p.Status
	input := func(_, n int) []byte { return []byte{byte(n / 10)} }
	host.Play(&counter{}, input, func(tick p2p.Tick) { status = tick.Status })
	guest.Play(&counter{}, input, nil)

	net.Run(time.Minute)
	fmt.Println(status, host.Stats().Peers[0].Path)
	net.Partition(guest)
	net.Run(3 * time.Second)
	fmt.Println(status)
	net.Heal()
	net.Run(time.Second)
	fmt.Println(status)
	// Output:
	// playing direct
	// stalled
	// playing
}
