//go:build simulated

package main

import "C"

import "github.com/tandem/tandem/cmd/internal/opponent"

// With this tag, which only the benchmark sets, a host plays on a simulated clock.
var simulation = opponent.New()

func init() { base.Host = simulation.Host }

//export tandem_go_pass_a_tick
func tandem_go_pass_a_tick() { simulation.Tick() }
