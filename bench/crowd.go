package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/p2p"
)

const crowdTime = 5 * time.Second

func crowdCommand() *cobra.Command {
	return reporting(&cobra.Command{
		Use:   "crowd",
		Short: "The busiest upload and the host's CPU, for 2 to 64 players",
		Long: `Rooms with the default rules, 40 ms apart each way with 1% loss. In each tick a player gives 4 new
bytes of input, or moves one entity. The floor is one packet a tick from the host to each guest,
with 4 bytes for each other player, and one more packet for all the spectators.

For its CPU time, the host plays the same 5 s again from a tape, with nothing else running.`,
	}, func(context.Context) (all []figure, err error) {
		for _, c := range parties() {
			c.link = p2p.Conditions{Delay: 40 * time.Millisecond, Loss: 0.01}
			figures, err := c.measure()
			if err != nil {
				return nil, fmt.Errorf("%+v: %w", c, err)
			}
			all = append(all, figures...)
		}
		return all, nil
	})
}

func parties() (all []party) {
	for _, players := range []int{2, 4, 8, 12, 16} {
		all = append(all, party{players: players})
	}
	for _, players := range []int{2, 4, 8, 12, 16, 24, 32, 48, 64} {
		all = append(all, party{entities: true, players: players})
	}
	return append(all, party{players: 2, spectators: 64}, party{entities: true, players: 2, spectators: 64})
}

func (c party) measure() ([]figure, error) {
	first, err1 := c.gather(nil)
	second, err2 := c.gather(nil)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	tape := first.peers[0].Record()
	uploads := c.uploads(first, crowdTime)

	runtime.GC() // or it might run beside the timed part
	began := time.Now()
	err := second.peers[0].Rerun(tape)
	cpu := time.Since(began).Seconds() / crowdTime.Seconds()

	kind := "inputs"
	if c.entities {
		kind = "entities"
	}
	key, label := fmt.Sprintf("%s_%d", kind, c.players), fmt.Sprintf("%d players with %s", c.players, kind)
	if c.spectators > 0 {
		key += "_watched"
		label = fmt.Sprintf("%s, and %d spectators", label, c.spectators)
	}
	return []figure{
		{key + "_upload_kb", label, "busiest upload %.0f kB/s", slices.Max(uploads)},
		{key + "_upload_kb_floor", "", "floor %.0f kB/s", c.floor()},
		{key + "_guest_upload_kb", "", "a guest's %.0f kB/s", slices.Max(uploads[1:])},
		{key + "_host_cpu_percent", "", "the host's CPU %.2f%% of a core", 100 * cpu},
	}, cmp.Or(err, first.failure())
}
