package handoff

import (
	"testing"
	"time"

	"github.com/tandem/tandem/sync/replica"
)

// The others pass on what a liar has given them, and must not be taken for its authors.
func TestALiarGetsNobodyElseBlamed(t *testing.T) {
	const liar = 2
	for seed := range uint64(30) {
		d := newDen(t, seed)
		d.blamed = func(by int, peer replica.Peer, what string) {
			if by != liar && peer.Number != liar {
				t.Fatalf("seed %d: peer %d was blamed for %s", seed, peer.Number, what)
			}
		}
		for tick := range 200 {
			now, mail := time.Duration(tick)*time.Second/60, d.mail
			d.mail = nil
			for _, l := range mail {
				d.brokers[l.to].world.Receive(now, l.from, l.data)
			}
			for _, b := range d.brokers {
				b.world.Begin(now, 1)
				d.play(b)
			}
			to := d.IntN(liar)
			n, _ := decode(d.forge(d.brokers[liar], to))
			n.ownership.Owner.Peer += d.IntN(4) / 3
			d.brokers[liar].post(to, n)
			for _, b := range d.brokers {
				b.world.Flush(now)
			}
		}
	}
}
