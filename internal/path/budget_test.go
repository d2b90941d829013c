package path

import (
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/simnet"
)

// misled returns a peer whose node, like one that an invitation names, says what
// it likes of where the other member is. That member never stops asking for a scan.
func misled(t *testing.T, nat simnet.NAT) (w *world, a *peer, seeAt func(netip.AddrPort, time.Duration)) {
	w = newWorld(t, 1, fair)
	a, b := w.add(nat), w.add(simnet.PortRestricted)
	w.shapeBoth(a.machine, b.machine, dead)
	w.start()
	a.links[0].holes.lookedUp = int64(clock.Never) // so that the true answers do not count
	return w, a, func(at netip.AddrPort, d time.Duration) {
		a.links[0].holes.observe(w.Now(), at)
		a.arm()
		for range d / askScanEvery {
			b.links[0].sendControl(w.Now(), relayed, []byte{opScan})
			w.Run(askScanEvery)
		}
	}
}

func TestMovesEarnAnAddressNoMoreProbing(t *testing.T) {
	for _, nat := range []simnet.NAT{simnet.PortRestricted, simnet.Symmetric} {
		w, a, seeAt := misled(t, nat)
		bystanders := [...]*simnet.Machine{w.Add(simnet.Public, nil), w.Add(simnet.Public, nil)}
		for i := range 60 {
			seeAt(bystanders[i%2].Local(), 5*time.Second)
		}
		const punches = 30 * 40 // the plain ones and the twins', at each visit
		limit := a.scanLimit() + 2*len(shortTTLs)*poolSize + punches
		if n := w.Sent(a.machine, bystanders[0]).Packets; n < a.scanLimit() || n > limit {
			t.Errorf("%v: %d packets to one address, want %d to %d", nat, n, a.scanLimit(), limit)
		}

		before := w.Sent(a.machine, bystanders[1]).Packets
		a.SetLocal(w.Now(), []netip.AddrPort{a.local[0], a.machine.AddIPv6()})
		seeAt(bystanders[1].Local(), 3*time.Second)
		if n := w.Sent(a.machine, bystanders[1]).Packets - before; n < 500 {
			t.Errorf("%v: only %d packets after our own move", nat, n)
		}
	}
}

func TestNodeOutsideCannotHaveOurLANProbed(t *testing.T) {
	w, a, seeAt := misled(t, simnet.PortRestricted)
	neighbour := w.AddBeside(a.machine, nil)
	seeAt(neighbour.Local(), 20*time.Second)
	if n := w.Sent(a.machine, neighbour).Packets; n == 0 || n > 40 {
		t.Errorf("%d packets to a neighbour, want a few punches", n)
	}
}
