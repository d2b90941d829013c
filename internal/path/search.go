package path

import (
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// searchAfter, plus two round trips, is when plain punches have had their chance.
	searchAfter = 300 * time.Millisecond
	// searchAgain is how long a direct route that has worked may be down before
	// we suspect the NATs rather than the line.
	searchAgain = 10 * time.Second
	// searchLull is longer than any pause within a search.
	searchLull = time.Second
)

// shortTTLs has one TTL for each try at opening a hole. The packet must pass all of
// our NATs and should die before theirs, which might remember it and so lose the
// port. The first suits most of the internet; the rest suit a near or a deep network.
var shortTTLs = [...]int{6, 2, 64, 3}

func shortTTL(try int) int { return shortTTLs[try%len(shortTTLs)] }

// search looks for a hole with fresh sockets, where plain punches have failed. All
// that it sends goes to the IP address at which the node sees the member.
type search struct {
	link *link

	moved time.Duration // when either side last changed its address
	since time.Duration // when this series of tries was allowed
	busy  time.Duration // when a try was last under way

	pools    int
	nextPool time.Duration
	scan     scan
	simOpen  simOpen
}

// restart follows a move.
func (s *search) restart(now time.Duration) {
	s.moved = now
	s.allow(now)
}

// allow grants a new series of tries.
func (s *search) allow(now time.Duration) {
	s.since, s.pools, s.simOpen.tries = now, 0, 0
}

// worked reports whether the direct route has answered since either side moved.
func (s *search) worked() bool { return s.link.routes[direct].answered > s.moved }

func (s *search) possible(now time.Duration) bool {
	l := s.link
	ours, theirs := l.r.node.public.Addr(), l.holes.observed().Addr()
	switch {
	case s.worked() && now-l.routes[direct].answered < searchAgain:
		return false
	case !l.holes.told || now-l.stats.Heard > directLost || (l.r.facts()|l.holes.theirs)&(isRelayOnly|isOnTCP|isBrowser) != 0:
		return false
	}
	// A port needs searching for only across IPv4 NATs, and not behind the same one.
	return ours.Is4() && theirs.Is4() && theirs != ours && l.r.mayProbe(theirs)
}

func (s *search) tick(now time.Duration) time.Duration {
	s.link.holes.dropIdle(now - socketIdle)
	if !s.possible(now) {
		s.stop()
		return clock.Never
	}
	begin := s.since + searchAfter + 2*s.link.routes[relayed].ping.Mean()
	next := min(s.tickSimOpen(now, begin), s.tickPool(now, begin), s.tickScan(now))
	if next != clock.Never {
		s.busy = now
	}
	return next
}

func (s *search) stop() {
	s.simOpen.socket, s.scan.until = 0, 0
	s.closePool()
}

// open makes our NAT expect packets from an address.
func (s *search) open(now time.Duration, to wire.Addr, ttl int) {
	l := s.link
	datagram := l.seal(now, &frame{control: true})[relay.HeaderSize:]
	l.count(to, datagram)
	l.r.out.SendShort(to, datagram, ttl)
}
