package native

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/tandem/tandem/p2p/internal/driver"
)

func TestWhenAPortIsMapped(t *testing.T) {
	far, near := netip.MustParseAddr("192.0.2.1"), netip.IPv6Loopback()
	on, hidden := driver.Config{PortMapping: true}, driver.Config{PortMapping: true, RelayOnly: true}
	if !mapsPort(on, far) || mapsPort(on, near) || mapsPort(hidden, far) || mapsPort(driver.Config{}, far) {
		t.Error("only with the option, a node elsewhere, and nothing to hide")
	}
}

func TestASocketOfOneFamilyUsesThatOfTheNode(t *testing.T) {
	node := []netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:1"), netip.MustParseAddrPort("192.0.2.2:1"), netip.MustParseAddrPort("[2001:db8::1]:1")}
	for listen, want := range map[string][]netip.AddrPort{"0.0.0.0:0": node, "10.0.0.2:0": node[:2], "[2001:db8::2]:0": node[2:]} {
		if got := reachable(node, netip.MustParseAddrPort(listen)); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: %v", listen, got)
		}
	}
}
