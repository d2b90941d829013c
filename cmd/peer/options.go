package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/cmd/internal/cli"
	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/p2p"
)

// withOptions runs a command with the connection's settings and a log, for it to add its game to.
func withOptions(cmd *cobra.Command, run func(p2p.Options) error) error {
	settings, err := config.LoadPeer(cmd.Flags())
	if err != nil {
		return err
	}
	logger, flush := cli.Logger(settings.LogLevel)
	defer flush()

	options := p2p.Options{
		Rendezvous:  settings.Rendezvous,
		Credential:  settings.Credential,
		Password:    settings.Password,
		Listen:      settings.Listen,
		STUN:        settings.STUN,
		RelayOnly:   settings.RelayOnly,
		NoProbing:   settings.NoProbing,
		PortMapping: settings.PortMapping,
		Logger:      logger,
		// Only what this peer sends is delayed, so that leg bears the whole of it.
		Emulate: emulated(settings.Emulate.Line, settings.Emulate.RTT, settings.Emulate.Jitter, settings.Emulate.Loss),
	}
	if settings.Identity != "" {
		options.Identity, err = p2p.LoadIdentity(settings.Identity)
		if err != nil {
			return fmt.Errorf("%w (--identity chooses the file)", err)
		}
	}
	err = run(options)
	if errors.Is(err, p2p.ErrInvalid) || errors.Is(err, p2p.ErrBadCode) {
		return cli.Usage(err)
	}
	return err
}
