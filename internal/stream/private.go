package stream

import (
	"context"
	"crypto/tls"
	"net"

	"github.com/quic-go/quic-go"
)

// privatePackets holds the node's longest message twice over.
const privatePackets = 64

// privateSocket is a virtual socket for one connection to the node.
//
// A quic-go server spends one of its client's few connection IDs on each change
// of address and never gets it back, so it follows only two. A client that has a
// socket to itself uses empty IDs, of which there is no end. With nothing to
// sort them by, every private socket gets all of the node's packets, and QUIC drops those
// that it cannot decrypt. There is more than one only while dialling.
type privateSocket struct {
	*inbox
	*virtualSocket // for all but reading, as its inbox lies deeper
}

// dialAlone dials on a private socket, which lasts as long as the connection.
func (v *virtualSocket) dialAlone(ctx context.Context, to net.Addr, t *tls.Config, c *quic.Config) (*quic.Conn, error) {
	in := newInbox(privatePackets)
	in.closed = v.closed
	v.mu.Lock()
	v.private[in] = struct{}{}
	v.mu.Unlock()
	leave := func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		delete(v.private, in)
	}
	conn, err := quic.Dial(ctx, &privateSocket{in, v}, to, t, c)
	if err != nil {
		leave()
		return nil, err
	}
	context.AfterFunc(conn.Context(), leave)
	return conn, nil
}
