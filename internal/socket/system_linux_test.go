package socket

import (
	"net"
	"net/netip"
	"testing"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/tandem/tandem/internal/wire"
)

// On Linux all of 127/8 is this machine's.
func TestANodeAnswersFromTheAddressThatWasAsked(t *testing.T) {
	l, heard := listening(t, netip.AddrPort{}, wire.ConnLimits{Conns: 9, PerSource: 9})
	s, answers := open(t, loopback)
	datagram := make([]byte, 100)
	for _, last := range []byte{2, 3, 2} {
		asked := wire.Addr{AddrPort: netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, last}), l.LocalAddr().Port())}
		if allocs := testing.AllocsPerRun(100, func() {
			s.Send(asked, datagram)
			l.Send(<-heard, datagram)
			if from := <-answers; from != asked {
				t.Fatalf("asked %v, and %v answered", asked, from)
			}
		}); allocs != 0 {
			t.Errorf("%v allocations a round trip", allocs)
		}
	}
}

func TestOnlyAShortDatagramHasASmallTTL(t *testing.T) {
	s, _ := open(t, netip.AddrPort{})
	for network, ip := range map[string]net.IP{"udp4": {127, 0, 0, 1}, "udp6": net.IPv6loopback} {
		conn, err := net.ListenUDP(network, &net.UDPAddr{IP: ip})
		if err != nil {
			t.Logf("this machine has no %v: %v", ip, err)
			continue
		}
		_ = conn.SetDeadline(time.Now().Add(patience))
		v4, v6 := ipv4.NewPacketConn(conn), ipv6.NewPacketConn(conn)
		_, _ = v4.SetControlMessage(ipv4.FlagTTL, true), v6.SetControlMessage(ipv6.FlagHopLimit, true)
		ttl := func() int {
			if network == "udp4" {
				_, info, _, err := v4.ReadFrom(make([]byte, 1))
				return must(info, err).TTL
			}
			_, info, _, err := v6.ReadFrom(make([]byte, 1))
			return must(info, err).HopLimit
		}
		for socket := range uint16(2) {
			to := wire.Addr{AddrPort: localAddr(conn), Socket: socket}
			s.SendShort(to, []byte{0}, 2)
			s.Send(to, []byte{0})
			if short, usual := ttl(), ttl(); short != 2 || usual < 32 {
				t.Errorf("%v: %d, then %d", to, short, usual)
			}
		}
		_ = conn.Close()
	}
}
