// Simulated is the side-car on a simulated clock, for its benchmark. A real one steps nothing when it
// is called early, so it cannot be timed back to back. Here a tick passes between any two calls, and
// the room has an opponent whose every input comes eight frames late and unforeseen.
package main

import (
	"context"
	"io"
	"log"
	"os"
	"sync/atomic"
	"time"

	"github.com/tandem/tandem/cmd/peer/internal/sidecar"
	"github.com/tandem/tandem/internal/rpc"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

const (
	tick = time.Second / 60
	// checksum is that of every state, on both sides.
	checksum = 0x9f2c41d07be3a655
)

type simulation struct {
	io.Reader
	network *p2ptest.Network
	playing atomic.Bool
}

// Read lets the tick pass while the game reads its answer, as a real network would.
func (r *simulation) Read(b []byte) (int, error) {
	if r.playing.Load() {
		r.network.Run(tick)
	}
	return r.Reader.Read(b)
}

func (r *simulation) host(_ context.Context, options p2p.Options, rules p2p.Rules) (*p2p.Room, error) {
	host, err := r.network.Host(p2ptest.Machine{NAT: p2ptest.Public}, options, rules)
	if err != nil {
		return nil, err
	}
	opponent, err := r.network.Join(p2ptest.Machine{NAT: p2ptest.Public}, options, host.Code())
	if err != nil {
		return nil, err
	}
	input := make([]byte, 4)
	opponent.Loop(func() time.Duration {
		input[0]++
		_, requests, err := opponent.Plan(input)
		for _, request := range requests {
			if request.Do == p2p.DoSave && err == nil {
				err = opponent.Saved(request.Frame, checksum)
			}
		}
		if err != nil {
			return -1
		}
		return tick
	})
	return host.Room, nil
}

func main() {
	r := &simulation{Reader: os.Stdin, network: p2ptest.New(1, p2p.Conditions{Delay: 7*tick + tick/2})}
	// The reader is blocked from before the room is entered until the game has heard of that.
	config := rpc.Config{Host: r.host, Watch: func(room *p2p.Room) { r.playing.Store(room != nil) }}
	if err := sidecar.Serve(context.Background(), r, os.Stdout, config); err != nil {
		log.Fatal(err)
	}
}
