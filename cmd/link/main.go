// Link builds the arena's page, serves it beside a node, and prints a link at which friends play in their browsers.
package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/cmd/internal/site"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/internal/signalling"
)

type flags struct {
	listen, pageListen, public, out string
	seats                           int
}

func main() { os.Exit(cli.Run(command())) }

func command() *cobra.Command {
	var f flags
	cmd := &cobra.Command{
		Use:   "link",
		Short: "Print a link at which friends play the arena in their browsers",
		Long: `Build the arena's page, serve it beside a node, open a room, and print its link.
Whoever opens the link plays, with nothing installed. Run it in a clone.

The link works on the local network. For friends elsewhere, forward the node's
port by UDP and TCP and the page's by TCP, and give --public-address.`,
		Example: `  go run ./cmd/link
  go run ./cmd/link --seats 8 --public-address home.example
  go run ./cmd/link --out page    # only build, for rendezvous --page`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.out != "" {
				return site.Build(cmd.Context(), f.out)
			}
			if err := f.check(); err != nil {
				return cli.Usage(err)
			}
			return serve(cmd.Context(), f, cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	cmd.Flags().StringVar(&f.listen, "listen", ":7654", "the local `HOST:PORT` of the node")
	cmd.Flags().StringVar(&f.pageListen, "page-listen", config.DefaultPageListen, "the local `HOST:PORT` of the page")
	cmd.Flags().StringVar(&f.public, "public-address", "", "also print a link for friends elsewhere, who reach this machine as `HOST[:PORT]`; the port is the node's")
	cmd.Flags().IntVar(&f.seats, "seats", 8, "open a room of `N` seats, from 1 to 16")
	cmd.Flags().StringVar(&f.out, "out", "", "only build the page, into this `FOLDER`")
	return cmd
}

func (f flags) check() error {
	if f.seats < 1 || f.seats > arena.MaxPlayers {
		return fmt.Errorf("--seats is %d; the arena takes 1 to %d", f.seats, arena.MaxPlayers)
	}
	if _, err := signalling.ParseAddress(f.public); err != nil && f.public != "" {
		return fmt.Errorf("--public-address: %w", err)
	}
	return nil
}

func serve(ctx context.Context, f flags, stdout, stderr io.Writer) error {
	logger, flush := cli.Logger(slog.LevelWarn)
	defer flush()
	node, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: f.listen, Logger: logger, Admit: onlyTheArena})
	if err != nil {
		return fmt.Errorf("%w (--listen chooses the address)", err)
	}
	defer node.Close()

	fmt.Fprintln(stderr, "Building the page. The first time takes a minute or two.")
	page, err := servePage(ctx, f.pageListen, site.Node{Port: node.Addr().Port()}, logger)
	if err != nil {
		return err
	}
	defer page.Close()

	addresses := addresses{node: node.Addr(), page: page.Addr(), public: f.public}
	return keepRoom(ctx, node.Addr(), f.seats, logger, func(code string) { fmt.Fprint(stdout, addresses.announcement(code)) })
}

// onlyTheArena keeps a forwarded port from being a relay for any game or tunnel.
func onlyTheArena(a rendezvous.Applicant) error {
	if a.Game != arena.FilledName {
		return signalling.ErrWrongGame
	}
	return nil
}

func servePage(ctx context.Context, address string, node site.Node, logger *slog.Logger) (*site.Server, error) {
	folder, err := os.MkdirTemp("", "tandem-page-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder) // the server keeps the files in memory
	if err := site.Build(ctx, folder); err != nil {
		return nil, err
	}
	return site.Listen(ctx, address, folder, node, logger)
}
