package path

import (
	"net/netip"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/wire"
)

// Port probing joins a symmetric NAT to a port-restricted one, by the birthday paradox. The
// symmetric side opens a pool of sockets, each with a hole towards the other's known address at a
// port that nobody can predict. The other scans the ports with punches until one falls into a hole.
const (
	// poolSize makes one punch in 252 a hit.
	poolSize  = 256
	poolBurst = 32
	// poolTime is 1,500 punches, which all miss once in 400 times.
	poolTime   = 3 * time.Second
	scanBurst  = 5
	burstEvery = 10 * time.Millisecond
	// maxScan is the most that one IP address gets without an answer.
	maxScan = len(shortTTLs) * scanBurst * int(poolTime/burstEvery)
	// maxScans is how many links are scanned at full speed. More share that.
	maxScans = 2

	// The pool's owner asks for the scan again and again, so that a scan ends by itself once it stops asking.
	askScanEvery = 200 * time.Millisecond
	scanLasts    = askScanEvery * 7 / 2

	// NATs draw from the ports above the well-known ones. The stride is coprime to
	// their number, so none comes twice, and near its golden section, so a NAT that
	// hands out consecutive ports is found as quickly.
	firstPort  = 1024
	portCount  = 1<<16 - firstPort
	portStride = 39869
)

// pool is the Router's one set of sockets for probing. Links take turns with it.
type pool struct {
	owner     *link
	sockets   [poolSize]uint16
	opened    int
	ttl       int
	next, end time.Duration
}

// scan is the other side's part: it punches at one port after another.
type scan struct {
	until, next time.Duration
	cursor      int
}

// poolPlan says how many pools our side should try, and how long after the search
// begins. The side that is likelier to be symmetric goes first.
func (s *search) poolPlan() (tries int, wait time.Duration) {
	const all = len(shortTTLs)
	switch ours, theirs := s.link.r.facts(), s.link.holes.theirs; {
	case (ours|theirs)&isNotProbing != 0 || ours.nat() == cone || theirs.nat() == symmetric:
		return 0, 0
	case ours.seemsSymmetric() && theirs.seemsSymmetric():
		return all / 2, 0
	case ours.seemsSymmetric():
		return all, 0
	case s.worked():
		return 0, 0
	// Some symmetric NATs keep the port for the first destination, which is the node.
	case theirs.seemsSymmetric():
		return all / 2, time.Duration(all) * poolTime
	default:
		return all / 2, poolTime
	}
}

func (s *search) tickPool(now, begin time.Duration) time.Duration {
	l := s.link
	p := &l.r.pool
	if p.owner == l && now >= p.end {
		s.closePool()
		s.nextPool = now + 2*stepEvery // a link that waits looks more often than this
	}
	if p.owner != l {
		tries, wait := s.poolPlan()
		switch due := max(begin+wait, s.nextPool); {
		case s.pools >= tries || s.probing().pools >= maxPools:
			return clock.Never
		case now < due:
			return due
		case p.owner != nil:
			return now + stepEvery
		}
		*p = pool{owner: l, ttl: shortTTL(s.pools), end: now + poolTime}
		s.pools++
		s.spend(0, 1)
	}
	switch {
	case now < p.next:
	case p.opened < poolSize:
		for i := p.opened; i < p.opened+poolBurst; i++ {
			p.sockets[i] = l.r.sockets.take()
			if p.sockets[i] > 0 {
				s.open(now, wire.Addr{AddrPort: l.holes.observed(), Socket: p.sockets[i]}, p.ttl)
			}
		}
		p.opened, p.next = p.opened+poolBurst, now+burstEvery
	default:
		l.sendControl(now, relayed, []byte{opScan})
		p.next = now + askScanEvery
	}
	return min(p.next, p.end)
}

func (s *search) closePool() {
	if r := s.link.r; r.pool.owner == s.link {
		r.pool.owner, r.pool.opened = nil, 0
		r.sweep()
	}
}

// scanLimit spares our own NAT: if it is symmetric, each punch costs it a port.
func (r *Router) scanLimit() int {
	switch ours := r.facts(); {
	case ours&isNotProbing != 0 || ours.nat() == symmetric:
		return 0
	case ours.seemsSymmetric():
		return maxScan / 2
	}
	return maxScan
}

func (s *search) tickScan(now time.Duration) time.Duration {
	l := s.link
	scan := &s.scan
	if now >= scan.until || s.probing().punches >= l.r.scanLimit() {
		scan.until = 0
		return clock.Never
	}
	if now < scan.next {
		return scan.next
	}
	for range scanBurst {
		scan.cursor = (scan.cursor + portStride) % portCount
		if to := netip.AddrPortFrom(l.holes.observed().Addr(), uint16(firstPort+scan.cursor)); l.r.punchable(to) {
			// No candidate has this token. The answer is met like any packet from a new address.
			l.holes.sendPunch(now, wire.Addr{AddrPort: to}, opPunch, 0, clock.StampAt(now))
		}
	}
	scans := 0
	for _, other := range l.r.links {
		if now < other.search.scan.until {
			scans++
		}
	}
	s.spend(scanBurst, 0)
	scan.next = now + burstEvery*time.Duration(max(scans, maxScans))/maxScans
	return scan.next
}
