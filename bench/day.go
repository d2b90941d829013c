package main

import (
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/internal/pads"
)

func dayCommand() *cobra.Command {
	return withInputs(&cobra.Command{
		Use:   "day",
		Short: "Time and memory over a day of play",
		Long:  `One match as in "bench rollback" lasts 24 virtual hours. Its first hour is compared with its last.`,
	}, day)
}

func day(inputs pads.Recording) ([]figure, error) {
	b, err := workload{players: 2, link: usual, inputs: inputs}.start(0)
	if err != nil {
		return nil, err
	}
	first, err := b.hour()
	if err != nil {
		return nil, err
	}
	b.net.Run(22 * time.Hour)
	last, err := b.hour()
	return []figure{
		{"frames", "Frames", "%.0f", float64(b.games[0].frame)},
		{"first_cpu_ratio_to_floor", "CPU a frame over the floor, in the first hour", "%.1f times", first.overFloor},
		{"last_cpu_ratio_to_floor", "  in the last", "%.1f times", last.overFloor},
		{"first_heap_kib", "Live heap after the first hour, with both peers and the node", "%.0f KiB", first.heap / 1024},
		{"last_heap_kib", "  after the last", "%.0f KiB", last.heap / 1024},
	}, err
}

type hourly struct{ overFloor, heap float64 }

// hour plays one, and takes the median of its minutes.
func (b *match) hour() (hourly, error) {
	ratios := make([]float64, 60)
	for i := range ratios {
		frame, began := b.games[0].frame, cpuTime()
		b.net.Run(time.Minute)
		cpu := (cpuTime() - began).Seconds() / float64(len(b.peers)*(b.games[0].frame-frame))
		floor, err := floorPerFrame()
		if err != nil {
			return hourly{}, err
		}
		ratios[i] = cpu / floor
	}
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return hourly{median(ratios), float64(memory.HeapAlloc)}, b.err()
}
