package main

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"
)

// linkCase is one workload on a link with a capacity. Its figures' keys begin with its own.
type linkCase struct {
	key, title string
	measure    func() ([]figure, error)
}

func linksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "links",
		Short: "Matches on cellular, thin and lossy links, beside their floors",
	}
	folder := cmd.Flags().String("traces", "", "`FOLDER` of mahimahi traces, as NAME.up.gz and NAME.down.gz (default: generated links)")
	return reporting(cmd, func(context.Context) ([]figure, error) {
		links, err := radios(*folder)
		if err != nil {
			return nil, err
		}
		return measureLinks(linkCases(links))
	})
}

func linkCases(links map[string]radio) (cases []linkCase) {
	for _, name := range slices.Sorted(maps.Keys(links)) {
		cases = append(cases, linkCase{name, "A duel on " + name, links[name].duel})
	}
	return append(cases,
		linkCase{"thin_join", "3 MiB to a late joiner over 1 Mbit/s", lateJoin{trip: nearTrip, rate: 125_000, state: noise(3 << 20)}.measure},
		linkCase{"entities_3", "Entities to 3 guests over 512 kbit/s", func() ([]figure, error) { return thinEntities(3) }},
		linkCase{"entities_7", "Entities to 7 guests over 512 kbit/s", func() ([]figure, error) { return thinEntities(7) }},
		linkCase{"lossy_join", "4 MiB at 100 ms and 2% loss", lateJoin{trip: 100 * time.Millisecond, loss: 0.02, state: noise(4 << 20)}.measure},
		linkCase{"slow_join", "A joiner that takes 1 s to load", lateJoin{trip: nearTrip, load: time.Second, step: 8 * time.Millisecond}.measure},
		linkCase{"hitch", "A hitch of 700 ms, with 4 MiB of state", hitch},
		linkCase{"zeros", "64 MiB of zeros at 300 ms", lateJoin{trip: 300 * time.Millisecond, state: make([]byte, 64<<20-sumBytes)}.measure},
	)
}

func measureLinks(cases []linkCase) ([]figure, error) {
	all := make([][]figure, len(cases))
	err := inParallel(runtime.GOMAXPROCS(0), 0, len(cases), func(i int) (err error) {
		all[i], err = cases[i].measure()
		if err != nil {
			return fmt.Errorf("%s: %w", cases[i].title, err)
		}
		for j := range all[i] {
			f := &all[i][j]
			f.key = cases[i].key + "_" + f.key
			if j == 0 {
				f.label = cases[i].title + ": " + f.label
			} else if f.label != "" {
				f.label = "  " + f.label
			}
		}
		return nil
	})
	return slices.Concat(all...), err
}

// floorOf is the figure that goes beside another: the best that it could be.
func floorOf(f figure, floor float64) []figure {
	return []figure{f, {f.key + "_floor", "", "floor " + f.format, floor}}
}
