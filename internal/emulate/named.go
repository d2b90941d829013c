package emulate

import "time"

// Named are kinds of link that players are often on. The numbers are our own choice, and
// those of an uplink. No outage lasts longer than half of a match's default timeout.
var Named = map[string]Conditions{
	"dsl": {Delay: 15 * time.Millisecond, Rate: 125_000, Queue: 2 * time.Second},
	"hotel-wifi": {
		Delay: 25 * time.Millisecond, Jitter: 8 * time.Millisecond, Loss: 0.01, BurstLoss: 0.01,
		Rate: 250_000, Queue: 500 * time.Millisecond, Swing: 0.7, Outage: 0.02, OutageLength: 120 * time.Millisecond,
	},
	"phone": {
		Delay: 30 * time.Millisecond, Jitter: 4 * time.Millisecond,
		Rate: 600_000, Queue: time.Second, Swing: 0.6, Outage: 0.01, OutageLength: 200 * time.Millisecond,
	},
	"train": {
		Delay: 45 * time.Millisecond, Jitter: 6 * time.Millisecond, Loss: 0.005,
		Rate: 150_000, Queue: 2 * time.Second, Swing: 0.9, Outage: 0.1, OutageLength: 1200 * time.Millisecond,
	},
}
