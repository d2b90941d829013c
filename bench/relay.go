package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
)

const (
	relayPayload = 80 // bytes, before either relay's header
	relayClients = 200
	// maxRelayRounds ends a run before TURN's permissions do, after five minutes.
	maxRelayRounds = 30
)

type relayOptions struct {
	rounds, rate, lightRate int
	profile                 string
}

func relayCommand() *cobra.Command {
	var o relayOptions
	cmd := reporting(&cobra.Command{
		Use:   "relay",
		Short: "Packets that the relay forwards in a CPU-second, against coturn",
		Long: `A node and coturn, each in a process of its own on loopback, take turns to forward
80-byte packets within 100 pairs of clients. It needs Linux and coturn's turnserver.`,
	}, func(ctx context.Context) ([]figure, error) {
		if o.rounds < 1 || o.rounds > maxRelayRounds || min(o.rate, o.lightRate) < relayClients {
			return nil, errors.New("give 1 to 30 rounds, and rates of at least 200")
		}
		return compareRelays(ctx, o)
	})
	cmd.Flags().IntVar(&o.rounds, "rounds", 10, "how many turns of a second each relay gets at each load")
	cmd.Flags().IntVar(&o.rate, "rate", 48_000, "packets a second to offer")
	cmd.Flags().IntVar(&o.lightRate, "light-rate", 2_000, "the same for the light load")
	cmd.Flags().StringVar(&o.profile, "profile", "", "write the node's CPU profile to this file")
	cmd.AddCommand(relayNodeCommand())
	return cmd
}
