//go:build linux && !race

package integration

import (
	"testing"
	"time"

	"github.com/tandem/tandem/integration/internal/lab"
)

// A peer tries every address that it learns, so no packet either way means that
// nothing was learnt. The case without the option shows that packets are counted.
func TestLabRelayOnlyShowsNoAddress(t *testing.T) {
	t.Parallel()
	hidden := []string{"--relay-only"}
	for name, c := range map[string]struct{ host, guest []string }{
		"host": {hidden, nil}, "guest": {nil, hidden}, "nobody": {},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lab.DualStack)
			here, there := w.Host(lab.DualStack), w.Host(lab.DualStack)
			out, back := w.Count(here.Site, there.Site), w.Count(there.Site, here.Site)
			w.host(here, c.host...)
			guest := w.join(there, c.guest...)
			if name == "nobody" {
				w.awaitDirect()
			} else {
				w.playRelayed("relay_only")
				// Not even as a last resort.
				heal := w.Cut(w.node.Site, there.Site)
				w.idle(2 * time.Second)
				heal()
				w.play()
			}
			w.leave(guest)
			if out, back := out(), back(); (out+back > 0) != (name == "nobody") {
				t.Errorf("%d packets went from the host to the guest, and %d back", out, back)
			}
		})
	}
}

func TestLabNoProbing(t *testing.T) {
	w := newWorld(t, lab.IPv4)
	here, there := w.behind(lab.PortRestricted), w.behind(lab.Symmetric)
	out, back := w.Count(here.Site, there.Site), w.Count(there.Site, here.Site)
	host := w.host(here, "--no-probing")
	began := time.Now()
	w.join(there, "--no-probing")
	w.reports(host, "relay", "probing_off")
	w.play()
	// Punching sends a few packets a second, and probing hundreds.
	if sent, took := max(out(), back()), time.Since(began); float64(sent) > 30*took.Seconds() {
		t.Errorf("%d packets in %v", sent, took)
	}
}

// Two symmetric NATs have no direct path but the one that the router grants.
func TestLabPortMappingByMiniupnpd(t *testing.T) {
	t.Parallel()
	for _, protocol := range []lab.Mapping{lab.UPnP, lab.NATPMP, lab.PCP, lab.Grudging} {
		t.Run(string(protocol), func(t *testing.T) {
			w := newWorld(t, lab.IPv4)
			router := w.Router(lab.Config{NAT: lab.Symmetric, Mapping: protocol})
			unasked := w.Router(lab.Config{NAT: lab.Symmetric, Mapping: protocol})
			host := w.host(router.Host(), "--port-mapping")
			w.join(unasked.Host())
			w.playDirect()
			if asked, unasked := router.Mappings(), unasked.Mappings(); asked != 1 || unasked != 0 {
				t.Errorf("%d mappings with the option, and %d without", asked, unasked)
			}
			w.leave(host)
			if left := router.Mappings(); left != 0 {
				t.Errorf("%d mappings outlive the room", left)
			}
		})
	}
}

func TestLabTwoMachinesAskForOnePort(t *testing.T) {
	t.Parallel()
	for _, protocol := range []lab.Mapping{lab.UPnP, lab.PCP} {
		t.Run(string(protocol), func(t *testing.T) {
			w := newWorld(t, lab.IPv4)
			router := w.Router(lab.Config{NAT: lab.Symmetric, Mapping: protocol})
			for count := 1; count <= 2; count++ {
				w.host(router.Host(), "--port-mapping", "--listen", ":7000")
				w.until("a mapping", func() bool { return router.Mappings() == count })
			}
			second := w.players[0]
			w.join(w.behind(lab.Symmetric))
			w.playDirect()
			w.leave(second)
			if left := router.Mappings(); left != 1 {
				t.Errorf("%d mappings are left, and not the first machine's alone", left)
			}
		})
	}
}
