package path

import "time"

const (
	// maxSockets bounds the extra sockets of all links together: one fan, and
	// those that links have found a hole with or are trying.
	maxSockets = fanSize + maxLinks
	// strayAfter is how long a socket that is not the direct lane's is kept
	// without a packet: longer than a member's patience with it.
	strayAfter = 3 * time.Second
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
	for _, number := range r.fan.sockets[:r.fan.opened] {
		used[number] = true
	}
	for _, l := range r.links {
		used[l.lanes[direct].addr.Socket], used[l.search.twin.socket] = true, true
		for i := twinSlot; i < slots; i++ {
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

// dropStrays forgets the candidates on extra sockets that have been silent since
// a time.
func (l *link) dropStrays(since time.Duration) {
	for i := twinSlot; i < slots; i++ {
		if c := &l.holes.candidates[i]; c.addr.Socket > 0 && c.used <= since && c.addr != l.lanes[direct].addr {
			*c = candidate{}
		}
	}
}
