package socket

import (
	"fmt"
	"net/netip"
	"testing"
	"testing/synctest"
)

func (z zone) nat64(t *testing.T, routed func(netip.Addr) bool) (n NAT64, err error) {
	synctest.Test(t, func(t *testing.T) { n, err = resolver{z.lookUp, routed}.nat64(t.Context()) })
	return n, err
}

// The translations are the examples of RFC 6052, 2.4.
func TestEachLengthOfPrefixIsFoundAndUsed(t *testing.T) {
	v4 := netip.MustParseAddrPort("192.0.2.33:9")
	for answer, want := range map[string]string{
		"2001:db8:c000:aa::":              "2001:db8:c000:221::",
		"2001:db8:1c0:0:aa::":             "2001:db8:1c0:2:21::",
		"2001:db8:122:c000:0:ab00::":      "2001:db8:122:c000:2:2100::",
		"2001:db8:122:3c0:0:aa::":         "2001:db8:122:3c0:0:221::",
		"2001:db8:122:344:c0:0:aa00:0":    "2001:db8:122:344:c0:2:2100:0",
		"2001:db8:122:344::192.0.0.171":   "2001:db8:122:344::192.0.2.33",
		"2001:db8::1 64:ff9b::c000:aa":    "64:ff9b::192.0.2.33",
		"2001:db8:c000:aa::192.0.0.170":   "2001:db8:c000:aa::192.0.2.33",
		"2001:db8::1 ::ffff:192.0.0.170 ": "192.0.2.33",
	} {
		n, err := zone{"ip6 " + onlyIPv4: answer}.nat64(t, netip.Addr.Is6)
		if got := n.To6(v4); err != nil || got.Addr() != netip.MustParseAddr(want) || n.To4(got) != v4 {
			t.Errorf("%s: %v gives %v, and back %v: %v", answer, n, got, n.To4(got), err)
		}
	}
}

func TestOnlyANetworkWithoutIPv4IsAskedForItsPrefix(t *testing.T) {
	mute := zone{}
	for _, routed := range []func(netip.Addr) bool{dualStack, netip.Addr.Is4, netip.Addr.IsLoopback} {
		if _, err := mute.nat64(t, routed); err != nil {
			t.Error(err)
		}
	}
	if _, err := mute.nat64(t, netip.Addr.Is6); err == nil {
		t.Error("silence passes for an answer")
	}
}

func TestOnlyTheIPv4InternetIsTranslated(t *testing.T) {
	n := NAT64{netip.MustParsePrefix("64:ff9b::/96")}
	for _, ip := range []string{"127.0.0.1", "192.168.1.2", "224.0.0.251", "2001:db8::1", "64:ff9b::127.0.0.1", "64:ff9b::10.0.0.1"} {
		if a := netip.AddrPortFrom(netip.MustParseAddr(ip), 9); n.To6(a) != a || n.To4(a) != a {
			t.Errorf("%v becomes %v and %v", a, n.To6(a), n.To4(a))
		}
	}
	both := []netip.AddrPort{netip.MustParseAddrPort("[64:ff9b::192.0.2.1]:9"), netip.MustParseAddrPort("192.0.2.1:9")}
	if got := fmt.Sprint(Translate(both, n.To4)); got != "[192.0.2.1:9]" {
		t.Error(got)
	}
}
