package path

import (
	"net/netip"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// Route is how packets reach a member.
type Route byte

// The routes.
const (
	None     Route = iota // no link, or seconds of silence on it
	Direct                // from one socket to the other
	Host                  // forwarded by the room's host
	Relay                 // forwarded by the node, over UDP
	RelayTCP              // forwarded by the node, over TCP on either side
)

func (r Route) String() string {
	if r > RelayTCP {
		r = None
	}
	return [...]string{"none", "direct", "host", "relay", "relay-tcp"}[r]
}

// LinkStats describes the link to one member. Its counters cover sealed packets
// on all routes, probes and punches too; bytes include IP and UDP headers. What
// the host forwards counts on the link to the host as well.
type LinkStats struct {
	Route       Route
	Reason      Reason        // why the route is not Direct
	RTT, Jitter time.Duration // zero until measured
	Loss        float64       // the share of its payloads that did not reach us, over the last several seconds
	Lossy       bool          // it has lately said that it loses over a tenth of ours
	Rate        int           // bytes a second that its window allows; 0 while nothing is paced
	Queue       time.Duration // the round trip beyond the route's own
	LastQueue   time.Duration // the same by the latest probe alone
	Excess      time.Duration // that, or how overdue the next probe is
	Heard       time.Duration // when the last authentic packet came; zero if none has

	BytesSent, BytesReceived     uint64
	PacketsSent, PacketsReceived uint64
	Delivered                    uint64 // bytes given to SendPaced that are known to have arrived
}

// NodeStats describes the link to the node.
type NodeStats struct {
	Number   int  // which node is ours; see AddNode
	Turns    int  // how often we have turned to another, since ours fell silent
	Answered bool // it has answered at some time
	Bound    bool // it will relay for us
	Rejected bool // it does not know our ticket
	Loopback bool // it is on this machine
	Rationed bool // its relay budget is spent
	TCP      bool // it is reached by TCP, since UDP gets no answer
	RTT      time.Duration
	Public   netip.AddrPort // where it sees us
}

// Dropped counts the datagrams that were refused.
type Dropped struct {
	Malformed uint64
	Forged    uint64 // not sealed with a link's key, or not from whom it claims
	Replayed  uint64 // seen before; a copy that the sender put on a second route does not count
}

// silence is when a link is reported as having no route: longer than an idle
// link's patience, so that lost probes do not cause it.
const silence = 3 * time.Second

// Link describes the link to id. It is zero until Accept.
func (r *Router) Link(now time.Duration, id wire.ID) LinkStats {
	l := r.byID[id]
	if l == nil || !l.accepted {
		return LinkStats{}
	}
	s := l.stats
	rtt := &l.routes[l.active].ping
	s.RTT = rtt.Mean()
	s.Jitter = rtt.Jitter()
	s.Loss = l.loss.share()
	s.Rate = l.window.Rate(now)
	s.Queue = l.queue(now)
	s.Delivered = l.window.Delivered()
	// Jitter and a few lost probes are no queue. One that is growing looks like jitter, so that excuses only so much.
	s.LastQueue = max(rtt.Excess()-min(3*rtt.Jitter(), 100*time.Millisecond), 0)
	s.Excess = max(s.LastQueue, now-l.routes[l.active].answered-4*probeEvery)
	s.Lossy = now < l.lossReports.theirs
	if now-max(s.Heard, l.began) < silence || l.resting(now) {
		s.Route = [routeCount]Route{direct: Direct, hosted: Host, relayed: Relay}[l.active]
	}
	if s.Route == Relay && l.overTCP() {
		s.Route = RelayTCP
	}
	if s.Route != Direct {
		s.Reason = l.reason(now)
	}
	return s
}

// Node describes the link to the node.
func (r *Router) Node(now time.Duration) NodeStats {
	s := r.node.stats
	s.Bound = s.Bound && now-r.node.confirmed < bindDoubt
	s.RTT = r.node.rtt.Mean()
	s.TCP = r.node.addr.TCP
	s.Loopback = r.node.addr.AddrPort.Addr().IsLoopback()
	return s
}

// Dropped returns the counts so far.
func (r *Router) Dropped() Dropped { return r.dropped }

// wireSize is a datagram's size with its IP and UDP headers.
func wireSize(a wire.Addr, size int) uint64 {
	if a.AddrPort.Addr().Is4() {
		return uint64(size) + 20 + 8
	}
	return uint64(size) + 40 + 8
}

// NodeAddr returns where our node is, and whether it has stopped answering there.
func (r *Router) NodeAddr(now time.Duration) (addr netip.AddrPort, silent bool) {
	return r.node.addr.AddrPort, r.node.lost(now)
}

// DirectAddr returns the address at which a member has answered us directly, if there is one.
func (r *Router) DirectAddr(id wire.ID) (_ netip.Addr, ok bool) {
	l := r.byID[id]
	if l == nil || l.active != direct {
		return netip.Addr{}, false
	}
	return l.routes[direct].addr.AddrPort.Addr(), true
}
