package main

import (
	"cmp"
	"time"

	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/p2p"
)

// emulated adds trouble to a kind of link, if one is named. A rate or a queue replaces the kind's.
func emulated(line config.Line, delay, jitter time.Duration, loss float64) p2p.Conditions {
	c := p2p.Conditions(emulate.Named[line.Kind])
	c.Delay, c.Jitter, c.Loss = c.Delay+delay, c.Jitter+jitter, min(c.Loss+loss, 1)
	c.Rate, c.Queue = cmp.Or(line.Rate, c.Rate), cmp.Or(line.Queue, c.Queue)
	return c
}
