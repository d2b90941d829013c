package stream

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/transport"
	libp2pquic "github.com/libp2p/go-libp2p/p2p/transport/quic"
	"github.com/libp2p/go-libp2p/p2p/transport/quicreuse"
	"github.com/quic-go/quic-go"

	"github.com/tandem/tandem/internal/wire"
)

// stack is libp2p's QUIC transport and what lies under it. There is no libp2p
// host, resource manager or metric: the gate keeps the limits.
type stack struct {
	transport.Transport
	listener transport.Listener
	manager  *quicreuse.ConnManager
	quic     *quic.Transport
}

func newStack(key ed25519.PrivateKey, socket *virtualSocket, g *gate) (_ *stack, err error) {
	if len(key) != ed25519.PrivateKeySize {
		return nil, fmt.Errorf("%w: it has %d bytes, not %d", wire.ErrBadKey, len(key), ed25519.PrivateKeySize)
	}
	private, err := crypto.UnmarshalEd25519PrivateKey(key)
	if err != nil {
		return nil, err
	}
	certificates, err := ageless(private)
	if err != nil {
		return nil, err
	}
	var resetKey quic.StatelessResetKey
	_, _ = rand.Read(resetKey[:]) // never fails
	// The manager's keys are for sockets of its own, and it is to open none.
	manager, err := quicreuse.NewConnManager(quic.StatelessResetKey{}, quic.TokenGeneratorKey{},
		quicreuse.OverrideListenUDP(func(string, *net.UDPAddr) (net.PacketConn, error) { return nil, net.ErrClosed }))
	if err != nil {
		return nil, err
	}
	s := &stack{manager: manager, quic: &quic.Transport{
		Conn:                             socket,
		StatelessResetKey:                &resetKey,
		DisableVersionNegotiationPackets: true,
		VerifySourceAddress:              g.crowded,
		ConnContext:                      g.admit,
	}}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	if _, err := manager.LendTransport("udp6", tuned{s.quic, socket, g.role, certificates}, socket); err != nil {
		return nil, err
	}
	if s.Transport, err = libp2pquic.NewTransport(private, manager, nil, nil, nil); err != nil {
		return nil, err
	}
	local, err := quicreuse.ToQuicMultiaddr(socket.LocalAddr(), quic.Version1)
	if err != nil {
		return nil, err
	}
	if s.listener, err = s.Listen(local); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *stack) close() error {
	var err error
	if s.listener != nil {
		err = s.listener.Close()
	}
	return errors.Join(err, s.manager.Close(), s.quic.Close())
}

// tuned is a QUIC transport that uses our settings in place of libp2p's.
type tuned struct {
	*quic.Transport
	socket       *virtualSocket
	role         role
	certificates []tls.Certificate
}

func (t tuned) Listen(c *tls.Config, _ *quic.Config) (quicreuse.QUICListener, error) {
	forClient := c.GetConfigForClient
	c = c.Clone()
	c.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		fresh, err := forClient(hello) // libp2p makes one for each client
		if err == nil {
			fresh.Certificates = t.certificates
		}
		return fresh, err
	}
	l, err := t.Transport.Listen(c, t.role.quicConfig())
	if err != nil {
		return nil, err
	}
	p := &patientListener{Listener: l, waiting: make(chan *quic.Conn, t.role.backlog), closed: make(chan struct{})}
	go p.drain()
	return p, nil
}

func (t tuned) Dial(ctx context.Context, to net.Addr, c *tls.Config, _ *quic.Config) (*quic.Conn, error) {
	c = c.Clone()
	c.Certificates = t.certificates
	// The default, a post-quantum hybrid, doubles the pieces that must all
	// arrive in each direction.
	c.CurvePreferences = []tls.CurveID{tls.X25519}
	if fromUDP(to) == addrOf(wire.Node) {
		return t.socket.dialAlone(ctx, to, c, t.role.quicConfig())
	}
	return t.Transport.Dial(ctx, to, c, t.role.quicConfig())
}
