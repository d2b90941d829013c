package path

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/wire"
)

const (
	// MaxNodes is how many nodes a router keeps in mind.
	MaxNodes = 16
	// turnAfter is how long, beyond a round trip, another node must answer while ours does not, for us
	// to turn to it. After an outage of our own, the first to answer is not always ours.
	turnAfter = 150 * time.Millisecond
	// udpAsks is how many rounds other nodes are greeted by UDP alone.
	udpAsks = 4
	// helloLife is how long a hello may go unanswered before it counts as lost.
	helloLife = time.Second
)

// known is a node of the cluster, which may be ours.
type known struct {
	addrs    []netip.AddrPort // in each IP family, the one that is known to answer comes first
	greeted  time.Duration    // when the first hello that it has yet to answer left; clock.LongAgo for none
	rtt      time.Duration    // 0 until it has answered
	answered time.Duration    // when it first did since ours fell silent, or 0
}

func newKnown(addrs []netip.AddrPort) known {
	k := known{greeted: clock.LongAgo}
	for _, a := range addrs[:min(len(addrs), wire.MaxNodeAddrs)] {
		k.addrs = append(k.addrs, wire.Unmap(a))
	}
	return k
}

// prefer makes one of the addresses the first of its family.
func (k *known) prefer(a netip.AddrPort) {
	i := slices.Index(k.addrs, a)
	first := slices.IndexFunc(k.addrs, func(b netip.AddrPort) bool { return sameFamily(a, b) })
	k.addrs[first], k.addrs[i] = a, k.addrs[first]
}

// AddNode returns a node's number, given its addresses. Config.Node is 0. Until one has answered,
// the first to do so becomes ours; after that, another takes its place only if it falls silent.
// If there are MaxNodes, it replaces the last that is not ours.
func (r *Router) AddNode(now time.Duration, addrs []netip.AddrPort) int {
	n, k := &r.node, newKnown(addrs)
	i := slices.IndexFunc(n.known, func(x known) bool { return slices.Contains(k.addrs, x.addrs[0]) })
	switch {
	case i >= 0:
		return i
	case len(n.known) < MaxNodes:
		i = len(n.known)
		n.known = append(n.known, k)
	case n.stats.Number == MaxNodes-1:
		i = MaxNodes - 2
	default:
		i = MaxNodes - 1
	}
	n.known[i] = k
	r.greetNode(now, i, n.addr.TCP)
	return i
}

// NodeRTT returns the shortest round trip of a hello to a node, or 0.
func (r *Router) NodeRTT(number int) time.Duration { return r.node.known[number].rtt }

func (r *Router) greetNode(now time.Duration, number int, tcp bool) {
	k := &r.node.known[number]
	k.greet(now)
	for _, a := range k.addrs {
		r.greet(wire.Addr{AddrPort: a, TCP: tcp})
	}
}

// greetOthers looks for a node to take the place of ours.
func (r *Router) greetOthers(now time.Duration) {
	n := &r.node
	for i := range n.known {
		if i == n.stats.Number {
			continue
		}
		// UDP has its chance first, unless it has failed us already.
		r.greetNode(now, i, false)
		if n.addr.TCP || n.lost(now) && n.unanswered > laterAsks+udpAsks {
			r.greetNode(now, i, true)
		}
	}
}

func (n *nodeLink) numberOf(a wire.Addr) int {
	return slices.IndexFunc(n.known, func(k known) bool { return a.Socket == 0 && slices.Contains(k.addrs, a.AddrPort) })
}

func (k *known) greet(now time.Duration) {
	if now-k.greeted > helloLife {
		k.greeted = now
	}
}

func (k *known) heard(now time.Duration) {
	if now-k.greeted <= helloLife && (k.rtt == 0 || now-k.greeted < k.rtt) {
		k.rtt = max(now-k.greeted, 1)
	}
	k.greeted = clock.LongAgo
}

// otherAnswered takes another node's answer to a hello.
func (r *Router) otherAnswered(now time.Duration, from wire.Addr) {
	n := &r.node
	number := n.numberOf(from)
	k := &n.known[number]
	if k.greeted != clock.LongAgo {
		k.prefer(from.AddrPort)
	}
	k.heard(now)
	if n.lost(now) && k.answered == 0 {
		k.answered = now
	}
	if !n.stats.Answered || n.lost(now) && now-k.answered >= turnAfter+n.rtt.Mean() {
		if n.stats.Answered {
			n.stats.Turns++
		}
		r.turn(now, number, from)
		n.upgrading = !sameFamily(from.AddrPort, k.addrs[0]) // the better family has been greeted too
	}
}

// UseNode makes a node ours. It knows no ticket of ours, so SetTicket must follow.
func (r *Router) UseNode(now time.Duration, number int) {
	r.turn(now, number, wire.Addr{AddrPort: r.node.known[number].addrs[0], TCP: r.node.addr.TCP})
}

func (r *Router) turn(now time.Duration, number int, on wire.Addr) {
	n := &r.node
	n.known[number].prefer(on.AddrPort)
	n.carriers = newCarriers(n.known[number].addrs)
	n.addr = on
	n.taken = now
	n.nextUpgrade = now + upgradeEvery
	n.key, n.cookie, n.rtt, n.tries, n.held = nil, 0, clock.RTT{}, 0, nil
	n.stats.Number, n.stats.Bound, n.stats.Rejected = number, false, false
	for i := range n.known {
		n.known[i].answered = 0
	}
	for _, datagram := range n.early {
		r.out.Send(n.addr, datagram)
	}
	n.stats.Answered, n.early, n.stun.next = true, nil, now
	r.ask(now)
	r.wake(now)
}
