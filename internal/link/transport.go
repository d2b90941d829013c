package link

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
		return nil, fmt.Errorf("%w: it has %d bytes, not %d", ErrBadKey, len(key), ed25519.PrivateKeySize)
	}
	private, err := crypto.UnmarshalEd25519PrivateKey(key)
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
	if _, err := manager.LendTransport("udp6", tuned{s.quic, socket, g.role}, socket); err != nil {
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
	socket *virtualSocket
	role   role
}

func (t tuned) Listen(c *tls.Config, _ *quic.Config) (quicreuse.QUICListener, error) {
	l, err := t.Transport.Listen(c, t.role.quicConfig())
	if err != nil {
		return nil, err
	}
	p := &patientListener{Listener: l, waiting: make(chan *quic.Conn, t.role.backlog), closed: make(chan struct{})}
	go p.drain()
	return p, nil
}

func (t tuned) Dial(ctx context.Context, to net.Addr, c *tls.Config, _ *quic.Config) (*quic.Conn, error) {
	// The default, a post-quantum hybrid, doubles the pieces that must all
	// arrive in each direction.
	c = c.Clone()
	c.CurvePreferences = []tls.CurveID{tls.X25519}
	if fromUDP(to) == addrOf(wire.Node) {
		return t.socket.dialAlone(ctx, to, c, t.role.quicConfig())
	}
	return t.Transport.Dial(ctx, to, c, t.role.quicConfig())
}

// patientListener lets a crowd arrive at once. quic-go turns connections away
// when 32 wait, and libp2p when 16 do, so it takes them from the one at once
// and gives them to the other one at a time.
type patientListener struct {
	*quic.Listener
	waiting chan *quic.Conn
	closed  chan struct{}
	last    *quic.Conn
}

func (p *patientListener) drain() {
	defer close(p.waiting)
	defer close(p.closed)
	for {
		c, err := p.Listener.Accept(context.Background())
		if err != nil {
			return
		}
		select {
		case p.waiting <- c:
		default:
			_ = c.CloseWithError(0, "")
		}
	}
}

// Accept has one caller, which stops it only by Close.
func (p *patientListener) Accept(context.Context) (*quic.Conn, error) {
	if p.last != nil {
		select {
		case <-arrivalOf(p.last).over:
		case <-p.closed:
		}
	}
	var open bool
	if p.last, open = <-p.waiting; !open {
		return nil, quic.ErrServerClosed
	}
	return p.last, nil
}
