package main

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

// newsBytes is what a player has to tell in a tick, and packetBytes the least that a packet adds to that.
const newsBytes, packetBytes = 4, 56

// party is a room's size and links, and what its players send.
type party struct {
	entities            bool
	players, spectators int
	topology            p2p.Topology
	link                p2p.Conditions
}

// floor is in kB a second.
func (c party) floor() float64 {
	bytes := (c.players - 1) * (packetBytes + newsBytes*(c.players-1))
	if c.spectators > 0 {
		bytes += packetBytes + newsBytes*c.players
	}
	return float64(bytes) / 1000 / frameTime.Seconds()
}

// uploads lets time pass, and returns what each player has sent meanwhile, in kB a second.
func (c party) uploads(s *stage, d time.Duration) []float64 {
	uploads := make([]float64, c.players)
	count := func(sign float64) {
		for i := range uploads {
			uploads[i] += sign * float64(s.peers[i].Uplink().Offered()) / 1000 / d.Seconds()
		}
	}
	count(-1)
	s.Run(d)
	count(+1)
	return uploads
}

// gather returns the room once all have played for a while. onTick, unless it is nil, is given the ticks of all who play by inputs.
func (c party) gather(onTick func(p2p.Tick)) (*stage, error) {
	s := &stage{Network: p2ptest.New(1, c.link)}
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
			peer, s.err = s.Host(p2ptest.Machine{}, options, p2p.Rules{Players: c.players, NoRollback: c.entities, Topology: c.topology})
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
			peer.Play(&game{}, func(int, int) []byte { return binary.BigEndian.AppendUint32(input, rng.Uint32()) }, onTick)
		case options.Spectate:
			peer.Play(nil, nil, nil)
		default:
			peer.Play(nil, nil, s.walk(peer, pawns, rng))
		}
	}
	s.Run(warmUp)
	return s, s.failure()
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
