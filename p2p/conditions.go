package p2p

import "github.com/tandem/tandem/internal/emulate"

// DSL is a steady 1 Mbit/s behind a router that queues 2 s.
func DSL() Conditions { return Conditions(emulate.Named["dsl"]) }

// HotelWiFi is an uneven 2 Mbit/s, with some loss and short hiccups.
func HotelWiFi() Conditions { return Conditions(emulate.Named["hotel-wifi"]) }

// Phone is about 5 Mbit/s with good reception, and a rare hiccup.
func Phone() Conditions { return Conditions(emulate.Named["phone"]) }

// PhoneOnTrain is a very uneven 1.2 Mbit/s that stops for a tenth of the time, for up to 2.4 s.
// Packets wait out such an outage.
func PhoneOnTrain() Conditions { return Conditions(emulate.Named["train"]) }
