package main

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/socket"
)

var loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// addresses are where the node and the page listen, and what friends elsewhere call this machine.
type addresses struct {
	node, page netip.AddrPort
	public     string // HOST[:PORT], or empty
}

func (a addresses) announcement(code string) string {
	link := fmt.Sprintf("http://%v/#%s@%v", reachable(a.page), code, reachable(a.node))
	text := fmt.Sprintf("Play in a browser:  %s\n", link)
	if a.public != "" {
		text += fmt.Sprintf("From elsewhere:     %s\n  once port %d reaches this machine by TCP, and the node's %d by UDP and TCP\n",
			a.publicLink(code), a.page.Port(), a.node.Port())
	}
	return text + fmt.Sprintf("Or with a peer:     peer play \"%s\"\nCtrl-C ends the link. Players who reach each other directly play on.\n", link)
}

func (a addresses) publicLink(code string) string {
	node, _ := signalling.ParseAddress(a.public) // the flags have been checked
	if _, _, err := net.SplitHostPort(a.public); err != nil {
		node.Port = a.node.Port()
	}
	return fmt.Sprintf("http://%s/#%s@%v", net.JoinHostPort(node.Host, strconv.Itoa(int(a.page.Port()))), code, node)
}

// reachable replaces "every address" with this machine's on the local network, which is where its default route leaves.
func reachable(listen netip.AddrPort) netip.AddrPort {
	if !listen.Addr().IsUnspecified() {
		return netip.AddrPortFrom(listen.Addr().Unmap(), listen.Port())
	}
	var all []netip.Addr
	for _, adapter := range socket.Adapters() {
		// A VPN may have the default route, but its tunnel is no local network.
		if adapter.Default && adapter.Flags&net.FlagPointToPoint == 0 {
			all = slices.Concat(adapter.Addrs, all)
		} else {
			all = append(all, adapter.Addrs...)
		}
	}
	slices.SortStableFunc(all, func(a, b netip.Addr) int { return a.BitLen() - b.BitLen() })
	return netip.AddrPortFrom(append(all, loopback)[0], listen.Port())
}
