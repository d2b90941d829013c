package site

import (
	"net"
	"net/http"
	"net/netip"
	"sync"

	"github.com/tandem/tandem/internal/wire"
)

// maxPerAddress keeps one client from holding all of maxConnections. A browser opens six, and keeps them for a few
// seconds, so this serves twenty players who open the link at once from behind one NAT.
const maxPerAddress = maxConnections / 4

// addressLimit counts the open connections of each IPv4 address or IPv6 /64.
type addressLimit struct {
	mu   sync.Mutex
	open map[netip.Prefix]int
}

// watch is an http.Server's ConnState, and closes each connection beyond maxPerAddress. Loopback has no limit, since
// a proxy for https brings every player from there.
func (l *addressLimit) watch(conn net.Conn, state http.ConnState) {
	ip := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	if ip.IsLoopback() {
		return
	}
	source := wire.SourceOf(ip)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch state {
	case http.StateNew:
		l.open[source]++
		if l.open[source] > maxPerAddress {
			_ = conn.Close() // the server notices, and reports StateClosed
		}
	case http.StateClosed:
		l.open[source]--
		if l.open[source] == 0 {
			delete(l.open, source)
		}
	default:
	}
}
