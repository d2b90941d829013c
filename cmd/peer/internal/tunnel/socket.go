package tunnel

import (
	"errors"
	"net"
	"net/netip"
	"time"
)

const (
	// socketBuffer holds a burst of the largest datagrams. By default macOS could not send even one.
	socketBuffer = 1 << 20
	// After maxReadFailures in a row each costs a pause, so that a broken socket does not take a core.
	maxReadFailures, failurePause = 100, time.Millisecond
)

func loopback(port uint16) *net.UDPAddr {
	return &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(port)}
}

func enlargeBuffers(socket *net.UDPConn) {
	// A system that refuses merely loses more of a burst.
	_, _ = socket.SetReadBuffer(socketBuffer), socket.SetWriteBuffer(socketBuffer)
}

// dial opens a socket that is connected to a port, so that the system lets nothing else in.
func dial(port uint16) (*net.UDPConn, error) {
	socket, err := net.DialUDP("udp4", loopback(0), loopback(port))
	if err != nil {
		return nil, err
	}
	// While the game is not listening its port is free, and may be the one that we are given.
	if socket.LocalAddr().(*net.UDPAddr).Port == int(port) {
		defer socket.Close()
		return dial(port)
	}
	enlargeBuffers(socket)
	return socket, nil
}

type reader interface {
	ReadFromUDPAddrPort([]byte) (int, netip.AddrPort, error)
}

// read hands on a socket's datagrams until it is closed. Any other error is taken for an ICMP
// message about an earlier datagram: a program was not listening yet, or has gone.
func read(socket reader, receive func(from netip.AddrPort, datagram []byte)) {
	buffer := make([]byte, maxSize)
	for failures := 0; ; {
		switch n, from, err := socket.ReadFromUDPAddrPort(buffer); {
		case err == nil:
			failures = 0
			receive(from, buffer[:n])
		case errors.Is(err, net.ErrClosed):
			return
		default:
			failures++
			if failures > maxReadFailures {
				time.Sleep(failurePause)
			}
		}
	}
}
