package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/cmd/internal/player"
	"github.com/tandem/tandem/cmd/peer/internal/web"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/p2p"
)

// playFlags are what peer play has beside the connection's settings.
type playFlags struct {
	name  string
	seats int
}

func playCommand() *cobra.Command {
	var flags playFlags
	cmd := &cobra.Command{
		Use:   "play [CODE | LINK]",
		Short: "Play the arena game in your browser, with friends or bots",
		Long: `Host a match of a small arena game, or with a CODE or LINK join one, and print
the address of a page in which to play it by keyboard or gamepad. Bots play the
empty seats until people take them. Ctrl-C leaves; the others play on.

Without --rendezvous the code works on the local network only.

` + settingsHelp,
		Example: `  peer play --name Ada
  peer play K7QX-M2PA-9TRD-4HWN-C8YE@192.168.1.20:40211 --name Bo
  peer play --seats 8 --rendezvous node.example:7654`,
		Args: cobra.ArbitraryArgs, // a code may be typed with spaces
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) > 0 && cmd.Flags().Changed("seats"):
				return cli.Usage(errors.New("the host chooses --seats; leave it out to join"))
			case flags.seats < 1 || flags.seats > arena.MaxPlayers:
				return cli.Usage(fmt.Errorf("--seats is %d; the arena takes 1 to %d", flags.seats, arena.MaxPlayers))
			}
			return withOptions(cmd, func(options p2p.Options) error {
				return play(cmd.Context(), options, flags, args, cmd.OutOrStdout())
			})
		},
	}
	cmd.Flags().StringVar(&flags.name, "name", "", "the `NAME` that the other players see")
	cmd.Flags().IntVar(&flags.seats, "seats", 4, "host a match of `N` seats, from 1 to 16")
	config.ServeFlags(cmd.Flags())
	return cmd
}

// play joins by the code if there is one, and else hosts.
func play(ctx context.Context, options p2p.Options, flags playFlags, code []string, stdout io.Writer) (err error) {
	options.Game, options.Players = arena.FilledName, []p2p.Player{{Name: flags.name}}

	var room *p2p.Room
	if len(code) > 0 {
		room, err = p2p.Join(ctx, options, strings.Join(code, " "))
	} else {
		if options.Rendezvous == "" {
			options.Settings = []byte(player.OwnNode)
		}
		room, err = p2p.Host(ctx, options, player.Rules(flags.seats))
	}
	if err != nil {
		return err
	}
	defer room.Close()
	seat := player.New(room, options.Rendezvous)
	page, err := web.Listen(seat, options.Logger)
	if err != nil {
		return err
	}
	defer page.Close()

	fmt.Fprintf(stdout, "Play in your browser:  %s\nOthers join with:      peer play %s\n", page.URL(), joinArguments(room, options))
	if err := seat.Run(ctx); ctx.Err() == nil {
		return fmt.Errorf("%w; to join again, run: peer play %s", err, joinArguments(room, options))
	}
	return nil
}

// joinArguments are what peer play needs to enter a room.
func joinArguments(room *p2p.Room, options p2p.Options) string {
	join := room.Code()
	if options.Rendezvous != "" && !strings.Contains(join, "@") {
		join += " --rendezvous " + options.Rendezvous
	}
	if options.Password != "" {
		join += " --password PASSWORD"
	}
	return join
}
