package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/cmd/internal/connection"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/p2p"
)

// withOptions runs a command with the connection's settings and a log, for it to add its game to.
func withOptions(cmd *cobra.Command, run func(p2p.Options) error) error {
	given, err := config.LoadPeer(cmd.Flags())
	if err != nil {
		return err
	}
	logger, flush := cli.Logger(given.LogLevel)
	defer flush()

	options, err := connection.Options(given, logger)
	if err != nil {
		return err
	}
	err = run(options)
	if errors.Is(err, p2p.ErrInvalid) || errors.Is(err, p2p.ErrBadCode) {
		return cli.Usage(err)
	}
	return err
}
