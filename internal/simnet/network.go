package simnet

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/tandem/tandem/internal/emulate"
)

// Network is a set of machines and the clock that they share.
type Network struct {
	running    int // calls of RunUntil
	rng        *rand.Rand
	conditions emulate.Conditions
	filter     func(from, to *Machine, datagram []byte) bool

	now   time.Duration
	queue queue
	order uint64 // counts Resets, to break ties

	hops     int // routers between any two NATs
	machines int
	lan      []*Machine // by LAN address, from firstLAN
	routers  []*router  // by public address, from firstPublic; nil once given up
	spare    []*packet
}

// New returns an empty network at time 0. The conditions apply to each
// direction between any two machines that do not share a LAN, but their rate
// and queue to each machine's two Lines.
func New(seed uint64, c emulate.Conditions) *Network {
	return &Network{rng: rand.New(rand.NewPCG(seed, 0)), conditions: c, hops: defaultHops}
}

// defaultHops is usual between two homes in one country.
const defaultHops = 8

// SetHops sets how many routers stand between any two NATs, for SendShort.
func (n *Network) SetHops(hops int) { n.hops = hops }

// Now is the virtual time since New.
func (n *Network) Now() time.Duration { return n.now }

// Run lets d pass. What falls due at its very end happens too.
func (n *Network) Run(d time.Duration) { n.RunUntil(func() bool { return false }, d) }

// RunUntil lets time pass until done returns true, but for no longer than
// limit from now, and reports whether it did. It asks done at once, after each
// packet and timer, and at the limit.
func (n *Network) RunUntil(done func() bool, limit time.Duration) bool {
	end := n.now + min(max(limit, 0), math.MaxInt64-n.now)
	n.running++
	defer func() { n.running-- }()
	for !done() {
		if len(n.queue) == 0 || n.queue[0].at > end {
			n.now = end
			return done()
		}
		next := n.queue[0]
		n.now = next.at
		next.timer.Stop()
		next.timer.f()
	}
	return true
}

// Running reports whether the caller is inside a timer or a packet's handler.
func (n *Network) Running() bool { return n.running > 0 }

// Filter shows keep every datagram that is addressed to a machine, as it is
// sent and before anything can lose it. One that keep refuses is lost, on TCP
// too. To record a datagram keep must copy it. A call replaces the last
// filter, and nil removes it.
func (n *Network) Filter(keep func(from, to *Machine, datagram []byte) bool) { n.filter = keep }
