package path

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/rtc"
	"github.com/tandem/tandem/internal/wire"
)

// A browser has no UDP socket. Its platform opens a WebRTC data channel to each address that it is asked to send to,
// each from a port of its own. A native member answers on its main socket, but its NAT must first be opened to that
// port, so the browser names it to that member. Two browsers need each other's descriptions, which they exchange on
// the link. Their channel has no one address, so it is given one from the discard prefix of RFC 6666.

const (
	// pairPatience is how long a channel between two browsers may be silent before they begin another. It doubles
	// so many times while none works.
	pairPatience, pairDoublings = 8 * time.Second, 4
	// pairGap bounds how often a member can make us begin one.
	pairGap = 2 * time.Second
	// pairSlot is free for that channel's candidate, since a browser never searches with fresh sockets.
	pairSlot = simOpenSlot
	// maxPorts is how many channels to one native member have their ports named.
	maxPorts = 4
)

var pairPrefix = netip.MustParsePrefix("100::/64")

// IsPair reports whether an address stands for a channel to another browser.
func IsPair(a wire.Addr) bool { return pairPrefix.Contains(a.AddrPort.Addr()) }

// Pairer is what a browser's platform has beside its wire.Sockets. It must not block or call back.
type Pairer interface {
	// Pair gives the far end of the channel at an address that IsPair, and again as it gains candidates.
	Pair(at wire.Addr, theirs rtc.Description, role rtc.Role)
}

// channels is what a browser's link knows of its data channels.
type channels struct {
	link *link

	ports []netip.AddrPort // at which the node sees those to a native member, newest first

	// These are for another browser. Both sides number their attempts alike, by taking the higher.
	attempt  uint16
	began    time.Duration
	failures int
	ours     rtc.Description // empty until the platform has described the attempt
}

func (r *Router) isBrowser() bool { return r.pairer != nil }

// pairs reports whether both sides are browsers, and may know each other's addresses.
func (c *channels) pairs() bool {
	l := c.link
	return l.r.isBrowser() && l.holes.theirs&isBrowser != 0 && (l.r.options|l.holes.theirs)&isRelayOnly == 0 && !l.concealed
}

// mayPunch keeps a browser from opening channels that nobody will answer.
func (p *puncher) mayPunch(slot int) bool {
	return !p.link.r.isBrowser() || p.told && (p.theirs&isBrowser == 0 || slot == pairSlot)
}

func (c *channels) tick(now time.Duration) time.Duration {
	if !c.pairs() {
		return clock.Never
	}
	heard := c.link.routes[direct].heard
	if heard > c.began {
		c.failures = 0
	}
	due := func() time.Duration {
		return max(c.began, heard, c.link.began) + pairPatience<<min(c.failures, pairDoublings)
	}
	if c.attempt == 0 {
		c.beginPairing(now, 1)
	} else if now >= due() {
		c.failures++
		c.beginPairing(now, c.attempt+1)
	}
	return due()
}

func (c *channels) beginPairing(now time.Duration, attempt uint16) {
	l := c.link
	c.attempt, c.began, c.ours = attempt, now, rtc.Description{}
	l.r.pairings++
	ip := pairPrefix.Addr().As16()
	be.PutUint64(ip[8:], l.r.pairings)
	l.holes.place(now, pairSlot, wire.Addr{AddrPort: netip.AddrPortFrom(netip.AddrFrom16(ip), rtc.SCTPPort)}).aim(1)
	l.holes.restart()
}

// sendDescription goes with each of the link's addresses, so it is repeated until the link is direct.
func (c *channels) sendDescription(now time.Duration) {
	l := c.link
	d := c.ours
	if !c.pairs() || d.Ufrag == "" {
		return
	}
	d.Addrs = slices.DeleteFunc(slices.Clone(d.Addrs), func(a netip.AddrPort) bool { return !c.mayName(a) })
	if !l.mayShareLAN() || l.r.node.addr.AddrPort.Addr().IsLoopback() {
		d.Names = nil
	}
	l.sendEverywhere(now, frame{control: true, body: d.Append(be.AppendUint16([]byte{opDescription}, c.attempt))})
}

// Public returns a description without the candidates that only a neighbour may be told.
func Public(d rtc.Description) rtc.Description {
	d.Addrs = slices.DeleteFunc(slices.Clone(d.Addrs), func(a netip.AddrPort) bool { return isPrivate(a.Addr()) })
	d.Names = nil
	return d
}

// mayName applies to a channel's address what holds for a native peer's own.
func (c *channels) mayName(a netip.AddrPort) bool {
	l := c.link
	ip := a.Addr()
	if l.r.node.addr.AddrPort.Addr().IsLoopback() {
		return ip.IsLoopback()
	}
	return !isPrivate(ip) || l.mayShareLAN() || l.r.beside(ip)
}

func (c *channels) takeDescription(now time.Duration, b []byte) {
	l := c.link
	attempt := be.Uint16(b[1:])
	theirs, ok := rtc.Parse(b[3:])
	if !ok || !c.pairs() {
		return
	}
	if int16(attempt-c.attempt) > 0 && (c.attempt == 0 || now-c.began >= pairGap) {
		c.beginPairing(now, attempt)
		l.r.wake(now)
	}
	if attempt != c.attempt || attempt == 0 {
		return
	}
	theirs.Addrs = slices.DeleteFunc(theirs.Addrs, func(a netip.AddrPort) bool { return !l.r.punchable(a) })
	role := rtc.Server
	if l.controls() {
		role = rtc.Client
	}
	l.r.pairer.Pair(l.holes.candidates[pairSlot].addr, theirs, role)
}

// Described gives a browser's own end of the channel to an address, each time that it gains a candidate.
func (r *Router) Described(now time.Duration, to wire.Addr, ours rtc.Description) {
	for _, l := range r.links {
		c := &l.channels
		switch slot := l.holes.find(to); {
		case slot < 0:
			continue
		case IsPair(to):
			c.ours = ours
		default:
			for _, a := range ours.Addrs {
				if !slices.Contains(c.ports, a) {
					c.ports = slices.Insert(c.ports[:min(len(c.ports), maxPorts-1)], 0, a)
				}
			}
		}
		l.holes.news, l.holes.nextNews = announcements, now
		r.wake(now)
	}
}

// Opened says that a browser's channel to an address has begun to carry datagrams. Until then they were lost.
func (r *Router) Opened(now time.Duration, to wire.Addr) {
	if to == r.node.addr {
		r.ask(now)
	}
	for _, l := range r.links {
		if slot := l.holes.find(to); slot >= 0 {
			c := &l.holes.candidates[slot]
			c.next = now
			c.aim(fewPunches)
			r.wake(now)
		}
	}
}

// appendPorts is appendAddresses for a browser.
func (c *channels) appendPorts(b []byte) []byte {
	for _, a := range c.ports {
		if c.mayName(a) {
			b = wire.AppendAddrPort(b, a)
		}
	}
	return b
}

// ExpectsBrowser reports whether a member that is a browser may be at an IP address, and may know ours. On a LAN
// it may be at any, since a browser hides its private address even from its page.
func (r *Router) ExpectsBrowser(ip netip.Addr) bool {
	return !r.relayOnly() && slices.ContainsFunc(r.links, func(l *link) bool {
		if l.concealed || l.holes.theirs&(isBrowser|isRelayOnly) != isBrowser {
			return false
		}
		named := slices.ContainsFunc(l.holes.candidates[:firstMet], func(c candidate) bool { return c.addr.AddrPort.Addr() == ip })
		return named || (isPrivate(ip) || ip.IsLoopback()) && l.mayShareLAN()
	})
}
