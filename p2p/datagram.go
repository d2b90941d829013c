package p2p

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// MaxDatagram is the most bytes that SendDatagram takes.
const MaxDatagram = 1100

// MaxDatagram must fit a payload. The rest of that is kept for headers that later releases may need.
const _ = uint(wire.MaxPayload - MaxDatagram)

const (
	// maxUnreadEach is half a megabyte: a burst, but not a backlog. It keeps one peer from
	// crowding out the rest.
	maxUnreadEach = 512
	// maxUnread bounds a room whose game never reads, while peers come and go.
	maxUnread = 8 * maxUnreadEach
)

// SendDatagram sends up to MaxDatagram bytes to a peer at once, in any phase, and does not keep
// them. They are sealed and take the peer's path like all else, but are never repeated or paced: a
// datagram arrives whole and once or not at all, and in any order. One for a peer that is not in the
// room is lost without an error, and so may be one between a spectator and anyone but the host.
// Under a serving host, the first few between two guests may wait for their link to be made.
//
// It is for a protocol that has its own ways with loss. Most games want the messages of World.
func (r *Room) SendDatagram(peer int, data []byte) error {
	if len(data) > MaxDatagram {
		return fmt.Errorf("%w datagram: it has %d bytes; send at most %d", ErrInvalid, len(data), MaxDatagram)
	}
	return r.do(func(now time.Duration) error {
		if r.entities.match != nil {
			r.entities.match.SendDatagram(now, peer, data)
		}
		return nil
	})
}

// ReceiveDatagram waits for what a peer has given to SendDatagram, and does not depend on Advance.
// The data is the caller's to keep. It fails with ErrClosed, or with the context's error if nothing
// is waiting; so a context that is already done polls, as a test under p2ptest must.
//
// Up to 512 datagrams from one peer, and 4,096 in all, wait to be read. Later ones are lost.
func (r *Room) ReceiveDatagram(ctx context.Context) (peer int, data []byte, err error) {
	for {
		d, changed, err := r.inbox.take()
		if changed == nil {
			return d.peer, d.data, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return -1, nil, ctx.Err()
		}
	}
}

type datagram struct {
	peer int
	data []byte
}

// inbox holds the unread datagrams. It has its own lock, so that a reader never holds up the network.
type inbox struct {
	mu      sync.Mutex
	unread  []datagram
	counts  map[int]int   // by peer
	changed chan struct{} // closed to wake the readers; nil while none waits
	closed  bool
}

func (b *inbox) add(peer int, payload []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed || len(payload) > MaxDatagram || len(b.unread) == maxUnread || b.counts[peer] == maxUnreadEach {
		return
	}
	if b.counts == nil {
		b.counts = map[int]int{}
	}
	b.counts[peer]++
	b.unread = append(b.unread, datagram{peer, slices.Clone(payload)})
	b.wake()
}

// take returns the oldest datagram, or else a channel to wait on, or else an error.
func (b *inbox) take() (datagram, <-chan struct{}, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return datagram{peer: -1}, nil, ErrClosed
	}
	if len(b.unread) == 0 {
		if b.changed == nil {
			b.changed = make(chan struct{})
		}
		return datagram{}, b.changed, nil
	}
	d := b.unread[0]
	b.unread[0], b.unread = datagram{}, b.unread[1:]
	b.counts[d.peer]--
	if b.counts[d.peer] == 0 {
		delete(b.counts, d.peer)
	}
	return d, nil, nil
}

func (b *inbox) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed, b.unread = true, nil
	b.wake()
}

func (b *inbox) wake() {
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}
