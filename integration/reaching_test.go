//go:build linux && !race

package integration

import (
	"net/netip"
	"testing"

	"github.com/tandem/tandem/integration/internal/lab"
)

func (w *world) listRooms(on *lab.Host) {
	w.t.Helper()
	if _, stderr, exit := runOn(w.t, on, program(w.t, "peer", "rooms", "--rendezvous", w.address, "--game", game)); exit != 0 {
		w.t.Errorf("peer rooms: exit %d, %s", exit, stderr)
	}
}

func TestLabANameWithDeadAddresses(t *testing.T) {
	t.Parallel()
	for name, router := range map[string]lab.Config{
		"IPv4": {}, "IPv6": {Family: lab.IPv6}, "both": {Family: lab.DualStack}, "TCP": {NAT: lab.UDPBlocked},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lab.DualStack)
			w.address = "node.test"
			refusing, silent := w.Host(lab.DualStack), w.Host(lab.DualStack)
			here, there := w.Router(router).Host(), w.Router(router).Host()
			for _, h := range []*lab.Host{here, there} {
				w.Cut(h.Site, silent.Site)
				h.ServeNames(map[string][]netip.Addr{
					w.address: {silent.Addr4, silent.Addr6, refusing.Addr4, refusing.Addr6, w.node.Addr4, w.node.Addr6},
				})
			}
			w.listRooms(here)
			if router.Family != lab.IPv6 {
				w.examine(here, findings{UDP: router.NAT == "", TCP: true, IPv6: router.Family != lab.IPv4, NAT: "unknown"})
			}
			w.host(here)
			w.join(there)
			if router.NAT == "" {
				w.playDirect()
			} else {
				w.play()
			}
		})
	}
}
