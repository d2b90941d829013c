package main

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/tandem/tandem/internal/rendezvous"
)

// returnMemory hands the system what a crowd has left behind. A quiet node allocates so little that
// Go would keep that for many minutes.
func returnMemory(ctx context.Context, node *rendezvous.Node) {
	const worthwhile = 100 // connections
	// A closed connection lingers for a few seconds, so the count that matters is the last one.
	peak, last := 0, 0
	for tick := time.Tick(5 * time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if last < peak/2 && peak-last >= worthwhile {
			debug.FreeOSMemory()
			peak = last
		}
		last = node.Stats().Connections
		peak = max(peak, last)
	}
}
