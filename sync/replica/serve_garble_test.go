package replica_test

import (
	"math/rand/v2"
	"testing"

	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/sync/replica"
)

// A single packet seldom gets as far as a proxy or a broadcast, so this garbles those of a room that is in full swing.
func TestGarbledFanOutPanicsNowhere(t *testing.T) {
	malformed := uint64(0)
	for seed := range uint64(8) {
		n, rng := newServedNet(t, clean, 3, 6), rand.New(rand.NewPCG(seed, 1))
		n.Filter(func(_, _ *simnet.Machine, packet []byte) bool {
			if rng.IntN(10) == 0 {
				packet[rng.IntN(len(packet))] ^= 1 << rng.IntN(8)
			}
			return true
		})
		for tick := range 90 {
			for _, p := range n.peers {
				p.Begin(n.Now(), 1)
				stir(rng, p)
				if tick == 60 && seed%2 == 0 {
					p.SetHost(1)
				}
				p.Flush(n.Now())
			}
			n.Run(period)
		}
		malformed += n.peers[0].Stats().Malformed
	}
	if malformed == 0 {
		t.Error("nothing was garbled")
	}
}

// stir has a peer draw what it knows, and change what it can.
func stir(rng *rand.Rand, p *peer) {
	at := replica.Vec2{X: rng.Float64() * 100}
	last := replica.Entity(0)
	for e := range p.Entities() {
		spots.Draw(p.World, e)
		if spots.Set(p.World, e, spot{at}) == nil {
			last = e
		}
	}
	switch rng.IntN(20) {
	case 0, 1:
		_, _ = p.Spawn(replica.Spawn{})
	case 2:
		_, _ = p.Spawn(replica.Spawn{Parent: last})
	case 3:
		_ = p.Despawn(last)
	case 4:
		_ = p.Configure(last, replica.Settings{Deny: []int{rng.IntN(6)}})
	case 5:
		_ = p.SetController(last, rng.IntN(6))
	case 6:
		_, _ = guns.Set(p.World, last, gun{}), guns.Emit(p.World, last, "Shots", []byte{1})
	case 7:
		if rng.IntN(10) == 0 {
			_ = p.SetInterest(replica.Interest{Center: replica.Vec3{X: at.X}, Near: 10, Range: 30})
		}
	}
}
