package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/cmd/peer/internal/sidecar"
	"github.com/tandem/tandem/cmd/peer/internal/web"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/rpc"
	"github.com/tandem/tandem/p2p"
)

func serveCommand() *cobra.Command {
	var stdio, plots bool
	var tcp string
	cmd := &cobra.Command{
		Use:   "serve --stdio | --tcp IP:PORT",
		Short: "Run beside a game, which hosts, joins and plays by JSON-RPC",
		Long: `Run beside a game in any language. The game writes JSON-RPC 2.0 calls to stdin,
one a line, and reads the answers from stdout; logs go to stderr. With --tcp it
connects to the address, and shows the token, that the peer prints. When the
game closes its end or dies, the peer leaves its room and exits. docs/sidecar.md
describes the calls.

` + settingsHelp,
		Example: `  echo '{"jsonrpc": "2.0", "id": 1, "method": "hello"}' | peer serve --stdio
  peer serve --stdio --rendezvous 192.168.1.20:7654 --identity player.key`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if stdio == (tcp != "") {
				return cli.Usage(errors.New("say how the game will talk to the peer: add either --stdio or --tcp 127.0.0.1:0"))
			}
			return withOptions(cmd, func(options p2p.Options) error { return serve(cmd, options, tcp, plots) })
		},
	}
	cmd.Flags().BoolVar(&stdio, "stdio", false, "talk to the game over stdin and stdout")
	cmd.Flags().StringVar(&tcp, "tcp", "", "talk to it over TCP, at this loopback `IP:PORT`; port 0 takes any")
	cmd.Flags().BoolVar(&plots, "web", false, "serve a page of the room's paths and plots; the log and hello give its address")
	config.ServeFlags(cmd.Flags())
	return cmd
}

func serve(cmd *cobra.Command, options p2p.Options, tcp string, plots bool) error {
	// The game's end of a pipe or a socket may live on in another of its children.
	ctx, orphaned := context.WithCancel(cmd.Context())
	defer orphaned()
	parent := os.Getppid()
	go func() {
		awaitParent(parent)
		orphaned()
	}()
	config := rpc.Config{Version: cli.Version(), Options: options}
	if plots {
		watcher := new(web.Watcher)
		page, err := web.Listen(watcher, options.Logger)
		if err != nil {
			return err
		}
		defer page.Close()
		config.Page = page.URL()
		config.Watch = watcher.Watch
		options.Logger.Info("the plots are in a page", "address", page.URL())
	}
	if tcp == "" {
		return sidecar.Serve(ctx, cmd.InOrStdin(), cmd.OutOrStdout(), config)
	}
	err := sidecar.ServeTCP(ctx, tcp, cmd.OutOrStdout(), config)
	if errors.Is(err, sidecar.ErrNotLoopback) {
		return cli.Usage(err)
	}
	return err
}
