package p2p

import (
	"time"

	"github.com/tandem/tandem/internal/emulate"
)

// Conditions describe one direction of a bad network.
type Conditions struct {
	// Each packet takes Delay, give or take up to Jitter.
	Delay, Jitter time.Duration
	// Loss is the share of packets lost singly, from 0 to 1. BurstLoss is the share
	// lost in runs, which are BurstLength packets long on average.
	Loss, BurstLoss float64
	BurstLength     int
	// Duplicate is the share of packets that arrive twice, and Reorder the share
	// that are held back behind later ones.
	Duplicate, Reorder float64
	// Rate is how many bytes a second get through, IP and UDP headers included. Zero is
	// no limit, and the fields below need one. Packets wait their turn, and are dropped
	// once the backlog is more than Rate carries in Queue, by default 500 ms.
	Rate  int
	Queue time.Duration
	// Swing is the share of Rate by which it varies either way, a few times a second.
	// Outage is the share of the time, up to 0.9, in which packets only queue. An outage
	// lasts OutageLength on average, by default 500 ms, and at most twice that.
	Swing, Outage float64
	OutageLength  time.Duration
}

// DSL is a steady 1 Mbit/s behind a router that queues 2 s.
func DSL() Conditions { return Conditions(emulate.Named["dsl"]) }

// HotelWiFi is an uneven 2 Mbit/s, with some loss and short hiccups.
func HotelWiFi() Conditions { return Conditions(emulate.Named["hotel-wifi"]) }

// Phone is about 5 Mbit/s with good reception, and a rare hiccup.
func Phone() Conditions { return Conditions(emulate.Named["phone"]) }

// PhoneOnTrain is a very uneven 1.2 Mbit/s that stops for a tenth of the time, for up to 2.4 s.
// Packets wait out such an outage.
func PhoneOnTrain() Conditions { return Conditions(emulate.Named["train"]) }
