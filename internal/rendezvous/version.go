package rendezvous

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net/netip"
	"sync/atomic"

	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
)

// A client begins with a hello, and the node answers with a welcome. Both keep their form and the
// version 1 for all time, and list the versions that their senders speak. The client may then ask in
// any that the two share, and is answered in the same. docs/protocol.md has the rules.
const version byte = 1

// Spoken are this program's versions. Nodes serve every release, so 1 stays for good.
var Spoken = wire.Versions{int(version)}

// CheckVersions returns an ErrVersion that names both sides', if we share none with a node.
func CheckVersions(node wire.Versions) error {
	if Spoken.Shares(node) {
		return nil
	}
	return &Error{ErrVersion.Reason, fmt.Sprintf(
		"the node speaks %v of the rendezvous protocol, and this program %v: update the older of the two, or use another node", node, Spoken)}
}

// AskVersions finds out which a node speaks, from a socket and under an identity of its own. It
// keeps trying until the context ends.
func AskVersions(ctx context.Context, listen netip.AddrPort, node wire.Addr) (wire.Versions, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	var started atomic.Pointer[stream.Streams]
	socket, err := socket.Listen(listen, func(from wire.Addr, datagram []byte) {
		if streams := started.Load(); streams != nil && from == node && len(datagram) > 0 && datagram[0] == wire.KindStream {
			streams.Deliver(wire.Node, datagram[1:])
		}
	})
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	streams, err := stream.NewStreams(key, func(_ wire.ID, piece []byte) { socket.Send(node, append([]byte{wire.KindStream}, piece...)) })
	if err != nil {
		return nil, err
	}
	defer streams.Close()
	started.Store(streams)
	conn, err := dial(ctx, ClientConfig{Streams: streams})
	if err != nil {
		return nil, err
	}
	defer conn.Abort()
	defer context.AfterFunc(ctx, conn.Abort)()
	// A hello that lists none is welcomed before the node's admission is asked, and needs no credential.
	_ = conn.Write(encode(hello{Versions: wire.Versions{}})) // Read reports a failure
	answer, err := conn.Read()
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", ErrUnreachable, err)
	}
	m, _ := decode(answer)
	if w, ok := m.(welcome); ok {
		return w.Versions, nil
	}
	return nil, ErrBadMessage
}
