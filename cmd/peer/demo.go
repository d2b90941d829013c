package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/cmd/internal/connection"
	"github.com/tandem/tandem/cmd/peer/internal/demo"
	"github.com/tandem/tandem/cmd/peer/internal/live"
	"github.com/tandem/tandem/cmd/peer/internal/web"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/pads"
	"github.com/tandem/tandem/p2p"
)

func demoCommand() *cobra.Command {
	var asJSON, inPage bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch bots play a match over an emulated network",
		Long: `Play a match of a small arena game among bots. Each has its own UDP socket on
this machine, and they meet through an embedded node. Latency and loss are
emulated; loss and jitter apply in each direction.

Every confirmed frame is compared among the players. The exit code is 1 if they
disagree or one of them leaves; a player may go absent and return. Ctrl-C ends
the match early, with the results so far.

With --web the match goes on until Ctrl-C, in a page that shows every player's
screen. There you can change the latency and loss, cut a link, kill the host,
add a player, or take over from a bot.

A file of --inputs has one line a frame and one hex word a player, such as
"00014f00 000000b0": two bytes of buttons, then the stick's x and y.

` + settingsHelp,
		Example: `  peer demo
  peer demo --web --players 4
  peer demo --players 4 --rtt 200ms --loss 20% --seconds 30
  peer demo --link train --rtt 0
  peer demo --players 8 --topology host
  peer demo --inputs match.txt --json
  peer demo --record match.replay && peer replay match.replay`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.LoadPeer(cmd.Flags())
			if err != nil {
				return err
			}
			// At the level info, every player would log every other's arrival, which buries the output.
			if settings.LogLevel == slog.LevelInfo {
				settings.LogLevel = slog.LevelWarn
			}
			logger, flush := cli.Logger(settings.LogLevel)
			defer flush()
			if inPage {
				return runStage(cmd.Context(), settings, logger, cmd.OutOrStdout())
			}
			return runDemo(cmd.Context(), settings, logger, asJSON, cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the results as one JSON object")
	cmd.Flags().BoolVar(&inPage, "web", false, "show the match in a page, whose address is printed")
	config.DemoFlags(cmd.Flags())
	for _, flag := range []string{"json", "seconds", "inputs", "record"} {
		cmd.MarkFlagsMutuallyExclusive("web", flag)
	}
	return cmd
}

func runStage(ctx context.Context, settings config.Peer, logger *slog.Logger, stdout io.Writer) error {
	d := settings.Demo
	stage, err := live.OpenStage(ctx, live.StageConfig{
		Players: d.Players, Link: connection.Emulated(d.Line, d.RTT/2, d.Jitter, d.Loss), Topology: p2p.Topology(d.Topology), Logger: logger,
	})
	if err != nil {
		return err
	}
	defer stage.Close()
	page, err := web.Listen(stage, logger)
	if err != nil {
		return err
	}
	defer page.Close()
	fmt.Fprintf(stdout, "Watch in your browser:  %s\nCtrl-C ends the demo.\n", page.URL())
	<-ctx.Done()
	return nil
}

func runDemo(ctx context.Context, settings config.Peer, logger *slog.Logger, asJSON bool, stdout io.Writer) error {
	d := settings.Demo
	match := demo.Config{
		Players: d.Players, Length: time.Duration(d.Seconds * float64(time.Second)),
		Link: connection.Emulated(d.Line, d.RTT/2, d.Jitter, d.Loss), Topology: p2p.Topology(d.Topology), Record: d.Record, Logger: logger,
	}
	if d.Inputs != "" {
		var err error
		match.Inputs, err = pads.Read(d.Inputs)
		if err != nil {
			return cli.Usage(err)
		}
	}

	status := statusLine{shown: !asJSON && term.IsTerminal(int(os.Stdout.Fd()))}
	match.Progress = func(r demo.Report) { status.show(r.Line()) }
	status.show("The players are meeting...")
	report, err := demo.Run(ctx, match)
	status.show("")

	if errors.Is(err, p2p.ErrInvalid) {
		err = cli.Usage(err)
	}
	switch {
	case asJSON:
		return errors.Join(err, json.NewEncoder(stdout).Encode(report))
	case len(report.Players) == 0:
		return err
	}
	return errors.Join(err, report.WriteTable(stdout))
}
