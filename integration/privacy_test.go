//go:build linux && !race

package integration

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/integration/internal/lab"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/wire"
)

func TestLabOnlyTheInterfaceToTheNodeIsOffered(t *testing.T) {
	for _, other := range []string{"203.0.113.9/24", "10.99.0.2/24", "2001:db8:ffff::2/64"} {
		t.Run(other, func(t *testing.T) {
			w := newWorld(t, lab.IPv4)
			host := w.Host(lab.DualStack)
			host.AddInterface("other0", netip.MustParsePrefix(other))
			var offered []netip.Addr
			err := host.Do(func() error {
				udp, err := socket.Listen(netip.AddrPortFrom(netip.IPv6Unspecified(), 0), func(wire.Addr, []byte) {})
				if err != nil {
					return err
				}
				for _, a := range socket.LocalAddrs(udp, w.node.Addr4) {
					offered = append(offered, a.Addr())
				}
				return udp.Close()
			})
			if want := []netip.Addr{host.Addr4, host.Addr6}; err != nil || !slices.Equal(offered, want) {
				t.Errorf("offered %v, want %v: %v", offered, want, err)
			}
		})
	}
}

func TestLabACredentialGoesOnlyToAPinnedNode(t *testing.T) {
	w := newWorld(t, lab.IPv4)
	guarded := w.Host(lab.IPv4)
	printed, _ := startNodeOn(t, guarded, "--admit-keys", accessKey)
	_, identity, _ := strings.Cut(printed, "/")
	host := func(address string) error {
		w.address = address
		return w.start(w.behind(lab.PortRestricted), "--credential", accessKey).call("host", params{"game": game, "players": 2}, nil)
	}

	// The node would have admitted the key, had it been shown.
	err := host(nodeAt(guarded.Addr4))
	if e, ok := errors.AsType[*callError](err); !ok || e.Data.Reason != "not_admitted" || !strings.Contains(e.Message, identity) {
		t.Errorf("want a refusal that names the identity to pin, got %v", err)
	}
	if err := host(nodeAt(guarded.Addr4) + "/" + identity); err != nil {
		t.Errorf("with the identity: %v", err)
	}
}

// As with RelayOnly, no packet either way means that no address was learnt.
func TestLabASpectatorOfAPublicRoomMeetsNoPlayer(t *testing.T) {
	t.Parallel()
	for name, isPublic := range map[string]bool{"public": true, "private": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lab.DualStack)
			here, there, stands := w.Host(lab.DualStack), w.Host(lab.DualStack), w.Host(lab.DualStack)
			counts := []func() int{
				w.Count(here.Site, stands.Site), w.Count(stands.Site, here.Site),
				w.Count(there.Site, stands.Site), w.Count(stands.Site, there.Site),
			}
			host := w.start(here)
			var room struct{ Code string }
			if err := host.call("host", params{"game": game, "players": 2, "public": isPublic}, &room); err != nil {
				t.Fatal(err)
			}
			w.code, w.players = room.Code, []*player{host}
			w.join(there)
			w.awaitDirect()
			watcher := w.start(stands)
			if err := watcher.call("join", params{"game": game, "code": w.code, "spectate": true}, nil); err != nil {
				t.Fatal(err)
			}
			watcher.seats, w.players = nil, append(w.players, watcher)
			w.until("the spectator to see the match", func() bool { return watcher.confirmed > 0 })
			w.idle(2 * time.Second)

			packets := 0
			for _, count := range counts {
				packets += count()
			}
			if (packets == 0) != isPublic {
				t.Errorf("%d packets passed between the spectator and the players", packets)
			}
		})
	}
}
