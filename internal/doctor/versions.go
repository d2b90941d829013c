package doctor

import (
	"context"
	"crypto/ed25519"
	"net/netip"
	"sync"
	"sync/atomic"

	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/stream"
	"github.com/tandem/tandem/internal/wire"
)

// askVersions tries each way to the node at once, beside the survey. It gives the first answer, or
// nil once ctx has ended.
func askVersions(ctx context.Context, listen netip.AddrPort, targets []target) <-chan wire.Versions {
	ctx, answered := context.WithCancel(ctx)
	var (
		askers sync.WaitGroup
		once   sync.Once
		first  wire.Versions
	)
	for _, t := range targets {
		if !t.node {
			continue
		}
		askers.Go(func() {
			if versions, err := askNode(ctx, listen, t.addr); err == nil {
				once.Do(func() { first = versions })
				answered()
			}
		})
	}
	result := make(chan wire.Versions, 1)
	go func() {
		defer answered()
		askers.Wait()
		result <- first
	}()
	return result
}

// Mismatch returns an error that names both sides' versions, if the node has told us its own and
// none is ours.
func (r Report) Mismatch() error {
	if r.Versions == nil {
		return nil
	}
	return signalling.CheckVersions(r.Versions)
}

// askNode finds out which versions a node speaks, from a socket and under an identity of its own. It
// keeps trying until the context ends.
func askNode(ctx context.Context, listen netip.AddrPort, node wire.Addr) (wire.Versions, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	var started atomic.Pointer[stream.Streams]
	udp, err := socket.Listen(listen, func(from wire.Addr, datagram []byte) {
		if streams := started.Load(); streams != nil && from == node && len(datagram) > 0 && datagram[0] == wire.KindStream {
			streams.Deliver(wire.Node, datagram[1:])
		}
	})
	if err != nil {
		return nil, err
	}
	defer udp.Close()
	streams, err := stream.NewStreams(key, func(_ wire.ID, piece []byte) { udp.Send(node, append([]byte{wire.KindStream}, piece...)) })
	if err != nil {
		return nil, err
	}
	defer streams.Close()
	started.Store(streams)
	conn, err := streams.Dial(ctx, wire.Node, wire.Identity{})
	if err != nil {
		return nil, err
	}
	defer conn.Abort()
	defer context.AfterFunc(ctx, conn.Abort)()
	// A hello that lists none is welcomed before the node's admission is asked, and needs no credential.
	_ = conn.Write(signalling.Encode(signalling.Hello{Versions: wire.Versions{}})) // Read reports a failure
	answer, err := conn.Read()
	if err != nil {
		return nil, err
	}
	m, _ := signalling.Decode(answer)
	if w, ok := m.(signalling.Welcome); ok {
		return w.Versions, nil
	}
	return nil, signalling.ErrBadMessage
}
