// Simulated is the side-car on a simulated clock, for its benchmark. A tick passes between any two calls.
package main

import (
	"context"
	"io"
	"log"
	"os"
	"sync/atomic"

	"github.com/tandem/tandem/cmd/internal/opponent"
	"github.com/tandem/tandem/cmd/peer/internal/sidecar"
	"github.com/tandem/tandem/internal/rpc"
	"github.com/tandem/tandem/p2p"
)

type ticking struct {
	io.Reader
	*opponent.Simulation
	playing atomic.Bool
}

// Read lets the tick pass while the game reads its answer, as a real network would.
func (r *ticking) Read(b []byte) (int, error) {
	if r.playing.Load() {
		r.Tick()
	}
	return r.Reader.Read(b)
}

func main() {
	r := &ticking{Reader: os.Stdin, Simulation: opponent.New()}
	// The reader is blocked from before the room is entered until the game has heard of that.
	config := rpc.Config{Host: r.Host, Watch: func(room *p2p.Room) { r.playing.Store(room != nil) }}
	if err := sidecar.Serve(context.Background(), r, os.Stdout, config); err != nil {
		log.Fatal(err)
	}
}
