package lab

import (
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
)

// The backbone's addresses, the same on each of its interfaces.
const (
	backbone4 = "198.51.100.254"
	backbone6 = "fe80::1"
)

const backboneRules = `table inet lab {
	set cut { type ifname . ifname; }
	chain count { type filter hook forward priority -1; }
	chain forward { type filter hook forward priority 0; iifname . oifname @cut drop; }
	chain output { type filter hook output priority 0; }
}`

// Family says which versions of IP a site has.
type Family int

// The families.
const (
	IPv4 Family = iota
	IPv6
	DualStack
)

// Lab is one internet. It shares nothing with another.
type Lab struct {
	t        testing.TB
	backbone *namespace
	cables   *namespace
	serial   byte // the last number given to a site or an address
	counters int
}

// New returns an internet without sites, or skips the test and says why.
func New(t testing.TB) *Lab {
	t.Helper()
	needKernel(t)
	l := &Lab{t: t, backbone: newNamespace(t), cables: newNamespace(t)}
	l.cables.sysctl("ipv6/conf/default/disable_ipv6", 1)
	l.backbone.forward()
	l.backbone.nft(backboneRules)
	return l
}

// Site is what hangs from one cable: a public host, or a router and all that
// is behind it.
type Site struct {
	// Public is the site's address on the IPv4 internet, if it has one.
	Public netip.Addr

	lab    *Lab
	edge   *namespace // its interface "wan" leads to the backbone
	port   string     // the backbone's interface
	prefix string     // of its IPv6 /48, without the "::"
	wear   atomic.Pointer[wear]
}

// The first three bytes of public addresses.
var (
	documentation = [3]byte{198, 51, 100}
	// miniupnpd serves only a router whose address is in no reserved range. Like
	// all the others, these addresses exist only inside the lab.
	unreserved = [3]byte{192, 0, 1}
)

func (l *Lab) newAddress(block [3]byte) netip.Addr {
	l.serial++
	return netip.AddrFrom4([4]byte{block[0], block[1], block[2], l.serial})
}

func (l *Lab) newSite(edge *namespace, family Family, block [3]byte) *Site {
	l.t.Helper()
	public := l.newAddress(block)
	s := &Site{lab: l, edge: edge, port: fmt.Sprint("site", l.serial), prefix: fmt.Sprint("2001:db8:", l.serial)}
	edge.plug("wan", l.cables, s.port+"-edge")
	l.backbone.plug(s.port, l.cables, s.port)
	s.Degrade(0, 0)
	l.cables.cable(s.port+"-edge", s.port, &s.wear)
	l.backbone.ip("link set %[1]s up\naddress add %s dev %[1]s\naddress add %[3]s/64 dev %[1]s", s.port, backbone4, backbone6)
	edge.ip("link set lo up\nlink set wan up")
	if family != IPv6 {
		s.Public = public
		s.route(public)
		edge.ip("route add default via %s dev wan onlink", backbone4)
	}
	if family != IPv4 {
		l.backbone.ip("route add %[1]s::/48 via %[1]s::1 dev %s onlink", s.prefix, s.port)
		edge.ip("address add %s::1/128 dev wan\nroute add ::/0 via %s dev wan", s.prefix, backbone6)
	}
	return s
}

func (s *Site) route(address netip.Addr) {
	s.lab.t.Helper()
	s.lab.backbone.ip("route add %s dev %s", address, s.port)
	s.edge.ip("address add %s dev wan", address)
}

// AddAddress gives the site a further IPv4 address, which is not its default source.
func (s *Site) AddAddress() netip.Addr {
	s.lab.t.Helper()
	address := s.lab.newAddress(documentation)
	s.route(address)
	return address
}

// Renumber replaces the site's IPv4 address. A router there forgets its mappings.
func (s *Site) Renumber() {
	s.lab.t.Helper()
	old := s.Public
	s.Public = s.AddAddress()
	s.lab.backbone.ip("route del %s", old)
	s.edge.ip("address del %s/32 dev wan", old)
}

// Narrow makes the site's cable lose every packet of more than mtu bytes,
// without a word to its sender.
func (s *Site) Narrow(mtu int) {
	s.lab.t.Helper()
	s.lab.backbone.nft(`add rule inet lab forward iifname %[1]s meta length > %d drop
		add rule inet lab forward oifname %[1]s meta length > %[2]d drop
		add rule inet lab output icmp type destination-unreachable drop
		add rule inet lab output icmpv6 type { destination-unreachable, packet-too-big } drop`, s.port, mtu)
}

// Cut makes the backbone lose all that one site sends to another, until heal is called.
func (l *Lab) Cut(from, to *Site) (heal func()) {
	l.t.Helper()
	const change = "%s element inet lab cut { %q . %q }"
	l.backbone.nft(change, "add", from.port, to.port)
	return func() { l.backbone.nft(change, "delete", from.port, to.port) }
}

var counted = regexp.MustCompile(`packets (\d+)`)

// Count returns a function that tells how many packets one site has sent to
// another since this call, lost ones included.
func (l *Lab) Count(from, to *Site) func() int {
	l.t.Helper()
	l.counters++
	name := fmt.Sprint("count", l.counters)
	l.backbone.nft("add counter inet lab %s\nadd rule inet lab count iifname %s oifname %s counter name %[1]s", name, from.port, to.port)
	return func() int {
		packets, _ := strconv.Atoi(counted.FindStringSubmatch(l.backbone.nft("list counter inet lab %s", name))[1])
		return packets
	}
}
