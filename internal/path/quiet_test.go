package path

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/simnet"
)

func TestQuietLinkRestsAndWakesAtOnce(t *testing.T) {
	for _, nat := range []simnet.NAT{simnet.PortRestricted, simnet.Symmetric} {
		w, a, b := match(t, 1, fair, simnet.PortRestricted, nat)
		w.await(a, b, Direct, 5*time.Second)
		for _, p := range w.peers {
			p.SetQuiet(w.Now(), p.links[0].id, true)
			p.frame.Stop()
		}
		w.Run(2 * time.Second)
		before := a.links[0].stats.PacketsSent + b.links[0].stats.PacketsSent
		w.holds(a, b, Direct, 2*time.Minute) // long enough for the holes to close
		if n := a.links[0].stats.PacketsSent + b.links[0].stats.PacketsSent - before; n > 0 {
			t.Errorf("%v: %d packets at rest", nat, n)
		}

		woke := w.Now()
		a.frame.Reset(woke)
		if w.Run(50 * ms); b.lastGot < woke {
			t.Errorf("%v: the first payload did not come", nat)
		}
		w.Run(time.Second)
		w.await(a, b, Direct, 5*time.Second)
		w.node.Remove()
		if w.holds(a, b, Direct, 5*time.Second); w.Now()-b.lastGot > tick {
			t.Errorf("%v: not really direct", nat)
		}
	}
}

func TestQuietSideAnswersOneThatIsNot(t *testing.T) {
	w, a, b := homes(t, 1, fair)
	a.frame.Stop()
	b.frame.Stop()
	b.SetQuiet(w.Now(), a.self, true)
	w.holds(a, b, Direct, time.Minute)
	if packets, _ := w.rate(b.machine, a.machine, 10); packets > 2 {
		t.Errorf("%.1f answers a second", packets)
	}
}
