package main

import (
	"bytes"
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tandem/tandem/internal/wire"
)

const (
	// lateAfter marks the packets that a sender who was off the processor sends in a burst. Bursts
	// suit the relay that batches, so their share is reported.
	lateAfter = time.Millisecond
	// drainEvery is how many packets a client sends between reads: far fewer than its buffer holds.
	drainEvery = 16
	// settleTime lets a relay finish with what it has been sent.
	settleTime = 100 * time.Millisecond
	askTries   = 50
)

var (
	loopbackIP = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	relayBody  = bytes.Repeat([]byte{wire.KindSealed}, relayPayload)
)

// relayClient is a bare socket. Nobody waits on it under load, as on loopback the cost of waking a
// reader would be charged to the relay.
type relayClient struct {
	fd           int
	addr         netip.AddrPort
	packet, want []byte // what it sends, and what its partner's look like on arrival
}

func (c *relayProcess) newClient() (*relayClient, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	c.onStop(func() { _ = unix.Close(fd) })
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: loopbackIP.As4()}); err != nil {
		return nil, err
	}
	name, err := unix.Getsockname(fd)
	own, ok := name.(*unix.SockaddrInet4)
	if !ok {
		return nil, fmt.Errorf("a socket has no address: %w", err)
	}
	client := &relayClient{fd: fd, addr: netip.AddrPortFrom(loopbackIP, uint16(own.Port))}
	c.clients = append(c.clients, client)
	return client, nil
}

func (c *relayClient) connect(port uint16) error {
	return unix.Connect(c.fd, &unix.SockaddrInet4{Addr: loopbackIP.As4(), Port: int(port)})
}

// ask repeats a request until an answer is accepted.
func (c *relayClient) ask(request []byte, accept func(answer []byte) bool) error {
	buf := make([]byte, wire.MaxDatagram)
	for range askTries {
		_, _ = unix.Write(c.fd, request)
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(c.fd), Events: unix.POLLIN}}, 200)
		if n, _, err := unix.Recvfrom(c.fd, buf, unix.MSG_DONTWAIT); err != nil {
			time.Sleep(200 * time.Millisecond) // a port that is not open yet fails at once
		} else if accept(buf[:n]) {
			return nil
		}
	}
	return fmt.Errorf("no answer to %d requests", askTries)
}

// drain counts the partner's packets that have arrived whole.
func (c *relayClient) drain(buf []byte) (arrived float64) {
	for {
		n, _, err := unix.Recvfrom(c.fd, buf, unix.MSG_DONTWAIT)
		if err != nil {
			return arrived
		}
		if bytes.Equal(buf[:n], c.want) {
			arrived++
		}
	}
}

// sendLoad has the clients send in turn for a second, one packet a call, as evenly as timers allow.
// The schedule is fixed, so that a slow relay is offered no less than a quick one.
func sendLoad(clients []*relayClient, rate int, s *relayScore) {
	buf := make([]byte, wire.MaxDatagram)
	for _, c := range clients {
		c.drain(buf) // stragglers, whose cost was in no turn
	}
	start := time.Now()
	for sent := 0; sent < rate; {
		early := time.Duration(sent)*time.Second/time.Duration(rate) - time.Since(start)
		if early > 0 {
			pause := unix.NsecToTimespec(int64(early)) // Go's own sleeps take a millisecond
			_ = unix.Nanosleep(&pause, nil)
			continue
		} else if early < -lateAfter {
			s.late++
		}
		lap, i := sent/len(clients), sent%len(clients)
		_, _ = unix.Write(clients[i].fd, clients[i].packet) // a failure shows as a loss
		if (lap+i)%drainEvery == 0 {
			s.arrived += clients[i].drain(buf)
		}
		sent++
	}
	s.sent += float64(rate)
	s.seconds += time.Since(start).Seconds()
	time.Sleep(settleTime)
	for _, c := range clients {
		s.arrived += c.drain(buf)
	}
}
