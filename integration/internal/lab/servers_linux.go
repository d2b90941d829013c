package lab

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Mapping is a protocol by which a host asks its router for a public port.
type Mapping string

// The protocols, which miniupnpd serves.
const (
	UPnP   Mapping = "UPnP"
	NATPMP Mapping = "NAT-PMP"
	PCP    Mapping = "PCP"
	// Grudging answers in all three, and grants a port only by UPnP.
	Grudging Mapping = "grudging"
)

// ignored has the requests to port 5351 that a router drops, since miniupnpd has one switch for both of the
// protocols there. A request's first byte is its version. The second is 1 for a UDP mapping in both.
var ignored = map[Mapping]string{NATPMP: "@th,64,8 2", PCP: "@th,64,8 0", Grudging: "@th,72,8 1"}

const (
	// startLimit is how long anything may take to come up on a busy machine.
	startLimit = 20 * time.Second
	pollEvery  = 20 * time.Millisecond
)

// miniupnpd fills these chains, and expects to find them.
const mappingRules = `table inet mapping {
	chain input { type filter hook input priority filter; }
	chain allow {}
	chain inbound {}
	chain outbound {}
	chain prerouting { type nat hook prerouting priority dstnat - 1; jump inbound; }
	chain postrouting { type nat hook postrouting priority srcnat - 1; jump outbound; }
}`

const mappingSettings = `ext_ifname=wan
listening_ip=lan
ipv6_disable=yes
enable_upnp=%s
enable_natpmp=%s
secure_mode=yes
uuid=7a6d3c52-0b1e-4f49-9c55-2f1d8e6a4b70
upnp_table_name=mapping
upnp_nat_table_name=mapping
upnp_forward_chain=allow
upnp_nat_chain=inbound
upnp_nat_postrouting_chain=outbound
`

func (r *Router) serveMapping() {
	r.t.Helper()
	r.nft(mappingRules)
	upnp, natpmp, port := "yes", "no", uint16(1900)
	if requests, ok := ignored[r.config.Mapping]; ok {
		natpmp, port = "yes", 5351
		r.nft("add rule inet mapping input udp dport %d %s drop", port, requests)
	}
	if r.config.Mapping == NATPMP || r.config.Mapping == PCP {
		upnp = "no"
	}
	dir := r.t.TempDir()
	settings := filepath.Join(dir, "miniupnpd.conf")
	if err := os.WriteFile(settings, fmt.Appendf(nil, mappingSettings, upnp, natpmp), 0o600); err != nil {
		r.t.Fatal(err)
	}
	r.daemon(port, "miniupnpd", "-d", "-f", settings, "-P", filepath.Join(dir, "pid"))
}

// Mappings tells how many ports the router forwards at its hosts' request.
func (r *Router) Mappings() int {
	r.t.Helper()
	return strings.Count(r.nft("list chain inet mapping inbound"), "dnat")
}

// ServeSTUN runs coturn on the host, as a STUN server only.
func (h *Host) ServeSTUN() netip.AddrPort {
	h.t.Helper()
	const port = 3478
	dir := h.t.TempDir()
	h.daemon(port, "turnserver", "-n", "--stun-only", "--no-cli", "--no-tcp", "--no-tls", "--no-dtls", "--relay-threads=0",
		"--listening-ip="+h.Addr4.String(), "--log-file=stdout", "--pidfile="+dir+"/pid", "--db="+dir+"/db")
	return netip.AddrPortFrom(h.Addr4, port)
}

// ServeEcho runs socat, which sends back whatever comes to a UDP port of the host's loopback. It
// forks for each source, and those processes end by themselves when that falls silent.
func (h *Host) ServeEcho(port uint16) {
	h.t.Helper()
	h.daemon(port, "socat", "-b", "65536", "-T", "3", fmt.Sprintf("UDP4-LISTEN:%d,bind=127.0.0.1,fork", port), "PIPE")
}

// daemon runs a server until the test ends, and waits for it to open a UDP port.
func (n *namespace) daemon(port uint16, tool string, args ...string) {
	n.t.Helper()
	var log strings.Builder
	cmd := exec.CommandContext(n.t.Context(), Tool(n.t, tool), args...)
	cmd.Stdout, cmd.Stderr = &log, &log
	if err := n.Start(cmd); err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() {
		_ = cmd.Wait() // killed by the context
		if n.t.Failed() {
			n.t.Logf("%s said:\n%s", tool, &log)
		}
	})
	n.await(tool+" to listen", func() bool {
		var sockets []byte
		n.must(func() (err error) {
			sockets, err = os.ReadFile("/proc/thread-self/net/udp")
			return err
		})
		return strings.Contains(string(sockets), fmt.Sprintf(":%04X ", port))
	})
}

func (n *namespace) await(what string, done func() bool) {
	n.t.Helper()
	for deadline := time.Now().Add(startLimit); !done(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			n.t.Fatalf("waited %v for %s", startLimit, what)
		}
	}
}
