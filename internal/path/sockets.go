package path

import "time"

const (
	// maxSockets bounds the extra sockets of all links together: one pool, and
	// those that links have found a hole with or are trying.
	maxSockets = poolSize + maxLinks
	// socketIdle is how long a socket that is not the direct route's is kept
	// without a packet: longer than a member's patience with it.
	socketIdle = 3 * time.Second
)

// sockets knows which extra sockets are open. Numbers go round, so that a packet
// for a closed socket is not taken for the next one's.
type sockets struct {
	open  [1 + maxSockets]bool
	count int
	last  uint16
}

func (s *sockets) has(number uint16) bool {
	return number == 0 || number <= maxSockets && s.open[number]
}

// take returns a free number, or 0 if there is none.
func (s *sockets) take() uint16 {
	if s.count == maxSockets {
		return 0
	}
	for s.last = s.last%maxSockets + 1; s.open[s.last]; {
		s.last = s.last%maxSockets + 1
	}
	s.open[s.last] = true
	s.count++
	return s.last
}

// sweep releases the sockets that nothing refers to any longer.
func (r *Router) sweep() {
	s := &r.sockets
	if s.count == 0 {
		return
	}
	var used [1 + maxSockets]bool
	for _, number := range r.pool.sockets[:r.pool.opened] {
		used[number] = true
	}
	for _, l := range r.links {
		used[l.routes[direct].addr.Socket], used[l.search.simOpen.socket] = true, true
		for i := simOpenSlot; i < slots; i++ {
			used[l.holes.candidates[i].addr.Socket] = true
		}
	}
	for number, open := range s.open {
		if open && !used[number] {
			s.open[number] = false
			s.count--
			r.out.Release(uint16(number))
		}
	}
}

// dropIdle forgets the candidates on extra sockets that have been silent since
// a time.
func (p *puncher) dropIdle(since time.Duration) {
	for i := simOpenSlot; i < slots; i++ {
		if c := &p.candidates[i]; c.addr.Socket > 0 && c.used <= since && c.addr != p.link.routes[direct].addr {
			*c = candidate{}
		}
	}
}
