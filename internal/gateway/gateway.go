package gateway

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tandem/tandem/internal/guard"
	"github.com/tandem/tandem/internal/wire"
)

// maxHandshakes bounds those by UDP, whose addresses may be forged. A new one takes the place of the oldest. Those by
// TCP are bounded by their connections, so browsers still get in during a flood.
const maxHandshakes = 512

// Config sets up a Gateway.
type Config struct {
	Out wire.Sender
	// Deliver takes a channel's datagram, which is its own until it returns. It is called from one goroutine for each.
	Deliver func(from wire.Addr, datagram []byte)
	// Limits bound the open channels.
	Limits wire.ConnLimits
	// Expects, if it is set, says who may begin a channel. Nobody else gets any answer.
	Expects func(netip.Addr) bool
}

// Gateway holds the data channels on one socket.
type Gateway struct {
	config  Config
	life    context.Context // ends, under mu, at Close
	stop    context.CancelFunc
	workers guard.Group
	open    atomic.Int64 // lets a socket without browsers pass by the lock

	mu         sync.RWMutex
	channels   map[wire.Addr]*channel // open or not
	handshakes []*channel             // by UDP, oldest first
	counter    wire.ConnCounter       // of the open ones
}

// New returns a Gateway that has no goroutine until a browser comes.
func New(c Config) *Gateway {
	g := &Gateway{config: c, channels: map[wire.Addr]*channel{}, counter: wire.ConnCounter{Limits: c.Limits}}
	g.life, g.stop = context.WithCancel(context.Background())
	return g
}

// Receive reports whether a datagram was WebRTC's. If not, it is for the socket's user.
func (g *Gateway) Receive(from wire.Addr, datagram []byte) (taken bool) {
	switch {
	case isDTLS(datagram):
		c := g.find(from)
		if c == nil && isClientHello(datagram) && g.expects(from) {
			c = g.begin(from)
		}
		if c != nil {
			c.arrive(datagram)
		}
		return true
	case wire.IsSTUN(datagram):
		check := asCheck(datagram)
		if check != nil && (g.find(from) != nil || g.expects(from)) {
			if answer := answerCheck(check, from.AddrPort); answer != nil {
				g.config.Out.Send(from, answer)
			}
		}
		return check != nil
	}
	return false
}

// Send reports whether an address is that of an open channel, which has then taken the datagram.
func (g *Gateway) Send(to wire.Addr, datagram []byte) (taken bool) {
	if g.open.Load() == 0 {
		return false
	}
	c := g.find(to)
	if c == nil || !c.open.Load() {
		return false
	}
	c.send(datagram)
	return true
}

// Before returns a Sender that gives out whatever is not for a channel.
func (g *Gateway) Before(out wire.Sender) wire.Sender { return sender{g, out} }

type sender struct {
	gateway *Gateway
	out     wire.Sender
}

func (s sender) Send(to wire.Addr, datagram []byte) {
	if !s.gateway.Send(to, datagram) {
		s.out.Send(to, datagram)
	}
}

// Channels counts the open ones.
func (g *Gateway) Channels() int { return int(g.open.Load()) }

// Close tells every browser that its channel is over.
func (g *Gateway) Close() {
	g.mu.Lock()
	g.stop()
	g.mu.Unlock()
	g.workers.Wait()
}

func (g *Gateway) expects(from wire.Addr) bool {
	return g.config.Expects == nil || g.config.Expects(from.AddrPort.Addr())
}

func (g *Gateway) find(a wire.Addr) *channel {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return g.channels[a]
}

// begin returns nil after Close.
func (g *Gateway) begin(from wire.Addr) *channel {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c := g.channels[from]; c != nil || g.life.Err() != nil {
		return c
	}
	life, end := context.WithCancel(g.life)
	c := newChannel(from, g.config.Out, end)
	g.channels[from] = c
	if !from.TCP {
		g.handshakes = append(g.handshakes, c)
	}
	if len(g.handshakes) > maxHandshakes {
		g.handshakes[0].end()
		g.handshakes = slices.Delete(g.handshakes, 0, 1)
	}
	g.workers.Go(func() {
		defer end()
		defer g.forget(c)
		c.run(life, func() bool { return g.admit(c) }, g.config.Deliver)
	})
	return c
}

// admit gives a place to a channel that has finished its handshake, if there is one.
func (g *Gateway) admit(c *channel) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.counter.Add(c.addr.AddrPort.Addr()) {
		return false
	}
	g.endHandshake(c)
	g.open.Add(1)
	c.open.Store(true)
	return true
}

func (g *Gateway) forget(c *channel) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.channels, c.addr)
	if !c.open.Load() {
		g.endHandshake(c)
		return
	}
	g.open.Add(-1)
	g.counter.Remove(c.addr.AddrPort.Addr())
}

func (g *Gateway) endHandshake(c *channel) {
	g.handshakes = slices.DeleteFunc(g.handshakes, func(other *channel) bool { return other == c })
}
