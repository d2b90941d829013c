package native

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/tandem/tandem/internal/socket"
)

// lanAddr chooses the address to put in an invitation: this machine's likeliest one
// on a home network, or loopback if it has none.
func lanAddr() netip.Addr {
	addrs := append(socket.InterfaceAddrs(), netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	return slices.MinFunc(addrs, func(a, b netip.Addr) int { return cmp.Compare(lanRank(a), lanRank(b)) })
}

// lanRanks puts home routers' ranges first, and that of containers' bridges after
// every other IPv4 address.
var lanRanks = []struct {
	prefix netip.Prefix
	rank   int
}{
	{netip.MustParsePrefix("192.168.0.0/16"), 0},
	{netip.MustParsePrefix("10.0.0.0/8"), 1},
	{netip.MustParsePrefix("172.16.0.0/12"), 3},
	{netip.MustParsePrefix("127.0.0.0/8"), 5},
	{netip.MustParsePrefix("0.0.0.0/0"), 2},
}

func lanRank(a netip.Addr) int {
	for _, r := range lanRanks {
		if r.prefix.Contains(a) {
			return r.rank
		}
	}
	return 4
}
