package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/doctor"
	"github.com/tandem/tandem/internal/signalling"
)

func doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor --rendezvous HOST:PORT",
		Short: "Find out how this network will connect, and what to change",
		Long: `Find out, within 5 seconds, whether the node answers on UDP and on TCP, the round
trip to it, this machine's public address, its kind of NAT, and whether it has
IPv6. The exit code is 1 if the node does not answer at all, or shares no version of
the protocol with this program.

To tell the kind of NAT takes a second opinion: give --stun a STUN server, or
another node, on a different machine. Nothing else is contacted.

` + settingsHelp,
		Example: `  peer doctor --rendezvous node.example:7654
  peer doctor --rendezvous node.example:7654 --stun stun.example:3478 --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := config.LoadPeer(cmd.Flags())
			if err != nil {
				return err
			}
			if settings.Rendezvous == "" {
				return cli.Usage(errors.New("say which node to try: add --rendezvous HOST:PORT"))
			}
			return runDoctor(cmd.Context(), settings, asJSON, cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as one JSON object")
	config.DoctorFlags(cmd.Flags())
	cmd.Flags().Lookup("rendezvous").Usage = "the node to try, as `HOST[:PORT]`; of several, the first"
	return cmd
}

func runDoctor(ctx context.Context, settings config.Peer, asJSON bool, stdout io.Writer) error {
	nodes, err := signalling.ParseAddresses(settings.Rendezvous)
	if err != nil {
		return err
	}
	node := nodes[0]
	servers := make([]signalling.Address, len(settings.STUN))
	for i, text := range settings.STUN {
		servers[i], err = signalling.ParseSTUN(text)
		if err != nil {
			return err
		}
	}
	report, err := doctor.Examine(ctx, node, servers)
	if err != nil {
		return err
	}
	if asJSON {
		err = json.NewEncoder(stdout).Encode(report)
	} else {
		_, err = fmt.Fprint(stdout, report)
	}
	if err == nil && !report.UDP && !report.TCP {
		err = fmt.Errorf("no answer from the node at %v", node)
	}
	return cmp.Or(err, report.Mismatch())
}
