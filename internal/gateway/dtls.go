package gateway

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/pion/dtls/v3"
	"github.com/pion/dtls/v3/pkg/protocol"
	"github.com/pion/dtls/v3/pkg/protocol/handshake"
	"github.com/pion/dtls/v3/pkg/protocol/recordlayer"
	"github.com/pion/logging"
	"github.com/pion/transport/v5/packetio"

	"github.com/tandem/tandem/internal/rtc"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// maxWaiting is how many bytes of a channel's datagrams may wait for its goroutine.
	maxWaiting = 128 << 10
	// firstRepeat is when a flight of the handshake is sent again. The default of a second is long for a player.
	firstRepeat = 300 * time.Millisecond
)

var serverOptions = sync.OnceValue(func() []dtls.ServerOption {
	scalar := rtc.LiteKey()
	key, _ := ecdsa.ParseRawPrivateKey(elliptic.P256(), scalar[:]) // a constant, which every test uses
	return []dtls.ServerOption{
		dtls.WithCertificates(tls.Certificate{Certificate: [][]byte{rtc.LiteCertificate}, PrivateKey: key}),
		// Every browser has this one (RFC 8827), and sctp.MaxPacket allows for its overhead.
		dtls.WithCipherSuites(dtls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256),
		// A browser asks for SRTP even if it has no media, and the handshake fails without a profile in common.
		dtls.WithSRTPProtectionProfiles(dtls.SRTP_AEAD_AES_128_GCM, dtls.SRTP_AES128_CM_HMAC_SHA1_80),
		dtls.WithFlightInterval(firstRepeat),
		dtls.WithLoggerFactory(&logging.DefaultLoggerFactory{Writer: io.Discard}),
	}
})

// isDTLS goes by the first byte, as in RFC 7983.
func isDTLS(datagram []byte) bool { return len(datagram) > 0 && datagram[0] >= 20 && datagram[0] <= 63 }

// isClientHello is true of any fragment of one.
func isClientHello(datagram []byte) bool {
	var h recordlayer.Header
	return h.Unmarshal(datagram) == nil && h.ContentType == protocol.ContentTypeHandshake && h.Epoch == 0 &&
		len(datagram) > h.Size() && handshake.Type(datagram[h.Size()]) == handshake.TypeClientHello
}

// hasPlainAlert finds an alert without encryption, with which anyone who knows a browser's address could end its channel.
func hasPlainAlert(datagram []byte) bool {
	records, _ := recordlayer.UnpackDatagram(datagram) // DTLS drops one that is malformed
	return slices.ContainsFunc(records, func(record []byte) bool {
		var h recordlayer.Header
		return h.Unmarshal(record) == nil && h.ContentType == protocol.ContentTypeAlert && h.Epoch == 0
	})
}

// isFinal tells the end of a connection from an error of Read that only reports a bad record.
func isFinal(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, dtls.ErrConnClosed) }

// recordConn is the net.PacketConn on which one channel's DTLS runs.
type recordConn struct {
	addr    wire.Addr
	remote  net.Addr
	out     wire.Sender
	waiting *packetio.Buffer
}

func newRecordConn(addr wire.Addr, out wire.Sender) *recordConn {
	waiting := packetio.NewBuffer()
	waiting.SetLimitSize(maxWaiting)
	return &recordConn{addr: addr, remote: net.UDPAddrFromAddrPort(addr.AddrPort), out: out, waiting: waiting}
}

// arrive loses the datagram if too many wait.
func (c *recordConn) arrive(datagram []byte) {
	if len(datagram) <= maxRecord {
		_, _ = c.waiting.Write(datagram, nil)
	}
}

func (c *recordConn) ReadFrom(b []byte) (int, net.Addr, error) {
	n, _, err := c.waiting.Read(b, nil)
	return n, c.remote, err
}

func (c *recordConn) WriteTo(b []byte, _ net.Addr) (int, error) {
	c.out.Send(c.addr, b)
	return len(b), nil
}

func (c *recordConn) Close() error                      { return c.waiting.Close() }
func (c *recordConn) LocalAddr() net.Addr               { return &net.UDPAddr{} }
func (c *recordConn) SetDeadline(t time.Time) error     { return c.waiting.SetReadDeadline(t) }
func (c *recordConn) SetReadDeadline(t time.Time) error { return c.waiting.SetReadDeadline(t) }
func (c *recordConn) SetWriteDeadline(time.Time) error  { return nil }
