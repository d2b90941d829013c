package stream

import (
	"time"

	"github.com/quic-go/quic-go"
)

const (
	// MaxMessage is the longest message that a peer's Conn carries.
	MaxMessage = 256 << 10
	// MaxServerMessage is the longest that a Server's Conn carries. It is small
	// because a node has thousands, all with strangers.
	MaxServerMessage = 16 << 10

	// nodeKeepAlive lets two in a row be lost within the node's idle timeout.
	nodeKeepAlive = 4 * time.Second
)

// role is how a peer's endpoint differs from a node's.
type role struct {
	packets    int // whole ones that wait for QUIC, and halves that wait for the other
	conns      int // inbound, handshakes included
	perSource  int // of those, from one member, IPv4 address or IPv6 /64
	handshakes int // beyond this many, a dialler must first prove its address, at the cost of a round trip
	backlog    int // connections that wait for Accept
	maxMessage int
	window     uint64 // bytes that QUIC may buffer for a connection that is read quickly

	idleTimeout    time.Duration
	keepAlive      time.Duration
	handshakeTwice bool
}

var (
	peerRole = role{
		packets: 512, conns: 512, perSource: 32, handshakes: 256, backlog: 128,
		maxMessage: MaxMessage, window: 4 << 20,
		// The match decides when a member has left, and sooner than this.
		idleTimeout: time.Minute,
		// A host answers those of every member, so they are rare.
		keepAlive: 15 * time.Second,
		// Pieces reach a peer only from its node and those that the node has
		// admitted, so there is no forged address to flood.
		handshakeTwice: true,
	}
	nodeRole = role{
		packets: 4096, conns: 16384, perSource: 1024, handshakes: 256, backlog: 1024,
		maxMessage: MaxServerMessage, window: 2 * MaxServerMessage,
		// How long a crashed host's code goes on being answered. The shorter
		// of the two ends' timeouts holds for both.
		idleTimeout: 15 * time.Second,
	}
)

// quicConfig lets a stranger open one stream, and fill little memory.
func (r role) quicConfig() *quic.Config {
	initialWindow := 2 * uint64(r.maxMessage)
	return &quic.Config{
		Versions:                       []quic.Version{quic.Version1},
		MaxIdleTimeout:                 r.idleTimeout,
		KeepAlivePeriod:                r.keepAlive,
		MaxIncomingStreams:             1,
		MaxIncomingUniStreams:          -1,
		InitialStreamReceiveWindow:     initialWindow,
		InitialConnectionReceiveWindow: initialWindow,
		MaxStreamReceiveWindow:         r.window,
		MaxConnectionReceiveWindow:     r.window,
		DisablePathMTUDiscovery:        true,
	}
}
