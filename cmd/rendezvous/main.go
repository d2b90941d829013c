// Rendezvous runs a node: the server through which players find each other by
// room code, and which relays for those who cannot connect directly.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/link"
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

Each flag is also a variable and a key of the --config file: --log-level is
TANDEM_LOG_LEVEL and log-level. A flag beats a variable, which beats the file.`,
		Example: `  rendezvous                            # every address, port 7654
  rendezvous --listen 127.0.0.1:0       # this machine only, any free port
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
	return root
}

func serve(ctx context.Context, settings config.Node, stdout io.Writer) error {
	logger, flush := cli.Logger(settings.LogLevel)
	defer flush()

	key, err := link.LoadKey(settings.Key)
	if err != nil {
		return fmt.Errorf("%w (--key chooses the file)", err)
	}
	node, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: settings.Listen, Key: key, Logger: logger})
	if err != nil {
		return fmt.Errorf("%w (--listen chooses the address)", err)
	}
	if _, err := io.WriteString(stdout, announcement(node.Addr(), node.Identity())); err != nil {
		return errors.Join(err, node.Close())
	}
	<-ctx.Done()
	logger.Info("stopping")
	return node.Close()
}

// announcement starts with an address that a peer accepts as it stands. No one
// can dial "every address", so loopback stands in for it.
func announcement(addr netip.AddrPort, id link.Identity) string {
	at := func(host string) rendezvous.Address {
		return rendezvous.Address{Host: host, Port: addr.Port(), Identity: id}
	}
	if !addr.Addr().IsUnspecified() {
		return fmt.Sprintf("listening on %s\n", at(addr.Addr().String()))
	}
	return fmt.Sprintf("listening on %s\n"+
		"and on every other address of this machine. Give players this, with its name or public IP for HOST:\n"+
		"  %s\n", at("127.0.0.1"), at("HOST"))
}
