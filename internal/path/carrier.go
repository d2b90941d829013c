package path

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// A carrier is lost once so many requests in a row are unanswered, over
	// carrierPatience and a round trip. One that has worked is given more, so
	// that 20% loss does not pass for a block.
	firstAsks       = 3
	laterAsks       = 6
	carrierPatience = 300 * time.Millisecond
	// upgradeEvery is how often better carriers than ours are tried.
	upgradeEvery = time.Second
	// maxStreak is the most answers in a row that a carrier must give to be
	// taken back. Each fall within forgiveAfter of the last change asks one more.
	maxStreak    = 15
	forgiveAfter = time.Minute
	// checkEvery spaces the requests that links in doubt add to the refreshes.
	checkEvery = 500 * time.Millisecond
)

// carriers are the transports to the node: UDP or TCP, to any of its addresses.
type carriers struct {
	all   []wire.Addr // by UDP to each address, and then by TCP
	taken time.Duration

	unanswered int           // requests on ours since its last answer
	since      time.Duration // when the first of them left
	rounds     int           // of hellos on the others since it was lost

	nextUpgrade time.Duration
	upgrading   bool // the last hellos on better carriers are unanswered
	streak      int
	falls       int
}

func newCarriers(node []netip.AddrPort) (c carriers) {
	for _, tcp := range [...]bool{false, true} {
		for _, a := range node {
			c.all = append(c.all, wire.Addr{AddrPort: a, TCP: tcp})
		}
	}
	return c
}

// rank is 0 for the best carriers, and -1 for an address that is not the node's. UDP is better than TCP,
// and then the first address's family than the other. Within a family none is better, so one that
// works is kept.
func (c *carriers) rank(a wire.Addr) int {
	if !slices.Contains(c.all, a) {
		return -1
	}
	return int(bit(a.TCP, 2) | bit(!sameFamily(a.AddrPort, c.all[0].AddrPort), 1))
}

func sameFamily(a, b netip.AddrPort) bool { return a.Addr().Is4() == b.Addr().Is4() }

// ours reports whether a is sure to be the node that we use. Another address of the same family may be
// another machine under the same name.
func (n *nodeLink) ours(a wire.Addr) bool {
	return n.rank(a) >= 0 && (a.AddrPort == n.addr.AddrPort || !sameFamily(a.AddrPort, n.addr.AddrPort))
}

func (n *nodeLink) lost(now time.Duration) bool {
	asks := firstAsks
	if n.stats.Answered {
		asks = laterAsks
	}
	return n.unanswered > asks && now-n.since >= carrierPatience+n.rtt.Mean()
}

// responded notes an answer on our carrier.
func (n *nodeLink) responded() {
	n.stats.Answered, n.unanswered, n.rounds, n.early = true, 0, 0, nil
	for i := range n.known {
		n.known[i].answered = 0
	}
}

// awaitAnswer counts a request, and tries the other carriers if ours is lost.
func (r *Router) awaitAnswer(now time.Duration) {
	n := &r.node
	n.unanswered++
	if n.unanswered == 1 {
		n.since = now
	}
	if n.lost(now) {
		r.race()
	}
	if n.lost(now) || !n.stats.Answered && n.unanswered > 1 {
		r.greetOthers(now)
	}
}

// race greets the carriers that tickUpgrade does not. As in RFC 8305, each round takes in one more
// address, the earlier ones stay in, and the first to answer wins.
func (r *Router) race() {
	n := &r.node
	n.rounds++
	for i, a := range n.all {
		if i%(len(n.all)/2) <= n.rounds && a != n.addr && n.rank(a) >= n.rank(n.addr) {
			r.greet(a)
		}
	}
}

// tickUpgrade tries the better carriers.
func (r *Router) tickUpgrade(now time.Duration) time.Duration {
	n := &r.node
	rank := n.rank(n.addr)
	if rank == 0 {
		return clock.Never
	}
	if now >= n.nextUpgrade {
		if n.upgrading {
			n.streak = 0
		}
		n.upgrading, n.nextUpgrade = true, now+upgradeEvery
		for _, a := range n.all {
			if n.rank(a) < rank {
				r.greet(a)
			}
		}
	}
	return n.nextUpgrade
}

func (r *Router) greet(on wire.Addr) { r.out.Send(on, relay.Hello(r.node.buf[:], r.node.nonce)) }

// greeted takes the answer to a hello on a carrier other than ours.
func (r *Router) greeted(now time.Duration, on wire.Addr, cookie relay.Cookie) {
	n := &r.node
	better := n.rank(on) < n.rank(n.addr)
	if better && n.upgrading {
		n.upgrading = false
		n.streak++
	}
	switch {
	case better && (n.streak > n.falls || n.lost(now)):
	case better || !n.lost(now):
		return
	case now-n.taken > forgiveAfter:
		n.falls = 1
	default:
		n.falls = min(n.falls+1, maxStreak-1)
	}
	n.known[n.stats.Number].prefer(on.AddrPort)
	n.addr, n.cookie, n.rtt = on, cookie, clock.RTT{}
	n.taken = now
	n.nextUpgrade = now + upgradeEvery
	n.upgrading = false
	n.streak = 0
	n.stats.Bound, n.tries, n.stun.next = false, 0, now
	for _, datagram := range n.early {
		r.out.Send(on, datagram)
	}
	n.responded()
	r.ask(now)
	r.announce(now)
}

// checkNode finds out, without waiting for a refresh, whether our carrier is why
// a link has fallen silent.
func (r *Router) checkNode(now time.Duration) {
	if n := &r.node; n.unanswered == 0 && now-n.asked >= checkEvery {
		r.ask(now)
	}
}
