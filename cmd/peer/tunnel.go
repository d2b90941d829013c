package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/cmd/peer/internal/tunnel"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/p2p"
)

func tunnelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tunnel",
		Short: "Carry the UDP of a game that cannot be changed",
		Long: `Let other players reach a game's UDP port on this machine, through NATs and
encrypted, with no change to the game. docs/tunnel.md has the limits.`,
		Example: `  peer tunnel host --port 7777 --rendezvous node.example
  peer tunnel join K7QX-M2PA-9TRD-4HWN-C8YE --rendezvous node.example`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return cli.Usage(errors.New("say which end of the tunnel this is: host or join"))
		},
	}
	cmd.AddCommand(tunnelHostCommand(), tunnelJoinCommand())
	return cmd
}

func tunnelHostCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "host --port PORT",
		Short: "Open a tunnel to a game's port, and print its code",
		Long: `Print a code, and let whoever joins with it reach one UDP port of 127.0.0.1, until
interrupted. Logs go to stderr.

` + settingsHelp,
		Example: `  peer tunnel host --port 7777 --rendezvous node.example`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if port == 0 {
				return cli.Usage(errors.New("say where the game listens: add --port, from 1 to 65535"))
			}
			return runTunnel(cmd, port, tunnel.Host)
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "the UDP `PORT` of 127.0.0.1 on which the game listens")
	config.ServeFlags(cmd.Flags())
	return cmd
}

func tunnelJoinCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:   "join CODE",
		Short: "Print a local address that leads to the host's game",
		Long: `Print an address on 127.0.0.1 that leads to the host's port, for the game to connect
to. It lasts until interrupted, or until the host is gone. Logs go to stderr.

` + settingsHelp,
		Example: `  peer tunnel join K7QX-M2PA-9TRD-4HWN-C8YE --port 7777 --rendezvous node.example`,
		Args:    someArgs("the host's code"), // it may be typed with spaces
		RunE: func(cmd *cobra.Command, args []string) error {
			return runTunnel(cmd, port, func(ctx context.Context, c tunnel.Config) error { return tunnel.Join(ctx, c, strings.Join(args, " ")) })
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "the UDP `PORT` of 127.0.0.1 to offer the game; without it, any free one")
	config.ServeFlags(cmd.Flags())
	return cmd
}

func runTunnel(cmd *cobra.Command, port uint16, run func(context.Context, tunnel.Config) error) error {
	announce := func(line string) error {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), line)
		return err
	}
	err := withOptions(cmd, func(options p2p.Options) error {
		return run(cmd.Context(), tunnel.Config{Options: options, Port: port, Announce: announce})
	})
	switch {
	case errors.Is(err, tunnel.ErrPort):
		return fmt.Errorf("%w; give --port another, or leave it out", err)
	case errors.Is(err, p2p.ErrRoomFull):
		return fmt.Errorf("the tunnel has %d guests already; wait until one has left", tunnel.MaxGuests)
	}
	return err
}
