package signalling

import (
	"errors"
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

func FuzzParseAddress(f *testing.F) {
	f.Add("[fe80::1%eth0]:9/" + wire.IdentityOf(newKey()).String())
	f.Fuzz(func(t *testing.T, s string) {
		if a, err := ParseAddress(s); err == nil && must(ParseAddress(a.String())) != a {
			t.Fatalf("%q does not come back from %v", s, a)
		}
		if list, err := ParseAddresses(s); err == nil && (len(list) == 0 || len(list) > MaxNodes) {
			t.Fatalf("%q names %d nodes", s, len(list))
		}
		if a, err := ParseSTUN(s); err == nil && must(ParseAddress(a.String())) != a {
			t.Fatalf("the STUN server %q does not come back from %v", s, a)
		}
	})
}
