package socket

import (
	"context"
	"net/netip"
	"testing"
)

// Whatever a DNS server answers, a prefix that is taken from it translates an address there and back.
func FuzzNAT64(f *testing.F) {
	for _, answer := range []string{"64:ff9b::c000:aa", "2001:db8:c000:ab::", "2001:db8:1:c000:0:aa00::", "192.0.0.170"} {
		f.Add(netip.MustParseAddr(answer).AsSlice())
	}
	f.Fuzz(func(t *testing.T, answer []byte) {
		ip, _ := netip.AddrFromSlice(answer)
		dns := resolver{routed: netip.Addr.Is6, lookUp: func(context.Context, string, string) ([]netip.Addr, error) { return []netip.Addr{ip}, nil }}
		n, _ := dns.nat64(t.Context())
		a := netip.MustParseAddrPort("198.51.100.7:9")
		if there := n.To6(a); n.To4(there) != a || there.Addr().Is6() != n.Prefix.IsValid() {
			t.Errorf("under %v, %v became %v and then %v", n.Prefix, a, there, n.To4(there))
		}
	})
}
