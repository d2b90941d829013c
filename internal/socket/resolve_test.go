package socket

import (
	"fmt"
	"net/netip"
	"testing"
)

func TestResolve(t *testing.T) {
	for s, want := range map[string]string{
		"localhost": "127.0.0.1:9", "::": "127.0.0.1:9", "::ffff:192.0.2.1": "192.0.2.1:9", "::1": "[::1]:9",
	} {
		if got, err := Resolve(t.Context(), s, 9); err != nil || got[0].String() != want {
			t.Errorf("%q: %v, %v", s, got, err)
		}
	}
}

func TestANameGivesOneAddressOfEachFamily(t *testing.T) {
	var ips []netip.Addr
	for _, s := range []string{"2001:db8::2", "::ffff:192.0.2.2", "2001:db8::1", "192.0.2.1"} {
		ips = append(ips, netip.MustParseAddr(s))
	}
	if got := fmt.Sprint(onePerFamily(ips, 9)); got != "[192.0.2.2:9 [2001:db8::2]:9]" {
		t.Error(got)
	}
}
