package lan

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"

	"github.com/pion/logging"
	"github.com/pion/mdns/v2"
	"golang.org/x/net/ipv4"
)

// network is a private IPv4 network that this machine is on.
type network struct {
	adapter net.Interface
	own     netip.Prefix // our address there
}

// networks returns those that carry multicast.
func networks() (all []network) {
	const wanted = net.FlagUp | net.FlagRunning | net.FlagMulticast
	adapters, _ := net.Interfaces() // a sandbox that hides them has no LAN
	for _, adapter := range adapters {
		if adapter.Flags&(wanted|net.FlagLoopback) != wanted {
			continue
		}
		addrs, _ := adapter.Addrs()
		for _, a := range addrs {
			own, err := netip.ParsePrefix(a.String())
			if err == nil && private(own.Addr()) {
				all = append(all, network{adapter, own})
			}
		}
	}
	return all
}

func private(a netip.Addr) bool { return a.Is4() && (a.IsPrivate() || a.IsLinkLocalUnicast()) }

// holds reports whether an address is that of one machine on the network.
func (n network) holds(a netip.Addr) bool {
	if !private(a) || !n.own.Contains(a) {
		return false
	}
	broadcast := ^uint32(0) >> n.own.Bits()
	machine := binary.BigEndian.Uint32(a.AsSlice()) & broadcast
	return broadcast <= 1 || machine != 0 && machine != broadcast
}

// open joins the mDNS group on some networks. It shares the port with the system's own responder.
func open(on []network, options ...mdns.ServerOption) (*mdns.Conn, error) {
	var adapters []net.Interface
	for _, n := range on {
		if !slices.ContainsFunc(adapters, func(a net.Interface) bool { return a.Index == n.adapter.Index }) {
			adapters = append(adapters, n.adapter)
		}
	}
	socket, err := net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.MustParseAddrPort("224.0.0.251:5353")))
	if err != nil {
		return nil, err
	}
	// The library would log to stdout, which is the side-car's pipe.
	quiet := &logging.DefaultLoggerFactory{Writer: io.Discard}
	options = append(options, mdns.WithInterfaces(adapters...), mdns.WithLoggerFactory(quiet), mdns.WithCacheRefresh(false))
	// It also answers whoever asks, from anywhere, so its answers must not outlive the first router.
	packets := ipv4.NewPacketConn(socket)
	err = packets.SetTTL(1)
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	conn, err := mdns.NewServer(packets, nil, options...)
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return conn, nil
}
