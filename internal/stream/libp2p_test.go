package stream

import (
	"net"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	libp2pquic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/quic-go/quic-go"

	"github.com/tandem/tandem/internal/wire"
)

// Released peers dial with go-libp2p's own QUIC transport.
func TestTheTransportOfGoLibp2pIsServed(t *testing.T) {
	front := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer front.Close()
	var mu sync.Mutex
	halves := newReassembler(64)
	server := must(NewServer(keyOf(9), wire.ConnLimits{Conns: 9, PerSource: 9}, func(to wire.Addr, piece []byte) {
		mu.Lock()
		defer mu.Unlock()
		if packet := halves.add(nil, to, piece); packet != nil {
			_, _ = front.WriteToUDPAddrPort(packet, to.AddrPort)
		}
	}))
	defer server.Close()
	go func() {
		for buf, number := make([]byte, maxPacket), uint16(0); ; number++ {
			n, from, err := front.ReadFromUDPAddrPort(buf)
			if err != nil {
				return
			}
			cut(nil, buf[:n], number, func(piece []byte) { server.Deliver(wire.Addr{AddrPort: from}, piece) })
		}
	}()

	manager := must(quicreuse.NewConnManager(quic.StatelessResetKey{}, quic.TokenGeneratorKey{}, quicreuse.OverrideListenUDP(
		func(network string, _ *net.UDPAddr) (net.PacketConn, error) {
			return net.ListenUDP(network, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
		})))
	defer manager.Close()
	theirs := must(libp2pquic.NewTransport(must(crypto.UnmarshalEd25519PrivateKey(keyOf(1))), manager, nil, nil, nil))
	ctx := within(t, time.Minute)
	raw := must(theirs.Dial(ctx, must(quicreuse.ToQuicMultiaddr(front.LocalAddr(), quic.Version1)), peerID(wire.IdentityOf(keyOf(9)))))
	defer raw.Close()
	must(must(raw.OpenStream(ctx)).Write([]byte(opening + "\x00\x00\x00\x03abc")))
	conn := must(server.Accept(ctx))
	if got := must(conn.Read()); string(got) != "abc" || conn.Identity() != wire.IdentityOf(keyOf(1)) {
		t.Errorf("read %q from %v", got, conn.Identity())
	}
}
