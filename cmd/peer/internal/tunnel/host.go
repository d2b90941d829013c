package tunnel

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/tandem/tandem/p2p"
)

// Host opens a tunnel to the port, and serves its guests until the context ends.
func Host(ctx context.Context, c Config) error {
	options := c.options()
	room, err := p2p.Host(ctx, options, rules)
	if err != nil {
		return err
	}
	return newHost(newEndpoint(room, options.Logger), c).serve(ctx)
}

type host struct {
	*endpoint
	config Config
	code   string // as last announced
	guests map[int]*guestState
	// outOfSockets keeps a lack of sockets from being logged for every datagram.
	outOfSockets bool
}

// guestState is what the host keeps for one guest.
type guestState struct {
	flows  flows
	pieces assembler
}

func newHost(e *endpoint, c Config) *host {
	return &host{endpoint: e, config: c, guests: map[int]*guestState{}}
}

func (h *host) serve(ctx context.Context) error {
	err := h.run(ctx, h.receive, h.handleEvents)
	h.mu.Lock()
	for peer := range h.guests {
		h.forget(peer)
	}
	h.mu.Unlock()
	h.tasks.Wait()
	if errors.Is(err, p2p.ErrEnded) {
		return fmt.Errorf("the guests have given this host up; open the tunnel again: %w", err)
	}
	return err
}

func (h *host) receive(now time.Time, peer int, piece []byte) {
	v := h.guests[peer]
	if v == nil {
		v = &guestState{}
		h.guests[peer] = v
	}
	number, datagram, whole := v.pieces.add(now, piece)
	if !whole {
		return
	}
	f := v.flows.use(now, numbered(number))
	if f == nil {
		f = h.open(now, peer, number)
		if f == nil {
			return
		}
		v.flows.add(f)
	}
	// A write can report an earlier datagram's ICMP error in place of sending this one.
	if _, err := f.socket.Write(datagram); err != nil {
		_, _ = f.socket.Write(datagram) // or it is lost, as UDP may be
	}
}

// open returns a new flow whose replies go to a guest, or nil.
func (h *host) open(now time.Time, peer int, number uint32) *flow {
	socket, err := dial(h.config.Port)
	if err != nil && !h.outOfSockets {
		h.log.Warn("cannot open a socket for a guest's program", "peer", peer, "error", err)
	}
	h.outOfSockets = err != nil
	if h.outOfSockets {
		return nil
	}
	h.log.Debug("a flow has begun", "peer", peer, "source", socket.LocalAddr())
	f := &flow{number: number, used: now, socket: socket}
	port := loopback(h.config.Port).AddrPort()
	h.tasks.Go(func() {
		read(socket, func(from netip.AddrPort, datagram []byte) {
			// Anyone could send to the socket in the moment before it was connected.
			if from.Port() != port.Port() || from.Addr() != port.Addr().Unmap() {
				return
			}
			h.mu.Lock()
			defer h.mu.Unlock()
			f.used = time.Now()
			h.send(peer, number, datagram)
		})
	})
	return f
}

func (h *host) handleEvents(events []p2p.Event) error {
	for _, e := range events {
		if e.Type == p2p.PathChanged {
			h.logPath(e)
		}
	}
	h.sweep(time.Now())
	if code := h.room.Code(); code != h.code {
		h.code = code
		return h.config.Announce(code)
	}
	return nil
}

// sweep goes by the lobby and not by events, since a guest's last pieces can be read after it has left.
func (h *host) sweep(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	lobby := h.room.Lobby()
	for peer, v := range h.guests {
		v.flows.expire(now)
		v.pieces.expire(now)
		if !seated(lobby, peer) {
			h.forget(peer)
		}
	}
}

func (h *host) forget(peer int) {
	h.guests[peer].flows.end(func(*flow) bool { return true })
	delete(h.guests, peer)
}
