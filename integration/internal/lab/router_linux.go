package lab

import (
	"fmt"
	"net/netip"
	"strings"
	"text/template"
	"time"
)

// NAT is how a router maps and filters UDP over IPv4.
type NAT string

// The kinds of NAT. Those that let a stranger in pass it to the LAN's first host.
const (
	FullCone          NAT = "full-cone"          // one public port a socket, open to all
	AddressRestricted NAT = "address-restricted" // open to the addresses that it has sent to
	PortRestricted    NAT = "port-restricted"    // open to the addresses and ports that it has sent to
	Symmetric         NAT = "symmetric"          // a random public port for each destination
	UDPBlocked        NAT = "udp-blocked"        // only TCP passes
	OneToOne          NAT = "one-to-one"         // a cloud's: every port, of TCP too, leads to the same port of one host
)

// Config describes a router. The zero value is a port-restricted NAT without
// IPv6. No router hairpins, and IPv6 passes a stateful firewall untranslated.
type Config struct {
	NAT    NAT
	Family Family
	// Lifetime is how long an unused mapping lasts, in whole seconds. Zero
	// leaves the kernel's 30 s, or 120 s for a lasting exchange.
	Lifetime time.Duration
	// TracksUnsolicited leaves the router's own ports without a firewall. The
	// kernel then remembers a packet that comes before the LAN has sent one the
	// other way, and gives that later packet a different public port.
	TracksUnsolicited bool
	// Mapping is the protocol by which hosts may ask for a port, if any.
	Mapping Mapping
	// NAT64 is a /96 at which a LAN of the family IPv6 reaches the IPv4 internet, if any.
	NAT64 netip.Prefix
}

// Router is a NAT and its LAN.
type Router struct {
	*namespace
	*Site
	config  Config
	subnet  int // the LAN is 192.168.subnet.0/24
	members int
	rebinds int
}

// Router adds a site with a router. Every such LAN has the same IPv4
// addresses, as most homes do.
func (l *Lab) Router(c Config) *Router {
	l.t.Helper()
	block := documentation
	if c.Mapping != "" {
		block = unreserved
	}
	r := &Router{namespace: newNamespace(l.t), config: c, subnet: 1}
	outside := c.Family
	if c.NAT64.IsValid() {
		outside = DualStack
	}
	r.Site = l.newSite(r.namespace, outside, block)
	r.serve()
	return r
}

// Router adds a second router to this one's LAN, for double NAT over IPv4.
func (r *Router) Router(c Config) *Router {
	r.t.Helper()
	inner := &Router{namespace: newNamespace(r.t), Site: r.Site, config: c, subnet: r.subnet + 1}
	r.attach(inner.namespace, "wan")
	inner.serve()
	return inner
}

func (r *Router) lan4(host int) netip.Addr {
	return netip.AddrFrom4([4]byte{192, 168, byte(r.subnet), byte(host)})
}

func (r *Router) lan6(host int) netip.Addr {
	return netip.MustParseAddr(fmt.Sprintf("%s:%d::%d", r.prefix, r.subnet, host))
}

func (r *Router) serve() {
	r.t.Helper()
	r.forward()
	// Without an address of its own, a bridge changes it as hosts come and go.
	r.ip("link add lan up address 02:00:00:00:00:%02x type bridge mcast_snooping 0", r.subnet)
	if r.config.Family != IPv6 {
		r.ip("address add %s/24 dev lan", r.lan4(1))
	}
	if r.config.Family != IPv4 {
		r.ip("address add %s/64 dev lan", r.lan6(1))
	}
	r.loadRules()
	if seconds := int(r.config.Lifetime.Seconds()); seconds > 0 {
		r.sysctl("netfilter/nf_conntrack_udp_timeout", seconds)
		r.sysctl("netfilter/nf_conntrack_udp_timeout_stream", seconds)
	}
	if r.config.Mapping != "" {
		r.serveMapping()
	}
	if r.config.NAT64.IsValid() {
		r.serveNAT64()
	}
}

// attach gives a machine an interface on the LAN, and its default routes.
func (r *Router) attach(machine *namespace, device string) (addr4, addr6 netip.Addr) {
	r.t.Helper()
	r.members++
	port := fmt.Sprint("port", r.members)
	machine.plug(device, r.namespace, port)
	r.ip("link set %s master lan", port)
	machine.ip("link set lo up\nlink set %s up", device)
	if r.config.Family != IPv6 {
		addr4 = r.lan4(1 + r.members)
		machine.ip("address add %s/24 dev %s\nroute add default via %s", addr4, device, r.lan4(1))
	}
	if r.config.Family != IPv4 {
		addr6 = r.lan6(1 + r.members)
		machine.ip("address add %s/64 dev %s\nroute add ::/0 via %s", addr6, device, r.lan6(1))
	}
	r.awaitPort(port)
	return addr4, addr6
}

// awaitPort waits until the bridge uses a port. The kernel may take a second to
// tell it that the cable is in.
func (r *Router) awaitPort(port string) {
	r.t.Helper()
	r.await("the LAN to come up", func() bool {
		return strings.Contains(r.run("", "ip", "-details", "link", "show", port), "state forwarding") &&
			strings.Contains(r.run("", "ip", "link", "show", "lan"), "state UP")
	})
}

// Rebind makes the router forget its mappings, as a restart does, and use
// other public ports from now on.
func (r *Router) Rebind() {
	r.t.Helper()
	r.rebinds++
	r.loadRules()
}

// Become changes the kind of NAT. The mappings that exist stay.
func (r *Router) Become(nat NAT) {
	r.t.Helper()
	r.config.NAT = nat
	r.loadRules()
}

// A conntrack zone is a table of mappings to itself, so a new zone is an empty
// table. The ports after a rebind lie below those that Linux gives to sockets.
var routerRules = template.Must(template.New("").Parse(`
table inet lab
delete table inet lab
table inet lab {
	set contacted { type ipv4_addr; flags dynamic, timeout; timeout 2m; }
	chain zone {
		type filter hook prerouting priority raw;
		{{if .Rebinds}} ct zone set {{.Rebinds}} {{end}}
	}
	chain input {
		type filter hook input priority filter;
		{{if not .TracksUnsolicited}} iifname wan meta l4proto { udp, tcp } drop {{end}}
	}
	chain forward {
		type filter hook forward priority filter;
		{{if eq .NAT "udp-blocked"}} oifname wan meta l4proto udp drop {{end}}
		{{if eq .NAT "address-restricted"}} oifname wan meta l4proto udp update @contacted { ip daddr } {{end}}
		iifname wan ct state { established, related } accept
		iifname wan ct status dnat accept
		iifname wan drop
	}
	chain inbound {
		type nat hook prerouting priority dstnat;
		{{if eq .NAT "full-cone"}} iifname wan meta l4proto udp dnat ip to {{.FirstHost}} {{end}}
		{{if eq .NAT "one-to-one"}} iifname wan meta nfproto ipv4 dnat ip to {{.FirstHost}} {{end}}
		{{if eq .NAT "address-restricted"}} iifname wan meta l4proto udp ip saddr @contacted dnat ip to {{.FirstHost}} {{end}}
	}
	chain outbound {
		type nat hook postrouting priority srcnat;
		oifname wan meta nfproto ipv4 meta l4proto { udp, tcp } masquerade
			{{- if .Rebinds}} to :{{.Rebinds}}000-{{.Rebinds}}999 {{end}}
			{{- if eq .NAT "symmetric"}} fully-random {{end}}
	}
}`))

func (r *Router) loadRules() {
	r.t.Helper()
	var rules strings.Builder
	err := routerRules.Execute(&rules, struct {
		Config
		FirstHost netip.Addr
		Rebinds   int
	}{r.config, r.lan4(2), r.rebinds})
	if err != nil {
		r.t.Fatal(err)
	}
	r.nft("%s", &rules)
}
