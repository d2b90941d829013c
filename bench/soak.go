package main

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/bench/internal/soak"
)

func soakCommand() *cobra.Command {
	var count, first uint64
	var trace bool
	cmd := &cobra.Command{
		Use:   "soak",
		Short: "Matches with random faults, checked at every step",
		Long: `Each seed is a match of 2 to 16 players that lasts at least 20 virtual seconds and
suffers 3 to 8 faults and disturbances. Peers that stay together must agree on every confirmed frame, and
every match must advance again once the faults are over. A third of the matches also pass entities between owners.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			failures := soakAll(first, count, trace, cmd.ErrOrStderr())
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
	return cmd
}

func soakAll(first, count uint64, trace bool, log io.Writer) (failures int) {
	debug.SetGCPercent(800) // each match is small, and all garbage once played
	workers := runtime.GOMAXPROCS(0)
	var story io.Writer
	if trace {
		workers, story = 1, log
	}
	var mu sync.Mutex
	_ = inParallel(workers, first, count, func(seed uint64) error {
		if err := soak.Play(seed, story); err != nil {
			mu.Lock()
			defer mu.Unlock()
			failures++
			_, _ = fmt.Fprintf(log, "%v\n  go run ./bench soak --seeds 1 --first-seed %d --trace\n", err, seed)
		}
		return nil // the other seeds are played all the same
	})
	return failures
}
