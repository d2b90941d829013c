package replica_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/sync/replica"
)

// FuzzServed puts a packet into a room in which a host serves a guest and broadcasts to three more. The seeds are the
// real packets of that room, each with its tick, so that a changed one still has the numbers that are due.
func FuzzServed(f *testing.F) {
	const peers, ticks = 5, 40
	play := func(t testing.TB, filter func(n *net, tick int, from, to *simnet.Machine, packet []byte), each func(n *net, tick int)) {
		n := newNet(t, 1, clean, 0, replica.Options{})
		n.served, n.crowdFrom = true, 2
		for range peers {
			n.add()
		}
		owner, tick := n.peers[1], 0
		n.Filter(func(from, to *simnet.Machine, packet []byte) bool {
			filter(n, tick, from, to, packet)
			return true
		})
		n.ok(owner.SetInterest(replica.Interest{Range: 50}))
		lasting, brief := n.spawn(owner, replica.Spawn{}, sheet{Name: "ours"}), n.spawn(owner, replica.Spawn{}, sheet{})
		for ; tick < ticks; tick++ {
			n.ok(spots.Set(owner.World, lasting, spot{At: replica.Vec2{X: float64(tick)}}))
			if tick%10 == 9 {
				n.ok(guns.Set(owner.World, brief, gun{}))
				n.ok(guns.Emit(owner.World, brief, "Shots", []byte{1}))
				n.ok(owner.Despawn(brief))
				brief = n.spawn(owner, replica.Spawn{Settings: replica.Settings{Deny: []int{tick / 10}}}, sheet{})
			}
			for _, p := range n.peers {
				p.Flush(n.Now())
			}
			each(n, tick)
			n.Run(period)
			for _, p := range n.peers {
				p.Begin(n.Now(), 1)
				for e := range p.Entities() {
					spots.Draw(p.World, e)
				}
			}
		}
		if got := owner.sheet(lasting); got.Name != "ours" {
			t.Errorf("another peer made the owner's entity %+v", got)
		}
	}
	play(f, func(n *net, tick int, from, to *simnet.Machine, packet []byte) {
		number := func(m *simnet.Machine) uint8 {
			return uint8(slices.IndexFunc(n.peers, func(p *peer) bool { return p.machine == m }))
		}
		if number(from) <= 2 && number(to) <= 2 {
			f.Add(uint8(tick), number(from), number(to), bytes.Clone(packet))
		}
	}, func(*net, int) {})
	f.Fuzz(func(t *testing.T, at, from, to uint8, packet []byte) {
		play(t, func(*net, int, *simnet.Machine, *simnet.Machine, []byte) {}, func(n *net, tick int) {
			if tick == int(at)%ticks {
				n.peers[to%peers].Receive(n.Now(), int(from%peers), packet)
			}
		})
	})
}
