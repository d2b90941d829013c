// Package connection turns what package config has read into what package p2p takes.
package connection

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/p2p"
)

// Options are those of the connection, for a command to add its game to. It reads the identity's file, or creates that.
func Options(settings config.Peer, logger *slog.Logger) (options p2p.Options, err error) {
	options = p2p.Options{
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
		Emulate: Emulated(settings.Emulate.Line, settings.Emulate.RTT, settings.Emulate.Jitter, settings.Emulate.Loss),
	}
	if settings.Identity != "" {
		options.Identity, err = p2p.LoadIdentity(settings.Identity)
		if err != nil {
			return options, fmt.Errorf("%w (--identity chooses the file)", err)
		}
	}
	return options, nil
}

// Emulated adds trouble to a kind of link, if one is named. A rate or a queue replaces the kind's.
func Emulated(line config.Line, delay, jitter time.Duration, loss float64) p2p.Conditions {
	c := p2p.Conditions(emulate.Named[line.Kind])
	c.Delay, c.Jitter, c.Loss = c.Delay+delay, c.Jitter+jitter, min(c.Loss+loss, 1)
	c.Rate, c.Queue = cmp.Or(line.Rate, c.Rate), cmp.Or(line.Queue, c.Queue)
	return c
}
