//go:build linux && !race

package integration

import (
	"cmp"
	"net/netip"
	"strings"
	"testing"

	"github.com/tandem/tandem/integration/internal/lab"
)

func (w *world) listRooms(on *lab.Host) {
	w.t.Helper()
	if _, stderr, exit := runOn(w.t, on, program(w.t, "peer", "rooms", "--rendezvous", w.address, "--game", game)); exit != 0 {
		w.t.Errorf("peer rooms: exit %d, %s", exit, stderr)
	}
}

func TestLabANameWithDeadAddresses(t *testing.T) {
	t.Parallel()
	for name, router := range map[string]lab.Config{
		"IPv4": {}, "IPv6": {Family: lab.IPv6}, "both": {Family: lab.DualStack}, "TCP": {NAT: lab.UDPBlocked},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lab.DualStack)
			w.address = "node.test"
			refusing, silent := w.Host(lab.DualStack), w.Host(lab.DualStack)
			here, there := w.Router(router).Host(), w.Router(router).Host()
			for _, h := range []*lab.Host{here, there} {
				w.Cut(h.Site, silent.Site)
				h.ServeNames(map[string][]netip.Addr{
					w.address: {silent.Addr4, silent.Addr6, refusing.Addr4, refusing.Addr6, w.node.Addr4, w.node.Addr6},
				})
			}
			w.listRooms(here)
			if router.Family != lab.IPv6 {
				w.examine(here, findings{UDP: router.NAT == "", TCP: true, IPv6: router.Family != lab.IPv4, NAT: "unknown"})
			}
			w.host(here)
			w.join(there)
			if router.NAT == "" {
				w.playDirect()
			} else {
				w.play()
			}
		})
	}
}

// phone returns a router whose LAN has only IPv6 and NAT64, and what its DNS says.
func (w *world) phone(nat lab.NAT) (*lab.Router, map[string][]netip.Addr) {
	c := lab.Config{NAT: nat, Family: lab.IPv6, NAT64: netip.MustParsePrefix("2001:db8:64::/96")}
	return w.Router(c), map[string][]netip.Addr{
		"ipv4only.arpa": {c.Translated(netip.MustParseAddr("192.0.0.170"))},
		"node.test":     {w.node.Addr4, c.Translated(w.node.Addr4)},
	}
}

func TestLabNAT64(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		nat  lab.NAT
		node string
	}{"address": {}, "name": {node: "node.test"}, "TCP": {nat: lab.UDPBlocked}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lab.IPv4)
			w.host(w.behind(lab.PortRestricted))
			router, names := w.phone(c.nat)
			phone := router.Host()
			phone.ServeNames(names)
			w.address = cmp.Or(c.node, w.address)
			w.listRooms(phone)
			w.examine(phone, findings{UDP: c.nat == "", TCP: true, IPv6: true, NAT: "unknown", NAT64: "2001:db8:64::/96"})
			guest := w.join(phone)
			if c.nat == "" {
				w.playDirect()
			} else {
				w.reports(guest, "relay-tcp", "udp_blocked")
				w.play()
			}
		})
	}
}

func TestLabAPlayerMovesToNAT64AndBack(t *testing.T) {
	w := newWorld(t, lab.IPv4)
	w.host(w.behind(lab.PortRestricted))
	home := w.Router(lab.Config{})
	cellular, names := w.phone(lab.PortRestricted)
	phone := home.Host()
	phone.ServeNames(names)
	w.join(phone)
	for _, router := range []*lab.Router{cellular, home} {
		phone.MoveTo(router)
		w.play()
	}
}

func TestLabAnInvitationNamesTheLAN(t *testing.T) {
	t.Parallel()
	for name, family := range map[string]lab.Family{"Docker": lab.IPv4, "Docker beside IPv6": lab.IPv6, "VPN": lab.IPv4} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := &world{Lab: lab.New(t), t: t}
			router := w.Router(lab.Config{Family: family})
			here := router.Host()
			here.AddInterface("br-5f2a", netip.MustParsePrefix("192.168.16.1/20"))
			if name == "VPN" {
				here.AddInterface("tun0", netip.MustParsePrefix("192.168.0.2/24"))
				here.RouteAllBy("tun0")
			}
			here.MoveTo(router) // so that the system lists this adapter last
			w.host(here)
			if want := cmp.Or(here.Addr4, here.Addr6); !strings.Contains(w.code, want.String()) {
				t.Fatalf("%s does not name %v", w.code, want)
			}
			w.join(router.Host())
			w.awaitDirect()
		})
	}
}

func TestLabDoctorSaysThatIPv4IsOutOfReach(t *testing.T) {
	w := newWorld(t, lab.IPv4)
	phone := w.Router(lab.Config{Family: lab.IPv6}).Host()
	phone.ServeNames(nil)
	if stdout, _, exit := runOn(t, phone, program(t, "peer", "doctor", "--rendezvous", w.address)); exit == 0 || !strings.Contains(stdout, "only IPv4") {
		t.Errorf("exit %d, %s", exit, stdout)
	}
}
