package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// relayProcess is a relay's process, and its clients.
type relayProcess struct {
	name        string
	pid         int
	clients     []*relayClient
	allocations func() (uint64, error) // so far
	cleanups    []func()
}

func (c *relayProcess) onStop(f func()) { c.cleanups = append(c.cleanups, f) }

func (c *relayProcess) stop() {
	for _, f := range slices.Backward(c.cleanups) {
		f()
	}
}

// relayScore sums a relay's turns at one load.
type relayScore struct{ sent, late, arrived, seconds, cpu, allocations float64 }

func (s relayScore) perCPUSecond() float64 { return s.arrived / s.cpu }

func (c *relayProcess) takeTurn(rate int, s *relayScore) error {
	cpu0, allocations0, err := c.spent()
	if err != nil {
		return err
	}
	sendLoad(c.clients, rate, s)
	cpu1, allocations1, err := c.spent()
	if err == nil && s.arrived == 0 {
		err = fmt.Errorf("%s forwarded none of %d packets", c.name, rate)
	}
	s.cpu += (cpu1 - cpu0).Seconds()
	s.allocations += float64(allocations1 - allocations0)
	return err
}

// spent takes user plus system time from the threads' schedstat, which has it in nanoseconds. The
// hundredths of a second in stat are too coarse for a light load.
func (c *relayProcess) spent() (cpu time.Duration, allocations uint64, err error) {
	if c.allocations != nil {
		allocations, err = c.allocations()
		if err != nil {
			return 0, 0, err
		}
	}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", c.pid))
	for _, thread := range threads {
		var ran time.Duration
		text, err := os.ReadFile(thread)
		if err == nil {
			_, err = fmt.Sscan(string(text), &ran)
		}
		if err != nil {
			return 0, 0, err
		}
		cpu += ran
	}
	if cpu == 0 {
		return 0, 0, fmt.Errorf("/proc has no CPU time for %s", c.name)
	}
	return cpu, allocations, nil
}

func compareRelays(ctx context.Context, o relayOptions) ([]figure, error) {
	node, coturn := &relayProcess{name: "the node"}, &relayProcess{name: "coturn"}
	defer node.stop()
	defer coturn.stop()
	if err := startCoturn(coturn); err != nil {
		return nil, err
	}
	if err := startRelayNode(ctx, node, o.profile); err != nil {
		return nil, err
	}
	var scores [2][2]relayScore // by load, then by relay
	for round := range o.rounds {
		for load, rate := range []int{o.rate, o.lightRate} {
			for turn := range 2 {
				who := (round + turn) % 2 // each goes first as often as the other
				if err := []*relayProcess{node, coturn}[who].takeTurn(rate, &scores[load][who]); err != nil {
					return nil, err
				}
			}
		}
	}
	return slices.Concat(
		relayFigures("", "", scores[0][0], scores[0][1]),
		[]figure{{"allocations_per_packet", "Allocations a packet, with the connections' upkeep", "%.4f", scores[0][0].allocations / scores[0][0].arrived}},
		relayFigures("light_", "Light load: ", scores[1][0], scores[1][1]),
	), nil
}

func relayFigures(key, label string, node, coturn relayScore) []figure {
	return []figure{
		{key + "offered_per_second", label + "Packets a second offered to the node", "%.0f", node.sent / node.seconds},
		{key + "coturn_offered_per_second", label + "The same to coturn", "%.0f", coturn.sent / coturn.seconds},
		{key + "late_percent", label + "Sent over 1 ms late, to either", "%.1f%%", 100 * (node.late + coturn.late) / (node.sent + coturn.sent)},
		{key + "arrived_percent", label + "Arrived through the node", "%.1f%%", 100 * node.arrived / node.sent},
		{key + "coturn_arrived_percent", label + "The same through coturn", "%.1f%%", 100 * coturn.arrived / coturn.sent},
		{key + "packets_per_cpu_second", label + "Packets a CPU-second of the node", "%.0f", node.perCPUSecond()},
		{key + "coturn_packets_per_cpu_second", label + "The same of coturn", "%.0f", coturn.perCPUSecond()},
		{key + "ratio_to_coturn", label + "Ratio to coturn", "%.2f", node.perCPUSecond() / coturn.perCPUSecond()},
	}
}
