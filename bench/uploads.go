package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/p2p"
)

// uploadsTime is long enough for a few bursts of loss on each link.
const uploadsTime = 20 * time.Second

func uploadsCommand() *cobra.Command {
	return reporting(&cobra.Command{
		Use:   "uploads",
		Short: "What loss and the topology do to the busiest upload, and to stalls",
		Long: `Rooms whose players each give 4 new bytes of input in every tick, for 20 s. The served players
are 100 ms apart each way, and all others 40 ms. The stalled frames are those of all peers together.`,
	}, measureUploads)
}

func measureUploads(context.Context) (all []figure, err error) {
	const near, far = 40 * time.Millisecond, 100 * time.Millisecond
	served := func(link p2p.Conditions) party { return party{players: 16, topology: p2p.Served, link: link} }
	mesh := func(players int) party {
		return party{players: players, topology: p2p.Mesh, link: p2p.Conditions{Delay: near, Loss: 0.01}}
	}
	for _, c := range []struct {
		key, label string
		party
	}{
		{"served_1", "16 served players at 1% loss", served(p2p.Conditions{Delay: far, Loss: 0.01})},
		{"served_2", "the same at 2%", served(p2p.Conditions{Delay: far, Loss: 0.02})},
		{"served_5", "the same at 5%", served(p2p.Conditions{Delay: far, Loss: 0.05})},
		{"served_bursts", "the same with 1% lost in bursts", served(p2p.Conditions{Delay: far, BurstLoss: 0.01})},
		{"mesh_9", "a mesh of 9 at 1% loss", mesh(9)},
		{"mesh_12", "a mesh of 12", mesh(12)},
		{"mesh_16", "a mesh of 16", mesh(16)},
		{"watched", "a duel with 64 spectators at 5% loss", party{players: 2, spectators: 64, link: p2p.Conditions{Delay: near, Loss: 0.05}}},
	} {
		stalls := 0
		s, err := c.gather(func(tick p2p.Tick) {
			if tick.Status == p2p.Stalled {
				stalls++
			}
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.label, err)
		}
		stalls = 0
		busiest := slices.Max(c.uploads(s, uploadsTime))
		if err := s.failure(); err != nil {
			return nil, fmt.Errorf("%s: %w", c.label, err)
		}
		all = append(all,
			figure{c.key + "_upload_kb", c.label, "busiest upload %.0f kB/s", busiest},
			figure{c.key + "_stalls", "", "%.0f stalled frames", float64(stalls)},
		)
	}
	return all, nil
}
