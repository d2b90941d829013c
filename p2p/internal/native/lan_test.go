package native

import (
	"net"
	"net/netip"
	"slices"
	"testing"

	"github.com/tandem/tandem/internal/socket"
)

func TestTheAdapterThatAnInvitationNames(t *testing.T) {
	type change func(*socket.Adapter)
	routed := func(a *socket.Adapter) { a.Default = true }
	pointToPoint := func(a *socket.Adapter) { a.Flags = net.FlagPointToPoint }
	hardware := func(b ...byte) change { return func(a *socket.Adapter) { a.HardwareAddr = b } }
	adapter := func(name, ip string, changes ...change) socket.Adapter {
		a := socket.Adapter{Interface: net.Interface{Name: name, Flags: net.FlagBroadcast}, Addrs: []netip.Addr{netip.MustParseAddr(ip)}}
		for _, c := range changes {
			c(&a)
		}
		return a
	}
	// The first of each is right.
	for _, adapters := range [][]socket.Adapter{
		{adapter("eth0", "172.20.0.5", routed), adapter("unheard-of", "192.168.49.1")},
		{adapter("eth0", "10.0.0.5"), adapter("br-5f2a", "192.168.16.1"), adapter("virbr0", "192.168.122.1")},
		{adapter("wlan0", "2001:db8::5", routed), adapter("docker0", "172.17.0.1")},
		{adapter("en0", "172.20.10.2"), adapter("office", "10.8.0.2", routed, pointToPoint)},
		{adapter("Wi-Fi", "10.0.0.5"), adapter("ProtonVPN", "192.168.9.2", routed)},
		{adapter("Ethernet", "10.0.0.5"), adapter("Ethernet 2", "192.168.56.1", hardware(0x0a, 0, 0x27, 0, 0, 9))},
		{adapter("vEthernet (External)", "10.0.0.5", routed), adapter("vEthernet (WSL)", "192.168.80.1"), adapter("Ethernet", "192.168.0.2")},
		{adapter("tailscale0", "100.64.0.5"), adapter("docker0", "192.168.0.1")},
		{adapter("eth1", "192.168.0.5"), adapter("eth0", "2001:db8::5"), adapter("eth2", "172.17.0.1")},
	} {
		want := adapters[0]
		for range 2 {
			if got := lanAddr(adapters); got != want.Addrs[0] {
				t.Errorf("%v, not %s's %v", got, want.Name, want.Addrs[0])
			}
			slices.Reverse(adapters)
		}
	}
	if got := lanAddr(nil); !got.IsLoopback() {
		t.Errorf("%v with no network", got)
	}
}
