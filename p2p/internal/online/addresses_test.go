package online

import (
	"fmt"
	"net/netip"
	"testing"
)

func TestWhenAPortIsMapped(t *testing.T) {
	far, near := netip.MustParseAddr("192.0.2.1"), netip.IPv6Loopback()
	on, hidden := Network{PortMapping: true}, Network{PortMapping: true, RelayOnly: true}
	if !on.mapsPort(far) || on.mapsPort(near) || hidden.mapsPort(far) || (Network{}).mapsPort(far) {
		t.Error("only with the option, a node elsewhere, and nothing to hide")
	}
}

func TestASocketOfOneFamilyUsesThatOfTheNode(t *testing.T) {
	node := []netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:1"), netip.MustParseAddrPort("[2001:db8::1]:1")}
	for listen, want := range map[string][]netip.AddrPort{"0.0.0.0:0": node, "10.0.0.2:0": node[:1], "[2001:db8::2]:0": node[1:]} {
		if got := reachable(node, netip.MustParseAddrPort(listen)); fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: %v", listen, got)
		}
	}
}
