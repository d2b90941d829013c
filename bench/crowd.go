package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

const (
	// newsBytes is what a player has to tell in a tick, and packetBytes the least that a packet adds to that.
	newsBytes, packetBytes = 4, 56
	crowdTime              = 5 * time.Second
)

func crowdCommand() *cobra.Command {
	return reporting(&cobra.Command{
		Use:   "crowd",
		Short: "The busiest upload and the host's CPU, for 2 to 64 players",
		Long: `Rooms with the default rules, 40 ms apart each way with 1% loss. In each tick a player gives 4 new
bytes of input, or moves one entity. The floor is one packet a tick from the host to each guest,
with 4 bytes for each other player, and one more packet for all the spectators.

For its CPU time, the host plays the same 5 s again from a tape, with nothing else running.`,
	}, func(context.Context) (all []figure, err error) {
		for _, c := range parties() {
			figures, err := c.measure()
			if err != nil {
				return nil, fmt.Errorf("%+v: %w", c, err)
			}
			all = append(all, figures...)
		}
		return all, nil
	})
}

// party is a room's size, and what its players send.
type party struct {
	entities            bool
	players, spectators int
}

func parties() (all []party) {
	for _, players := range []int{2, 4, 8, 12, 16} {
		all = append(all, party{players: players})
	}
	for _, players := range []int{2, 4, 8, 12, 16, 24, 32, 48, 64} {
		all = append(all, party{entities: true, players: players})
	}
	return append(all, party{players: 2, spectators: 64}, party{entities: true, players: 2, spectators: 64})
}

// floor is in kB a second.
func (c party) floor() float64 {
	bytes := (c.players - 1) * (packetBytes + newsBytes*(c.players-1))
	if c.spectators > 0 {
		bytes += packetBytes + newsBytes*c.players
	}
	return float64(bytes) / 1000 / frameTime.Seconds()
}

func (c party) measure() ([]figure, error) {
	first, err1 := c.gather()
	second, err2 := c.gather()
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	tape := first.peers[0].Record()
	uploads := make([]float64, c.players)
	count := func(sign float64) {
		for i := range uploads {
			uploads[i] += sign * float64(first.peers[i].Uplink().Offered()) / 1000 / crowdTime.Seconds()
		}
	}
	count(-1)
	first.Run(crowdTime)
	count(+1)

	runtime.GC() // or it might run beside the timed part
	began := time.Now()
	err := second.peers[0].Rerun(tape)
	cpu := time.Since(began).Seconds() / crowdTime.Seconds()

	kind := "inputs"
	if c.entities {
		kind = "entities"
	}
	key, label := fmt.Sprintf("%s_%d", kind, c.players), fmt.Sprintf("%d players with %s", c.players, kind)
	if c.spectators > 0 {
		key += "_watched"
		label = fmt.Sprintf("%s, and %d spectators", label, c.spectators)
	}
	return []figure{
		{key + "_upload_kb", label, "busiest upload %.0f kB/s", slices.Max(uploads)},
		{key + "_upload_kb_floor", "", "floor %.0f kB/s", c.floor()},
		{key + "_guest_upload_kb", "", "a guest's %.0f kB/s", slices.Max(uploads[1:])},
		{key + "_host_cpu_percent", "", "the host's CPU %.2f%% of a core", 100 * cpu},
	}, cmp.Or(err, first.err)
}

// gather returns the room once all have played for a while.
func (c party) gather() (*stage, error) {
	s := &stage{Network: p2ptest.New(1, p2p.Conditions{Delay: 40 * time.Millisecond, Loss: 0.01})}
	options := p2p.Options{Game: "bench/1"}
	var pawns *replica.Component[pawn]
	if c.entities {
		options.Schema = new(replica.Schema)
		pawns, s.err = replica.Register[pawn](options.Schema, "pawn")
	}
	for i := 0; i < c.players+c.spectators && s.err == nil; i++ {
		var peer *p2ptest.Peer
		options.Spectate = i >= c.players
		if i == 0 {
			peer, s.err = s.Host(p2ptest.Machine{}, options, p2p.Rules{Players: c.players, NoRollback: c.entities})
		} else {
			peer, s.err = s.Join(p2ptest.Machine{}, options, s.peers[0].Code())
		}
		if s.err != nil {
			break
		}
		s.peers = append(s.peers, peer)
		rng := rand.New(rand.NewPCG(1, uint64(i)))
		input := make([]byte, 0, newsBytes)
		switch {
		case !c.entities:
			peer.Play(&game{}, func(int, int) []byte { return binary.BigEndian.AppendUint32(input, rng.Uint32()) }, nil)
		case options.Spectate:
			peer.Play(nil, nil, nil)
		default:
			peer.Play(nil, nil, s.walk(peer, pawns, rng))
		}
	}
	s.Run(warmUp)
	for _, peer := range s.peers {
		s.err = cmp.Or(s.err, peer.Err())
	}
	return s, s.err
}

// pawn is an entity whose steps cannot be predicted.
type pawn struct{ X, Y uint16 }

// walk returns a game that moves one pawn in each tick.
func (s *stage) walk(peer *p2ptest.Peer, pawns *replica.Component[pawn], rng *rand.Rand) func(p2p.Tick) {
	var own replica.Entity
	return func(tick p2p.Tick) {
		if own == 0 && tick.Status == p2p.Playing && s.err == nil {
			own, s.err = peer.World().Spawn(replica.Spawn{})
		}
		if own != 0 && s.err == nil {
			r := rng.Uint32()
			s.err = pawns.Set(peer.World(), own, pawn{uint16(r), uint16(r >> 16)})
		}
	}
}
