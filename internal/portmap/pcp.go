package portmap

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"time"
)

// The numbers of RFC 6887.
const (
	pcpPort    = 5351
	pcpVersion = 2
	pcpAnswer  = 0x80 // in the opcode
	pcpHeader  = 24
	pcpNonce   = 12
	pcpLongest = 1100
	pcpUDP     = 17

	opAnnounce = 0
	opMap      = 1
	// mapNames is the part of a MAP that says which mapping it is: the nonce, the protocol and our port.
	mapNames = pcpNonce + 6
	mapSize  = mapNames + 2 + 16
)

// pcpRetry is NAT-PMP's. PCP's own 3 s would keep the other protocols waiting.
const pcpRetry = 250 * time.Millisecond

var be = binary.BigEndian

// pcp is a gateway that speaks the Port Control Protocol.
type pcp struct {
	self   netip.Addr
	server netip.AddrPort
	nonce  [pcpNonce]byte
	public netip.AddrPort // asked for again, so that a restarted router restores it
}

// findPCP sends an ANNOUNCE, which changes nothing at the router.
func findPCP(self netip.Addr, server netip.AddrPort) (gateway, error) {
	p := &pcp{self: self, server: server, public: netip.AddrPortFrom(netip.IPv4Unspecified(), 0)}
	_, _ = rand.Read(p.nonce[:]) // never fails
	if _, err := p.exchange(p.header(opAnnounce, 0), requestTimeout/2); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *pcp) forward(_ context.Context, port uint16) (netip.AddrPort, time.Duration, error) {
	granted, err := p.exchange(p.mapRequest(port, p.public, lease), requestTimeout)
	if err == nil {
		p.public = granted.public
	}
	return granted.public, granted.life, err
}

// remove asks for a lifetime of zero: RFC 6887, 15.1.
func (p *pcp) remove(_ context.Context, port uint16) error {
	_, err := p.exchange(p.mapRequest(port, netip.AddrPortFrom(netip.IPv4Unspecified(), 0), 0), requestTimeout)
	return err
}

func (p *pcp) header(op byte, life time.Duration) []byte {
	self := p.self.As16()
	return append(be.AppendUint32([]byte{pcpVersion, op, 0, 0}, uint32(life.Seconds())), self[:]...)
}

func (p *pcp) mapRequest(port uint16, suggested netip.AddrPort, life time.Duration) []byte {
	ip := suggested.Addr().As16()
	ports := be.AppendUint16(be.AppendUint16(nil, port), suggested.Port())
	return slices.Concat(p.header(opMap, life), p.nonce[:], []byte{pcpUDP, 0, 0, 0}, ports, ip[:])
}

// exchange repeats a request until it is answered.
func (p *pcp) exchange(request []byte, patience time.Duration) (grant, error) {
	conn, err := net.DialUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(p.self, 0)), net.UDPAddrFromAddrPort(p.server))
	if err != nil {
		return grant{}, err
	}
	defer conn.Close()
	for range patience / pcpRetry {
		if _, err := conn.Write(request); err != nil {
			return grant{}, err
		}
		if granted, err := awaitGrant(conn, request); !errors.Is(err, os.ErrDeadlineExceeded) {
			return granted, err
		}
	}
	return grant{}, errNoAnswer
}

func awaitGrant(conn *net.UDPConn, request []byte) (grant, error) {
	if err := conn.SetReadDeadline(time.Now().Add(pcpRetry)); err != nil {
		return grant{}, err
	}
	for buf := make([]byte, pcpLongest); ; {
		n, err := conn.Read(buf)
		if err != nil {
			return grant{}, err
		}
		if granted, err := parseGrant(request, buf[:n]); !errors.Is(err, errNoAnswer) {
			return granted, err
		}
	}
}

// grant is the answer to a MAP.
type grant struct {
	public netip.AddrPort
	life   time.Duration
}

// parseGrant returns errNoAnswer for a datagram that does not answer the request.
func parseGrant(request, b []byte) (grant, error) {
	switch {
	case len(b) < 4:
		return grant{}, errNoAnswer
	case b[0] != pcpVersion: // 0 is NAT-PMP, which has the same port
		return grant{}, fmt.Errorf("it speaks version %d", b[0])
	case len(b) < pcpHeader || b[1] != request[1]|pcpAnswer:
		return grant{}, errNoAnswer
	case b[3] != 0:
		return grant{}, fmt.Errorf("it refuses with the result %d", b[3])
	case request[1] == opAnnounce:
		return grant{}, nil
	}
	asked, body := request[pcpHeader:], b[pcpHeader:]
	// Three reserved bytes lie between the protocol and the port.
	if len(body) < mapSize || !bytes.Equal(body[:pcpNonce+1], asked[:pcpNonce+1]) || be.Uint16(body[mapNames-2:]) != be.Uint16(asked[mapNames-2:]) {
		return grant{}, errNoAnswer
	}
	ip := netip.AddrFrom16([16]byte(body[mapNames+2:])).Unmap()
	return grant{netip.AddrPortFrom(ip, be.Uint16(body[mapNames:])), time.Duration(be.Uint32(b[4:])) * time.Second}, nil
}
