package stream

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"time"

	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	libp2ptls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/quic-go/quic-go"

	"github.com/tandem/tandem/internal/wire"
)

// transport speaks libp2p's QUIC protocol: quic-go, with go-libp2p's handshake to prove both identities.
//
// It puts the two together itself. go-libp2p's own package for that manages sockets, which we have
// already, lets a stranger open 256 streams and fill 15 MB, and would link Prometheus into every game.
type transport struct {
	quic     *quic.Transport
	listener *quic.Listener
	tls      *libp2ptls.Identity
	config   *quic.Config
	socket   *virtualSocket
}

// session is a QUIC connection whose handshake is done.
type session struct {
	*quic.Conn
	identity wire.Identity
}

func (s session) close() { _ = s.CloseWithError(0, "") } // it never fails

func newTransport(key ed25519.PrivateKey, socket *virtualSocket, g *gate) (*transport, error) {
	handshaker, err := newHandshaker(key)
	if err != nil {
		return nil, err
	}
	var resetKey quic.StatelessResetKey
	_, _ = rand.Read(resetKey[:]) // never fails
	t := &transport{tls: handshaker, config: g.role.quicConfig(), socket: socket, quic: &quic.Transport{
		Conn:                             socket,
		StatelessResetKey:                &resetKey,
		DisableVersionNegotiationPackets: true,
		VerifySourceAddress:              g.crowded,
		ConnContext:                      g.admit,
	}}
	t.listener, err = t.quic.Listen(&tls.Config{
		SessionTicketsDisabled: true, // quic-go looks for it here, and not in each client's
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			config, _ := handshaker.ConfigForPeer("")
			return config, nil
		},
	}, t.config)
	if err != nil {
		return nil, errors.Join(err, t.quic.Close())
	}
	return t, nil
}

// newHandshaker makes a libp2p certificate that holds on any clock. The usual one begins an hour before
// it is made, which shuts out a player whose clock is wrong by more. The dates protect
// nothing: the certificate's key lasts only as long as the endpoint.
func newHandshaker(key ed25519.PrivateKey) (*libp2ptls.Identity, error) {
	if len(key) != ed25519.PrivateKeySize {
		return nil, fmt.Errorf("%w: it has %d bytes, not %d", wire.ErrBadKey, len(key), ed25519.PrivateKeySize)
	}
	private, err := crypto.UnmarshalEd25519PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return libp2ptls.NewIdentity(private, libp2ptls.WithCertTemplate(&x509.Certificate{
		Subject:   pkix.Name{SerialNumber: "1"}, // it is the issuer too, which must have a name
		NotBefore: time.Date(1950, 1, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:  time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), // RFC 5280's "never"
	}))
}

// dial makes one handshake. It fails with ErrTimeout if the context ends.
func (t *transport) dial(ctx context.Context, to wire.Addr, expect wire.Identity) (session, error) {
	var id peer.ID // empty accepts any key
	if expect != (wire.Identity{}) {
		id = peerID(expect)
	}
	config, proved := t.tls.ConfigForPeer(id)
	// The default, a post-quantum hybrid, doubles the pieces that must all arrive in each direction.
	config.CurvePreferences = []tls.CurveID{tls.X25519}
	dial, settings := t.quic.Dial, t.config
	if to == addrOf(wire.Node) {
		dial, settings = t.socket.dialAlone, t.config.Clone()
		settings.KeepAlivePeriod = min(settings.KeepAlivePeriod, nodeKeepAlive)
	}
	conn, err := dial(ctx, toUDP(to), config, settings)
	if wrong, ok := errors.AsType[sec.ErrPeerIDMismatch](err); ok {
		return session{}, fmt.Errorf("%w: expected %v, and %v answered", wire.ErrWrongIdentity, expect, wrong.Actual)
	}
	switch {
	case err == nil:
		return newSession(conn, <-proved) // sessions are never resumed, so each handshake checks a certificate
	case ctx.Err() != nil:
		return session{}, ErrTimeout
	}
	return session{}, explain(err)
}

// accepted is newSession for a connection that the listener has given.
func accepted(conn *quic.Conn) (session, error) {
	key, _ := libp2ptls.PubKeyFromCertChain(conn.ConnectionState().TLS.PeerCertificates) // the handshake has checked it
	return newSession(conn, key)
}

// newSession closes a connection whose far end has proved no ed25519 key.
func newSession(conn *quic.Conn, key crypto.PubKey) (session, error) {
	if key != nil && key.Type() == crypto.Ed25519 {
		if raw, err := key.Raw(); err == nil && len(raw) == len(wire.Identity{}) {
			return session{conn, wire.Identity(raw)}, nil
		}
	}
	session{Conn: conn}.close()
	return session{}, wire.ErrBadIdentity
}

func peerID(i wire.Identity) peer.ID {
	// Neither call fails on a key of the right length.
	key, _ := crypto.UnmarshalEd25519PublicKey(i[:])
	id, _ := peer.IDFromPublicKey(key)
	return id
}
