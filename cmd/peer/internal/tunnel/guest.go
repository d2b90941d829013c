package tunnel

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/tandem/tandem/p2p"
)

// The causes of errors, beside those of package p2p.
var (
	ErrHostGone = errors.New("the tunnel's host is gone")
	ErrPort     = errors.New("cannot listen on the local port")
)

// Join makes a local port lead to the host's, until the context ends or the host is gone.
func Join(ctx context.Context, c Config, code string) error {
	// This comes first, so that a port in use troubles nobody else.
	socket, err := net.ListenUDP("udp4", loopback(c.Port))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrPort, err)
	}
	defer socket.Close()
	enlargeBuffers(socket)
	options := c.options()
	room, err := p2p.Join(ctx, options, code)
	if err != nil {
		return err
	}
	// The code outlives the host for as long as a guest has yet to notice, and with the host's
	// identity we would be given its number.
	if room.Peer() == hostPeer || !seated(room.Lobby(), hostPeer) {
		return errors.Join(fmt.Errorf("%w: it left before this guest came; ask for a new code", ErrHostGone), room.Close())
	}
	// A guest that restarts may keep its peer number, and must not get the replies to its old flows.
	g := &guest{endpoint: newEndpoint(room, options.Logger), socket: socket, announce: c.Announce, lastFlow: rand.Uint32()}
	return g.serve(ctx)
}

type guest struct {
	*endpoint
	socket   *net.UDPConn
	announce func(string) error // nil once it has been called
	flows    flows
	lastFlow uint32
	pieces   assembler
}

func (g *guest) serve(ctx context.Context) error {
	err := g.run(ctx, g.receive, g.handleEvents)
	g.socket.Close()
	g.tasks.Wait()
	if errors.Is(err, p2p.ErrEnded) {
		return fmt.Errorf("the tunnel has gone on without this guest; join it again: %w", err)
	}
	return err
}

func (g *guest) forward(program netip.AddrPort, datagram []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	f := g.flows.use(now, func(f *flow) bool { return f.program == program })
	if f == nil {
		g.lastFlow++
		f = &flow{number: g.lastFlow, used: now, program: program}
		g.flows.add(f)
	}
	g.send(hostPeer, f.number, datagram)
}

func (g *guest) receive(now time.Time, peer int, piece []byte) {
	if peer != hostPeer {
		return
	}
	if number, datagram, whole := g.pieces.add(now, piece); whole {
		if f := g.flows.use(now, numbered(number)); f != nil {
			_, _ = g.socket.WriteToUDPAddrPort(datagram, f.program) // or it is lost, as UDP may be
		}
	}
}

func (g *guest) handleEvents(events []p2p.Event) error {
	for _, e := range events {
		switch {
		case e.Peer != hostPeer:
		case e.Type == p2p.PathChanged:
			g.logPath(e)
		case e.Type == p2p.Left && e.Reason == "quit":
			return fmt.Errorf("%w: it has closed the tunnel", ErrHostGone)
		case e.Type == p2p.Left:
			return fmt.Errorf("%w: it has stopped answering, or this machine has lost its network", ErrHostGone)
		}
	}
	g.sweep(time.Now())
	return g.open()
}

// open begins to forward once the host has been heard. If another guest has let us into the room,
// the link to the host comes a little later, and the game's first datagram would be lost.
func (g *guest) open() error {
	heard := func(p p2p.PeerStats) bool { return p.Peer == hostPeer && p.PacketsReceived > 0 }
	announce := g.announce
	if announce == nil || !slices.ContainsFunc(g.room.Stats().Peers, heard) {
		return nil
	}
	g.announce = nil
	g.tasks.Go(func() { read(g.socket, g.forward) })
	return announce(g.socket.LocalAddr().String())
}

func (g *guest) sweep(now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.flows.expire(now)
	g.pieces.expire(now)
}
