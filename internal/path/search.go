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
func (l *link) worked() bool { return l.routes[direct].answered > l.search.moved }

func (l *link) searchable(now time.Duration) bool {
	ours, theirs := l.r.node.public.Addr(), l.observed().Addr()
	switch {
	case l.worked() && now-l.routes[direct].answered < searchAgain:
		return false
	case !l.holes.told || now-l.stats.Heard > directLost || (l.r.facts()|l.holes.theirs)&(isRelayOnly|isOnTCP|isBrowser) != 0:
		return false
	}
	// A port needs searching for only across IPv4 NATs, and not behind the same one.
	return ours.Is4() && theirs.Is4() && theirs != ours && l.r.mayProbe(theirs)
}

func (l *link) tickSearch(now time.Duration) time.Duration {
	l.dropIdle(now - socketIdle)
	if !l.searchable(now) {
		l.stopSearch()
		return clock.Never
	}
	begin := l.search.since + searchAfter + 2*l.routes[relayed].ping.Mean()
	next := min(l.tickSimOpen(now, begin), l.tickPool(now, begin), l.tickScan(now))
	if next != clock.Never {
		l.search.busy = now
	}
	return next
}

func (l *link) stopSearch() {
	l.search.simOpen.socket, l.search.scan.until = 0, 0
	l.closePool()
}

// open makes our NAT expect packets from an address.
func (l *link) open(now time.Duration, to wire.Addr, ttl int) {
	datagram := l.seal(now, &frame{control: true})[relay.HeaderSize:]
	l.count(to, datagram)
	l.r.out.SendShort(to, datagram, ttl)
}
