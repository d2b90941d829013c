package main

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/bench/internal/soak"
)

// realPerCore is how many matches in real time share a core. They mostly wait.
const realPerCore = 8

func soakCommand() *cobra.Command {
	var count, first uint64
	var trace, onSockets bool
	cmd := &cobra.Command{
		Use:   "soak",
		Short: "Matches with random faults, checked at every step",
		Long: `Each seed is a match of 2 to 64 players that lasts at least 20 seconds and
suffers 3 to 8 faults and disturbances. Peers that stay together must agree on every confirmed frame, and
every match must advance again once the faults are over. Whatever a call accepted must arrive, or be reported.
A third of the matches also pass entities between owners. They are simulated, unless --real is given.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			failures := soakAll(first, count, trace, onSockets, cmd.ErrOrStderr())
			err := report(cmd, []figure{
				{"seeds", "Seeds", "%.0f", float64(count)},
				{"failures", "Failures", "%.0f", float64(failures)},
			})
			if err == nil && failures > 0 {
				err = errors.New("some seeds failed")
			}
			return err
		},
	}
	cmd.Flags().Uint64Var(&count, "seeds", 100, "how many matches to play")
	cmd.Flags().Uint64Var(&first, "first-seed", 0, "the seed of the first")
	cmd.Flags().BoolVar(&trace, "trace", false, "tell every fault and event")
	cmd.Flags().BoolVar(&onSockets, "real", false, "play on loopback sockets, in real time")
	return cmd
}

func soakAll(first, count uint64, trace, onSockets bool, log io.Writer) (failures int) {
	debug.SetGCPercent(800) // each match is small, and all garbage once played
	play, flag, workers := soak.Play, "", runtime.GOMAXPROCS(0)
	if onSockets {
		play, flag, workers = soak.PlayReal, " --real", realPerCore*workers
	}
	if trace {
		workers = 1
	}
	var mu sync.Mutex
	_ = inParallel(workers, first, count, func(seed uint64) error {
		var story io.Writer
		var kept strings.Builder
		if trace {
			story = log
		} else if onSockets { // it will not play alike again
			story = &kept
		}
		if err := play(seed, story); err != nil {
			mu.Lock()
			defer mu.Unlock()
			failures++
			_, _ = fmt.Fprintf(log, "%s%v\n  go run ./bench soak%s --seeds 1 --first-seed %d --trace\n", &kept, err, flag, seed)
		}
		return nil // the other seeds are played all the same
	})
	return failures
}
