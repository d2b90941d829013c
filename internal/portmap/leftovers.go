package portmap

import (
	"context"
	"net"
	"net/netip"
	"time"
)

// These bound the search of a router's list, which takes a request for each entry.
const (
	maxEntries   = 256
	sweepTimeout = 3 * time.Second
)

// sweep removes the permanent mappings that earlier runs on this machine have left, by a crash or by
// leaving the network. Those of a port that another room is using stay.
func (u *upnp) sweep(ctx context.Context, port uint16) {
	ctx, cancel := context.WithTimeout(ctx, sweepTimeout)
	defer cancel()
	for index, tries := uint16(0), 0; tries < maxEntries; tries++ {
		remote, external, protocol, internal, client, _, text, seconds, err := u.GetGenericPortMappingEntryCtx(ctx, index)
		if err != nil {
			return
		}
		ours := protocol == "UDP" && client == u.self.String() && text == label && seconds == 0
		left := ours && (internal == port || unused(u.self, internal))
		// The later entries move up into the place of a deleted one.
		if !left || u.DeletePortMappingCtx(ctx, remote, external, protocol) != nil {
			index++
		}
	}
}

// unused tries the port with and without our address, as Windows lets one of each stand side by side.
func unused(self netip.Addr, port uint16) bool {
	for _, ip := range []net.IP{self.AsSlice(), nil} {
		conn, err := net.ListenUDP("udp", &net.UDPAddr{IP: ip, Port: int(port)})
		if err != nil {
			return false
		}
		_ = conn.Close()
	}
	return true
}
