package main

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/tandem/tandem/p2p/p2ptest"
)

// frameCost is what a frame costs one peer and its game.
type frameCost struct{ seconds, overFloor, allocs float64 }

// cost gives the mean of the allocations, and the medians of the times, so that a busy moment spoils neither.
func (w workload) cost() (frameCost, error) {
	var seconds, overFloor []float64
	var allocs float64
	for seed := range uint64(seeds) {
		costs, err := w.rerun(seed)
		if err != nil {
			return frameCost{}, fmt.Errorf("seed %d: %w", seed, err)
		}
		for _, c := range costs {
			seconds, overFloor = append(seconds, c.seconds), append(overFloor, c.overFloor)
			allocs += c.allocs
		}
	}
	return frameCost{median(seconds), median(overFloor), allocs / float64(len(seconds))}, nil
}

// rerun tapes a minute of a match, and times each peer as it lives through that again alone.
func (w workload) rerun(seed uint64) (costs []frameCost, err error) {
	first, err1 := w.start(seed)
	second, err2 := w.start(seed)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	var tapes []p2ptest.Tape
	for _, peer := range first.peers {
		tapes = append(tapes, peer.Record())
	}
	first.net.Run(time.Minute)
	runtime.GC() // or it might run beside the timed part, for what the tapes have allocated
	for i, peer := range second.peers {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		frame, began := second.games[i].frame, cpuTime()
		err1 = peer.Rerun(tapes[i])
		took := (cpuTime() - began).Seconds()
		frames := float64(second.games[i].frame - frame)
		runtime.ReadMemStats(&after)
		floor, err2 := floorPerFrame()
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		if second.games[i] != first.games[i] {
			return nil, errors.New("the tape led to another state")
		}
		costs = append(costs, frameCost{took / frames, took / frames / floor, float64(after.Mallocs-before.Mallocs) / frames})
	}
	return costs, errors.Join(first.err(), second.err())
}
