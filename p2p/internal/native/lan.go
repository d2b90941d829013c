package native

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/tandem/tandem/internal/socket"
)

// reach is who can get to an adapter's addresses, the likeliest for a LAN party first.
type reach int

const (
	mainLAN reach = iota // it has a default route
	otherLAN
	tunnel      // the members of a VPN, if anyone
	thisMachine // its containers and virtual machines
)

// No system says what an adapter is for, so these are the usual beginnings of names, in lower case, and of
// hardware addresses. The latter are for Windows, which may call any adapter "Ethernet 2".
var (
	tunnelMarks = strings.Fields(`tun tap utun wg ppp ipsec zt feth ham wireguard tailscale zerotier nordlynx mullvad
		00:ff: 00:05:9a: 00:09:0f: 02:50:41:`)  // OpenVPN's TAP, Cisco, Fortinet, GlobalProtect
	machineMarks = strings.Fields(`docker br- veth virbr lxcbr lxdbr incusbr podman cni flannel bridge vmnet vmware vboxnet virtualbox vnic
		0a:00:27: 00:50:56:c0:`)  // VirtualBox, VMware
)

func reachOf(a socket.Adapter) reach {
	name := strings.ToLower(a.Name)
	marked := func(mark string) bool {
		return strings.HasPrefix(name, mark) || strings.Contains(mark, ":") && strings.HasPrefix(a.HardwareAddr.String(), mark)
	}
	switch {
	case a.Flags&net.FlagPointToPoint != 0 || a.Flags&net.FlagBroadcast == 0,
		strings.Contains(name, "vpn") || slices.ContainsFunc(tunnelMarks, marked):
		return tunnel
	case a.Default: // a bridge that has it is joined to the real network
		return mainLAN
	case slices.ContainsFunc(machineMarks, marked):
		return thisMachine
	}
	return otherLAN
}

// lanAddr chooses the address to put in an invitation: the one that others on the LAN are likeliest to
// reach, or loopback if there is none.
func lanAddr(adapters []socket.Adapter) netip.Addr {
	best, bestRank := netip.AddrFrom4([4]byte{127, 0, 0, 1}), []int(nil)
	for _, a := range adapters {
		for _, ip := range a.Addrs {
			rank := []int{int(reachOf(a)), rangeRank(ip)}
			if bestRank == nil || slices.Compare(rank, bestRank) < 0 {
				best, bestRank = ip, rank
			}
		}
	}
	return best
}

// ranges decide between adapters that are alike. Those of home routers come first, and that of
// containers' bridges after every other IPv4 address.
var ranges = []struct {
	prefix netip.Prefix
	rank   int
}{
	{netip.MustParsePrefix("192.168.0.0/16"), 0},
	{netip.MustParsePrefix("10.0.0.0/8"), 1},
	{netip.MustParsePrefix("172.16.0.0/12"), 3},
	{netip.MustParsePrefix("0.0.0.0/0"), 2},
}

func rangeRank(a netip.Addr) int {
	for _, r := range ranges {
		if r.prefix.Contains(a) {
			return r.rank
		}
	}
	return len(ranges)
}
