package rendezvous

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/tandem/tandem/internal/wire"
)

func TestParseAddress(t *testing.T) {
	pin := "/" + wire.IdentityOf(newKey()).String()
	for s, want := range map[string]string{
		"node.example": "node.example:7654", " 192.0.2.1:9\n": "192.0.2.1:9", "::1": "[::1]:7654", "[::1]": "[::1]:7654",
		"[fe80::1%eth0]:9": "[fe80::1%eth0]:9", "node" + pin: "node:7654" + pin,
	} {
		if a, err := ParseAddress(s); err != nil || a.String() != want {
			t.Errorf("%q: %v, %v", s, a, err)
		}
	}
	for s, want := range map[string]string{
		"": "host", ":7654": "host", "a b": "host", "a:1:2": "host", "node:": "port", "node:0": "port", "node:65536": "port",
		"node/": "peer ID", "node" + pin[:40]: "peer ID", "udp://node": `no "udp://"`,
	} {
		if _, err := ParseAddress(s); !errors.Is(err, ErrBadAddress) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", s, err)
		}
	}
}

func TestResolve(t *testing.T) {
	for s, want := range map[string]string{
		"localhost": "127.0.0.1:7654", "[::]:9": "127.0.0.1:9", "[::ffff:192.0.2.1]:9": "192.0.2.1:9", "[::1]:9": "[::1]:9",
	} {
		if got, err := must(ParseAddress(s)).Resolve(t.Context()); err != nil || got[0].String() != want {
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

func FuzzParseAddress(f *testing.F) {
	f.Add("[fe80::1%eth0]:9/" + wire.IdentityOf(newKey()).String())
	f.Fuzz(func(t *testing.T, s string) {
		if a, err := ParseAddress(s); err == nil && must(ParseAddress(a.String())) != a {
			t.Fatalf("%q does not come back from %v", s, a)
		}
	})
}
