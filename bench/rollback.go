package main

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"math"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/internal/pads"
	"github.com/tandem/tandem/p2p"
)

const (
	seeds  = 10
	warmUp = 5 * time.Second
)

var (
	usual = p2p.Conditions{Delay: 50 * time.Millisecond, Loss: 0.05}
	harsh = p2p.Conditions{Delay: 100 * time.Millisecond, Jitter: 20 * time.Millisecond, Loss: 0.2}
)

func rollbackCommand() *cobra.Command {
	return withInputs(&cobra.Command{
		Use:   "rollback",
		Short: "Traffic, CPU and stalls of a rollback match",
		Long: `Two players at 60 Hz, with 1 KiB of state, input delay 2 and a window of 8, 50 ms
apart each way with 5% loss. Each figure is the mean of 10 seeds of 60 virtual seconds,
and the time to the first frame that of 200 joins.

For its CPU time, each peer's minute is played again from a tape of its datagrams, timers and
calls, with the game and nothing else running.`,
	}, rollback)
}

// withInputs makes a command report what is measured on a recording of gamepads.
func withInputs(cmd *cobra.Command, measure func(pads.Recording) ([]figure, error)) *cobra.Command {
	file := cmd.Flags().String("inputs", "", "recorded inputs, one line a frame (default: generated ones)")
	return reporting(cmd, func(context.Context) ([]figure, error) {
		if *file == "" {
			return measure(pads.Generate(1, 12_000))
		}
		inputs, err := pads.Read(*file)
		if err != nil {
			return nil, err
		}
		return measure(inputs)
	})
}

func rollback(inputs pads.Recording) ([]figure, error) {
	run := func(w workload) (minute, error) {
		w.inputs = inputs
		return w.mean()
	}
	plain, err1 := run(workload{players: 2, link: usual})
	bad, err2 := run(workload{players: 2, link: harsh})
	four, err3 := run(workload{players: 4, link: usual})
	skewed, err4 := run(workload{players: 2, link: usual, hostClock: 1.01})
	handshake, err5 := workload{players: 2, link: usual, inputs: inputs}.meanHandshake()
	cost, err6 := workload{players: 2, link: usual, inputs: inputs}.cost()
	if err := errors.Join(err1, err2, err3, err4, err5, err6); err != nil {
		return nil, err
	}
	return []figure{
		{"bytes_per_second", "Bytes a second", "%.0f", plain.bytes / 60},
		{"packets_per_second", "Packets a second", "%.1f", plain.packets / 60},
		{"allocs_per_frame", "Allocations a frame", "%.2f", math.Round(cost.allocs*100) / 100},
		{"cpu_us_per_frame", "CPU a frame of one peer alone, without system calls", "%.2f µs", cost.seconds * 1e6},
		{"cpu_ratio_to_floor", "  over the floor of one seal, open and copy", "%.1f times", cost.overFloor},
		{"rollbacks_per_minute", "Rollbacks a minute", "%.0f", plain.rollbacks},
		{"mean_rollback_depth", "  mean depth", "%.2f", plain.replayed / max(plain.rollbacks, 1)},
		{"handshake_ms", "From Join to the first frame, finding the room included", "%.0f ms", handshake.Seconds() * 1e3},
		{"harsh_stalls_per_minute", "Stalled frames a minute at 100 ± 20 ms each way, 20% loss", "%.1f", bad.stalls},
		{"four_player_stalls_per_minute", "Stalled frames a minute with 4 players", "%.1f", four.stalls},
		{"lead_frames", "Mean lead with one clock 1% fast", "%.2f frames", skewed.lead},
	}, nil
}

// floorPerFrame times, in seconds, what no library that encrypts can avoid. It is called right after
// each timed minute, and takes about as long, so that the machine is as busy for both.
func floorPerFrame() (float64, error) {
	block, err := aes.NewCipher(make([]byte, 16))
	if err != nil {
		return 0, err
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		return 0, err
	}
	const rounds = 50_000
	var state, saved [stateSize]byte
	nonce, packet := make([]byte, aead.NonceSize()), make([]byte, 18, 64)
	began := cpuTime()
	for range rounds {
		packet, err = aead.Open(packet[:0], nonce, aead.Seal(packet[:0], nonce, packet, nil), nil)
		if err != nil {
			return 0, err
		}
		copy(saved[:], state[:])
		runtime.KeepAlive(&saved)
	}
	return (cpuTime() - began).Seconds() / rounds, nil
}
