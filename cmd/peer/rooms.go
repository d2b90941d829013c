package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/rpc"
	"github.com/tandem/tandem/p2p"
)

func roomsCommand() *cobra.Command {
	var game string
	var query p2p.Query
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "rooms [--rendezvous HOST:PORT] --game NAME",
		Short:   "List a game's public rooms",
		Long:    "List the public rooms of a game, a page at a time, on a node and the rest of its cluster.\nWithout a node, list those on the local network.\n\n" + settingsHelp,
		Example: `  peer rooms --rendezvous node.example:7654 --game pong/1 --tag ranked`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.LoadPeer(cmd.Flags())
			if err != nil {
				return err
			}
			if game == "" {
				return cli.Usage(errors.New("say which game's rooms to list: add --game NAME"))
			}
			options := p2p.Options{Game: game, Rendezvous: settings.Rendezvous, Credential: settings.Credential}
			return listRooms(cmd.Context(), options, query, asJSON, cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&game, "game", "", "the game's `NAME` and version, such as pong/1")
	cmd.Flags().StringSliceVar(&query.Tags, "tag", nil, "only rooms with this `TAG`; give up to 8")
	cmd.Flags().StringVar(&query.After, "after", "", "begin after this `CODE`, for the next page")
	cmd.Flags().IntVar(&query.Limit, "limit", 50, "at most `N` rooms, up to 50")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the page as one JSON object")
	config.RoomsFlags(cmd.Flags())
	return cmd
}

func listRooms(ctx context.Context, options p2p.Options, query p2p.Query, asJSON bool, stdout io.Writer) error {
	page, err := p2p.Rooms(ctx, options, query)
	switch {
	case errors.Is(err, p2p.ErrInvalid):
		return cli.Usage(err)
	case err != nil:
		return err
	case asJSON:
		return json.NewEncoder(stdout).Encode(rpc.NewRoomPage(page))
	}
	// Titles and tags have been checked to be printable. A tabwriter keeps its first error for Flush.
	table := tabwriter.NewWriter(stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CODE\tPLAYERS\tSTATE\tPASSWORD\tTAGS\tTITLE")
	for _, r := range page.Rooms {
		state, password := "lobby", "no"
		if r.Playing {
			state = "playing"
		}
		if r.Password {
			password = "yes"
		}
		fmt.Fprintf(table, "%s\t%d/%d\t%s\t%s\t%s\t%s\n", r.Code, r.Players, r.Seats, state, password, strings.Join(r.Tags, ","), r.Title)
	}
	if page.Next != "" {
		fmt.Fprintf(table, "For more, add --after %s\n", page.Next)
	}
	return table.Flush()
}
