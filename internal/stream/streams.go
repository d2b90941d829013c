package stream

import (
	"context"
	"crypto/ed25519"
	"encoding/binary"
	"net/netip"

	"github.com/tandem/tandem/internal/wire"
)

// Streams is a peer's libp2p: its connections to other members and to the node.
type Streams struct{ *endpoint }

// NewStreams starts libp2p with a key. It calls send from any goroutine, several
// at once, but never from within Deliver; the piece is valid during the call.
func NewStreams(key ed25519.PrivateKey, send func(to wire.ID, piece []byte)) (*Streams, error) {
	e, err := newEndpoint(key, peerRole, func(to wire.Addr, piece []byte) { send(idOf(to), piece) })
	if err != nil {
		return nil, err
	}
	return &Streams{e}, nil
}

// Deliver takes in a piece that another's send was given. It copies the piece,
// and drops it rather than wait.
func (s *Streams) Deliver(from wire.ID, piece []byte) { s.socket.deliver(addrOf(from), piece) }

// Dial connects to a member or the node, which must hold the key of expect
// unless that is zero. It takes one round trip if nothing is lost. It keeps
// trying until ctx ends, and if that is by its deadline, fails with ErrTimeout.
func (s *Streams) Dial(ctx context.Context, to wire.ID, expect wire.Identity) (*Conn, error) {
	return s.dial(ctx, addrOf(to), expect)
}

// addrOf makes up an address for QUIC, with a /64 of its own: fd00:0:ID::.
func addrOf(id wire.ID) wire.Addr {
	ip := [16]byte{0xfd}
	binary.BigEndian.PutUint32(ip[4:], uint32(id))
	return wire.Addr{AddrPort: netip.AddrPortFrom(netip.AddrFrom16(ip), 1)}
}

func idOf(a wire.Addr) wire.ID {
	ip := a.AddrPort.Addr().As16()
	return wire.ID(binary.BigEndian.Uint32(ip[4:]))
}

// Server is a node's libp2p: it accepts connections from real addresses, and
// keeps one whose peer moves to another, once QUIC has seen it answer there.
type Server struct{ *endpoint }

// NewServer is NewStreams for a node.
func NewServer(key ed25519.PrivateKey, limits wire.ConnLimits, send func(to wire.Addr, piece []byte)) (*Server, error) {
	r := nodeRole
	r.conns, r.perSource = limits.Conns, limits.PerSource
	e, err := newEndpoint(key, r, send)
	if err != nil {
		return nil, err
	}
	return &Server{e}, nil
}

// Deliver is as [Streams.Deliver], for a piece that came to a [Listener].
func (s *Server) Deliver(from wire.Addr, piece []byte) { s.socket.deliver(from, piece) }
