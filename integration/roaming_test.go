//go:build linux && !race

package integration

import (
	"errors"
	"slices"
	"testing"

	"github.com/tandem/tandem/integration/internal/lab"
)

// moves are the ways in which a player's public address changes.
var moves = map[string]func(*world, *lab.Router, *lab.Host){
	"new address":     func(_ *world, r *lab.Router, _ *lab.Host) { r.Renumber() },
	"rebound mapping": func(_ *world, r *lab.Router, _ *lab.Host) { r.Rebind() },
	"other network": func(w *world, _ *lab.Router, h *lab.Host) {
		other := w.Router(lab.Config{})
		other.Host() // takes the LAN address that h had
		h.MoveTo(other)
	},
}

// findsRoomFull sees a stranger get the refusal that only the host can give.
func (w *world) findsRoomFull() {
	w.t.Helper()
	err := w.start(w.behind(public)).call("join", params{"game": game, "code": w.code}, nil)
	if e, ok := errors.AsType[*callError](err); !ok || e.Data.Reason != "room_full" {
		w.t.Fatalf("a third player's join gave %v", err)
	}
}

func TestLabRoaming(t *testing.T) {
	t.Parallel()
	for name, move := range moves {
		t.Run("host in a match, "+name, func(t *testing.T) {
			w := newWorld(t, lab.IPv4)
			router := w.Router(lab.Config{})
			host := w.host(router.Host())
			w.join(w.behind(lab.PortRestricted))
			w.awaitDirect()
			move(w, router, host.on)
			w.play()
			w.playDirect()
			w.findsRoomFull()
			w.leave(host)
		})
		t.Run("host in the lobby, "+name, func(t *testing.T) {
			w := newWorld(t, lab.IPv4)
			router := w.Router(lab.Config{})
			move(w, router, w.host(router.Host()).on)
			w.join(w.behind(lab.PortRestricted))
			w.playDirect()
		})
	}
	for _, nat := range []lab.NAT{lab.Symmetric, lab.UDPBlocked} {
		t.Run("relayed host, again and again, "+string(nat), func(t *testing.T) {
			w := newWorld(t, lab.IPv4)
			router := w.Router(lab.Config{NAT: nat})
			w.host(router.Host())
			guest := w.join(w.behind(lab.Symmetric))
			for range 4 {
				router.Renumber()
				w.play()
			}
			w.findsRoomFull()
			w.leave(guest)
		})
	}
}

func TestLabDirectPathFailsAndReturns(t *testing.T) {
	t.Parallel()
	for name, bothWays := range map[string]bool{"one way": false, "both ways": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lab.IPv4)
			host, guest := w.host(w.behind(lab.PortRestricted)), w.join(w.behind(lab.PortRestricted))
			w.playDirect()
			host.events = nil
			heals := []func(){w.Cut(host.on.Site, guest.on.Site)}
			if bothWays {
				heals = append(heals, w.Cut(guest.on.Site, host.on.Site))
			}
			w.reports(host, "relay", "direct_failed")
			w.play()
			if !slices.Contains(host.events, "path relay direct_failed") {
				t.Errorf("the host's events are %q", host.events)
			}
			for _, heal := range heals {
				heal()
			}
			w.playDirect()
		})
	}
}

func TestLabUDPIsBlockedForAWhile(t *testing.T) {
	w := newWorld(t, lab.IPv4)
	router := w.Router(lab.Config{})
	w.host(w.behind(lab.PortRestricted))
	guest := w.join(router.Host())
	w.awaitDirect()
	router.Become(lab.UDPBlocked)
	w.reports(guest, "relay-tcp", "udp_blocked")
	w.play()
	router.Become(lab.PortRestricted)
	w.playDirect()
}
