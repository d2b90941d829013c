package browser

import (
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/tandem/tandem/internal/signalling"
)

// A name stands as an address of this block, which RFC 1112 reserves. maxNames is many times what a cluster has.
const nameBlock, maxNames = 240, 255

// names gives DNS names addresses. A page cannot look one up, but its browser does so for an ICE candidate.
type names struct {
	mu    sync.Mutex
	hosts []string
}

// addr fails once there are too many names.
func (n *names) addr(node signalling.Address) (_ netip.AddrPort, ok bool) {
	if ip, err := netip.ParseAddr(node.Host); err == nil {
		return netip.AddrPortFrom(ip.Unmap().WithZone(""), node.Port), true
	}
	host := strings.ToLower(strings.TrimSuffix(node.Host, "."))
	if host == "localhost" {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), node.Port), true
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if !slices.Contains(n.hosts, host) && len(n.hosts) < maxNames {
		n.hosts = append(n.hosts, host)
	}
	i := slices.Index(n.hosts, host)
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{nameBlock, 0, 0, byte(i)}), node.Port), i >= 0
}

// host returns the name that an address stands for, or else the address.
func (n *names) host(ip netip.Addr) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if b := ip.AsSlice(); ip.Is4() && [3]byte(b) == [3]byte{nameBlock} && int(b[3]) < len(n.hosts) {
		return n.hosts[b[3]]
	}
	return ip.String()
}
