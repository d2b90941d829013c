package lockstep_test

import (
	"fmt"
	"log"
	"time"

	"github.com/tandem/tandem/lockstep"
)

type chat struct{ said string }

func (c *chat) Save(buf []byte) []byte  { return append(buf, c.said...) }
func (c *chat) Load(state []byte) error { c.said = string(state); return nil }
func (c *chat) Step(step lockstep.Step) {
	if step.Frame < 3 {
		c.said += fmt.Sprintf("%s%s ", step.Inputs[0], step.Inputs[1])
	}
}

// Two sessions over a transport of the caller's own, here a function call.
func Example() {
	var (
		now      time.Duration
		sessions [2]*lockstep.Session
		runners  [2]lockstep.Runner
		games    [2]chat
		err      error
	)
	for self := range sessions {
		sessions[self], err = lockstep.New(lockstep.Config{
			Rules: lockstep.Rules{TickRate: 60, Window: 8}, Seats: []int{0, 1}, Self: self,
			Send: func(peer int, packet []byte) { _ = sessions[peer].Receive(now, self, packet) },
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	for ; now < time.Second; now += time.Second / 60 {
		for self, s := range sessions {
			tick, err := s.Advance(now, []byte{"ab"[self]})
			if err == nil {
				err = runners[self].Run(&games[self], tick.Requests, tick.KeepFrom, s)
			}
			if err != nil {
				log.Fatal(err)
			}
		}
	}
	fmt.Println(games[0].said == games[1].said, games[0].said)
	// Output: true ab ab ab
}
