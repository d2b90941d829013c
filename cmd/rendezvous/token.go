package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/cmd/rendezvous/internal/admission"
	"github.com/tandem/tandem/config"
)

func tokenCommand() *cobra.Command {
	var game string
	var life time.Duration
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print a token that this node admits",
		Long: `Print a token that a node with the same admit.token-secret admits. A peer gives
it as its credential. This is for trying a node, and for a few friends: a game's
backend makes its tokens with a JWT library.

The secret is read as the node reads it: from the flag, from
TANDEM_ADMIT_TOKEN_SECRET, or from the --config file.`,
		Example: `  rendezvous token
  rendezvous token --game 'pong/*' --valid 24h --config node.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.LoadNode(cmd.Flags())
			switch {
			case err != nil:
				return err
			case settings.Admit.TokenSecret == "":
				return fmt.Errorf("%w: there is no admit.token-secret to sign with; set TANDEM_ADMIT_TOKEN_SECRET to the node's", config.ErrInvalid)
			case life <= 0:
				return cli.Usage(fmt.Errorf("--valid is %v; give a time such as 1h", life))
			case game == "" && cmd.Flags().Changed("game"):
				return cli.Usage(errors.New("--game is empty; leave it out for a token that admits every game"))
			}
			token, err := admission.Sign(settings.Admit.TokenSecret, game, time.Now().Add(life))
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), token)
			}
			return err
		},
	}
	// The node's settings are read whole, so that its file will do, but only these two matter here.
	config.NodeFlags(cmd.Flags())
	cmd.Flags().VisitAll(func(f *pflag.Flag) { f.Hidden = f.Name != "config" && f.Name != "admit-token-secret" })
	cmd.Flags().StringVar(&game, "game", "", "admit only the game with this `NAME`; a last * stands for any ending")
	cmd.Flags().DurationVar(&life, "valid", time.Hour, "let the token expire after this `TIME`")
	return cmd
}
