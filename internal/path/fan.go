package path

import (
	"net/netip"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/wire"
)

// Port probing joins a symmetric NAT to a port-restricted one. The symmetric side
// opens a fan of holes towards the other's known address, each at a port that nobody
// can predict. The other sprays punches at the ports until one falls into a hole.
const (
	// fanSize makes one punch in 252 a hit.
	fanSize  = 256
	fanBurst = 32
	// fanTime is 1,500 punches, which all miss once in 400 times.
	fanTime    = 3 * time.Second
	sprayBurst = 5
	burstEvery = 10 * time.Millisecond
	// maxSpray is the most that one IP address gets without an answer.
	maxSpray = len(shortTTLs) * sprayBurst * int(fanTime/burstEvery)
	// maxSprayers is how many links are sprayed at full speed. More share that.
	maxSprayers = 2

	// The fan's owner asks for the spray again and again, so that it ends by itself.
	pleadEvery = 200 * time.Millisecond
	pleaLasts  = pleadEvery * 7 / 2

	// NATs draw from the ports above the well-known ones. The stride is coprime to
	// their number, so none comes twice, and near its golden section, so a NAT that
	// hands out consecutive ports is found as quickly.
	firstPort  = 1024
	portCount  = 1<<16 - firstPort
	portStride = 39869
)

// fan is the Router's one set of sockets for probing. Links take turns with it.
type fan struct {
	owner     *link
	sockets   [fanSize]uint16
	opened    int
	ttl       int
	next, end time.Duration
}

// spray is the other half.
type spray struct {
	until, next time.Duration
	cursor      int
}

// fanPlan says how many fans our side should try, and how long after the search
// begins. The side that is likelier to be symmetric goes first.
func (l *link) fanPlan() (tries int, wait time.Duration) {
	const all = len(shortTTLs)
	switch ours, theirs := l.r.facts(), l.holes.theirs; {
	case (ours|theirs)&isNotProbing != 0 || ours.nat() == cone || theirs.nat() == symmetric:
		return 0, 0
	case ours.seemsSymmetric() && theirs.seemsSymmetric():
		return all / 2, 0
	case ours.seemsSymmetric():
		return all, 0
	case l.worked():
		return 0, 0
	// Some symmetric NATs keep the port for the first destination, which is the node.
	case theirs.seemsSymmetric():
		return all / 2, time.Duration(all) * fanTime
	default:
		return all / 2, fanTime
	}
}

func (l *link) tickFan(now, begin time.Duration) time.Duration {
	s, f := &l.search, &l.r.fan
	if f.owner == l && now >= f.end {
		l.closeFan()
		s.nextFan = now + 2*stepEvery // a link that waits looks more often than this
	}
	if f.owner != l {
		tries, wait := l.fanPlan()
		switch due := max(begin+wait, s.nextFan); {
		case s.fans >= tries || l.ration().fans >= maxFans:
			return never
		case now < due:
			return due
		case f.owner != nil:
			return now + stepEvery
		}
		*f = fan{owner: l, ttl: shortTTL(s.fans), end: now + fanTime}
		s.fans++
		l.spend(0, 1)
	}
	switch {
	case now < f.next:
	case f.opened < fanSize:
		for i := f.opened; i < f.opened+fanBurst; i++ {
			if f.sockets[i] = l.r.sockets.take(); f.sockets[i] > 0 {
				l.open(now, wire.Addr{AddrPort: l.observed(), Socket: f.sockets[i]}, f.ttl)
			}
		}
		f.opened, f.next = f.opened+fanBurst, now+burstEvery
	default:
		l.sendControl(now, relayed, []byte{opSpray})
		f.next = now + pleadEvery
	}
	return min(f.next, f.end)
}

func (l *link) closeFan() {
	if f := &l.r.fan; f.owner == l {
		f.owner, f.opened = nil, 0
		l.r.sweep()
	}
}

// sprayLimit spares our own NAT: if it is symmetric, each punch costs it a port.
func (r *Router) sprayLimit() int {
	switch ours := r.facts(); {
	case ours&isNotProbing != 0 || ours.nat() == symmetric:
		return 0
	case ours.seemsSymmetric():
		return maxSpray / 2
	}
	return maxSpray
}

func (l *link) tickSpray(now time.Duration) time.Duration {
	s := &l.search.spray
	if now >= s.until || l.ration().punches >= l.r.sprayLimit() {
		s.until = 0
		return never
	}
	if now < s.next {
		return s.next
	}
	for range sprayBurst {
		s.cursor = (s.cursor + portStride) % portCount
		if to := netip.AddrPortFrom(l.observed().Addr(), uint16(firstPort+s.cursor)); l.r.punchable(to) {
			// No candidate has this token. The answer is met like any packet from a new address.
			l.sendPunch(now, wire.Addr{AddrPort: to}, opPunch, 0, clock.StampAt(now))
		}
	}
	sprayers := 0
	for _, other := range l.r.links {
		if now < other.search.spray.until {
			sprayers++
		}
	}
	l.spend(sprayBurst, 0)
	s.next = now + burstEvery*time.Duration(max(sprayers, maxSprayers))/maxSprayers
	return s.next
}
