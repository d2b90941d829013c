// Rendezvous runs a node: the server through which players find each other by
// room code, and which relays for those who cannot connect directly.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/cmd/rendezvous/internal/admin"
	"github.com/tandem/tandem/cmd/rendezvous/internal/admission"
	"github.com/tandem/tandem/cmd/rendezvous/internal/budget"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/keyfile"
	"github.com/tandem/tandem/internal/rendezvous"
)

func main() { os.Exit(cli.Run(command())) }

func command() *cobra.Command {
	root := &cobra.Command{
		Use:   "rendezvous",
		Short: "Run a node through which players find each other",
		Long: `Run a node through which players find each other by room code. It also relays,
still sealed, the packets of players who cannot connect directly.

Run it where every player can reach its port, by UDP and TCP. It prints the
address to give them, and serves until it is interrupted. That address ends in
the node's identity, which stays the same for as long as its key file does.
SIGTERM lets its rooms end or move first; a second signal stops it at once.

Each flag is also a variable and a key of the --config file: --log-level is
TANDEM_LOG_LEVEL and log-level. A flag beats a variable, which beats the file.`,
		Example: `  rendezvous                            # every address, port 7654
  rendezvous --listen 127.0.0.1:0       # this machine only, any free port
  rendezvous --admit-games 'pong/*' --relay-budget 900GB
  rendezvous --page page                # also serve the arena to browsers
  rendezvous --config /etc/tandem/node.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.LoadNode(cmd.Flags())
			if err != nil {
				return err
			}
			return serve(cmd.Context(), settings, cmd.OutOrStdout())
		},
	}
	config.NodeFlags(root.Flags())
	root.AddCommand(tokenCommand())
	return root
}

func serve(ctx context.Context, settings config.Node, stdout io.Writer) (err error) {
	term := watchTermination()
	defer term.stop()
	newLogger := cli.Logger
	if settings.LogFormat == "json" {
		newLogger = cli.JSONLogger
	}
	logger, flush := newLogger(settings.LogLevel)
	defer flush()

	policy, err := admission.New(settings.Admit)
	if err != nil {
		return err
	}
	key, err := keyfile.Load(settings.Key)
	if err != nil {
		return fmt.Errorf("%w (--key chooses the file)", err)
	}
	allowance, err := budget.Open(settings.Key+".usage", settings.RelayBudget, logger)
	if err != nil {
		return err
	}
	listen, err := ownAddress(ctx, "--listen", settings.Listen)
	if err != nil {
		return err
	}
	node, err := rendezvous.Listen(rendezvous.NodeConfig{
		Listen: listen, Key: key, Logger: logger, Limits: rendezvous.Limits(settings.Limits), Admit: policy.Admit, Expiry: policy.Expiry,
	})
	if err != nil {
		return fmt.Errorf("%w (--listen chooses the address)", err)
	}
	stopCounting := allowance.Watch(node)
	defer func() {
		err = errors.Join(err, node.Close())
		stopCounting()
	}()
	status, err := admin.Start(settings.Admin, admin.Source{
		Stats: node.Stats, Browsers: node.Browsers, Limits: rendezvous.Limits(settings.Limits), Budget: allowance, Version: cli.Version(), Names: settings.AdminNames,
	}, logger)
	if err != nil {
		return err
	}
	defer status.Close()
	pageLine, stopPage, err := servePage(ctx, settings, node.Addr().Port(), logger)
	if err != nil {
		return err
	}
	defer stopPage()
	go returnMemory(ctx, node)

	// What is started here, and stopped by a defer, outlasts the draining and ends before the node.
	member, err := joinCluster(ctx, settings, node, logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, member.leave()) }()

	status.SetReady(true)
	logStart(logger, settings, node)
	if _, err := io.WriteString(stdout, announcement(node.Addr(), node.Identity(), settings.PublicAddress)+pageLine); err != nil {
		return err
	}
	<-ctx.Done()

	grace, cancel := term.grace(settings.DrainTimeout)
	defer cancel()
	status.SetReady(false)
	if grace.Err() == nil {
		logger.Info("draining", "rooms", node.Stats().Rooms, "timeout", settings.DrainTimeout.String())
		member.drain()
		node.Drain(grace)
	}
	logger.Info("stopping", "rooms", node.Stats().Rooms)
	return nil
}
