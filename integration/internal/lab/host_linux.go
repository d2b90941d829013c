package lab

import (
	"net/netip"
	"strings"
)

// Host is a machine that runs programs.
type Host struct {
	*namespace
	*Site
	// Addr4 and Addr6 are the addresses of its own interface, where it has them.
	Addr4, Addr6 netip.Addr
}

// Host adds a site that is one host, with no router or firewall before it.
func (l *Lab) Host(family Family) *Host {
	l.t.Helper()
	h := &Host{namespace: newNamespace(l.t)}
	h.Site = l.newSite(h.namespace, family, documentation)
	h.Addr4 = h.Public
	if family != IPv4 {
		h.Addr6 = netip.MustParseAddr(h.prefix + "::1")
	}
	return h
}

// Host adds a host to the router's LAN.
func (r *Router) Host() *Host {
	r.t.Helper()
	h := &Host{namespace: newNamespace(r.t), Site: r.Site}
	h.Addr4, h.Addr6 = r.attach(h.namespace, "eth0")
	return h
}

// MoveTo takes a host from its LAN to another, while its programs run.
func (h *Host) MoveTo(r *Router) {
	h.t.Helper()
	h.ip("link del eth0")
	h.Site = r.Site
	h.Addr4, h.Addr6 = r.attach(h.namespace, "eth0")
}

// AddInterface gives a host another network, such as the one beneath a VPN, which leads to no site.
func (h *Host) AddInterface(name string, addr netip.Prefix) {
	h.t.Helper()
	h.ip("link add %[1]s type veth peer name %[1]s-end\nlink set %[1]s-end up\nlink set %[1]s up\naddr add %v dev %[1]s nodad", name, addr)
	h.await(name+" to come up", func() bool { return strings.Contains(h.run("", "ip", "link", "show", name), "state UP") })
}

// RouteAllBy overrides the host's default IPv4 route, as a VPN does.
func (h *Host) RouteAllBy(name string) {
	h.t.Helper()
	h.ip("route add 0.0.0.0/1 dev %[1]s\nroute add 128.0.0.0/1 dev %[1]s", name)
}
