package driver

import (
	"net/netip"
	"testing"

	"github.com/tandem/tandem/internal/clock"
)

type noLAN struct{ LAN }

type anyMatch struct{ listed }

func TestOnlyARoomsOwnNodeIsReplaced(t *testing.T) {
	for name, c := range map[string]struct{ embedded, relayOnly, want bool }{
		"inside a member": {true, false, true},
		"a game maker's":  {false, false, false},
		"relay-only":      {true, true, false},
	} {
		l := &Loop{config: Config{RelayOnly: c.relayOnly}, platform: Platform{LAN: noLAN{}}}
		l.listing.follow(anyMatch{})
		o := ownNode{Loop: l, embedded: c.embedded, offered: netip.MustParseAddrPort("127.0.0.1:1")}
		if acts := o.deadline() != clock.Never; acts != c.want {
			t.Errorf("%s: it acts on the host's offer: %v", name, acts)
		}
	}
}
