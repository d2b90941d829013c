package main

import (
	"fmt"
	"log/slog"

	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/p2p"
)

// roomOptions are the connection's settings, for a command to add its game to.
func roomOptions(settings config.Peer, logger *slog.Logger) (options p2p.Options, err error) {
	options = p2p.Options{
		Rendezvous:  settings.Rendezvous,
		Credential:  settings.Credential,
		Listen:      settings.Listen,
		STUN:        settings.STUN,
		RelayOnly:   settings.RelayOnly,
		NoProbing:   settings.NoProbing,
		PortMapping: settings.PortMapping,
		Logger:      logger,
		// Only what this peer sends is delayed, so that leg bears the whole of it.
		Emulate: p2p.Conditions{Delay: settings.Emulate.RTT, Jitter: settings.Emulate.Jitter, Loss: settings.Emulate.Loss},
	}
	if settings.Identity != "" {
		if options.Identity, err = p2p.LoadIdentity(settings.Identity); err != nil {
			return options, fmt.Errorf("%w (--identity chooses the file)", err)
		}
	}
	return options, nil
}
