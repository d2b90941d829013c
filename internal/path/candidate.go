package path

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// Where a candidate came from decides its slot, so that no source can crowd out another.
const (
	maxNames = 8
	maxMet   = 2

	observedSlot = 0                     // the node sees the member there
	firstNamed   = 1                     // the member says that it is there
	firstMet     = firstNamed + maxNames // an authentic packet came from there
	slots        = firstMet + maxMet
)

const (
	// fewPunches get an answer five times in six at 20% loss each way, even
	// if the first finds the far NAT closed.
	fewPunches = 5
	// namedPunches is all that an address ever gets on a member's word alone.
	namedPunches = fewPunches + 2*laterSteps
	// meetEvery and meetAgain limit what someone who copies packets and sends them
	// from many addresses, or from one, can make us send.
	meetEvery = 250 * time.Millisecond
	meetAgain = 2 * time.Second
)

// candidate is an address at which the member may be reachable.
type candidate struct {
	addr   wire.Addr
	token  uint64 // random, so that only one who receives at addr can answer
	proved bool
	left   int // punches still to send
	sent   int
	next   time.Duration
	rest   time.Duration // a packet from addr earns no more punches until then
}

// find returns the slot of addr, or -1.
func (p *puncher) find(addr wire.Addr) int {
	for i := range p.candidates {
		if p.candidates[i].addr == addr {
			return i
		}
	}
	return -1
}

// trusts reports whether a packet from addr shows that the direct lane is alive.
func (p *puncher) trusts(addr wire.Addr) bool {
	i := p.find(addr)
	return i >= 0 && (i < firstMet || p.candidates[i].proved)
}

func (l *link) place(slot int, addr wire.Addr) *candidate {
	c := &l.holes.candidates[slot]
	*c = candidate{addr: addr, token: l.r.tokens.Uint64()}
	return c
}

// aim has c punched from the next tick on, if its slot is in use.
func (c *candidate) aim(punches int) {
	if c.addr.AddrPort.IsValid() {
		c.left = max(c.left, punches)
	}
}

// observe takes the address at which the node sees the member.
func (l *link) observe(now time.Duration, at netip.AddrPort) {
	addr, old := wire.Addr{AddrPort: at}, l.holes.candidates[observedSlot].addr
	if addr == old || !l.r.punchable(at) {
		return
	}
	if n := &l.lanes[direct]; n.addr == old && l.active != direct {
		n.addr = wire.Addr{} // the member has left it, and somebody else may have it
	}
	l.place(observedSlot, addr).aim(firstSteps)
	l.r.wake(now)
}

// name takes the member's LAN addresses. Only its first list counts, or it could
// aim us at one address after another.
func (l *link) name(now time.Duration, list []byte) {
	if l.holes.named {
		return
	}
	l.holes.named = true
	slot := firstNamed
	for b := range slices.Chunk(list, wire.AddrPortSize) {
		addr := wire.Addr{AddrPort: wire.AddrPortFrom([wire.AddrPortSize]byte(b))}
		if l.r.punchable(addr.AddrPort) && l.holes.find(addr) < 0 {
			l.place(slot, addr).aim(fewPunches)
			l.r.wake(now)
			slot++
		}
	}
}

// meet follows up an authentic packet from an address other than the direct
// lane's. That is how a symmetric NAT's port for us becomes known.
func (l *link) meet(now time.Duration, addr wire.Addr) {
	p := &l.holes
	i := p.find(addr)
	if i < 0 {
		if now < p.nextMeet || addr.TCP || !l.r.punchable(addr.AddrPort) {
			return
		}
		i = firstMet + p.met%maxMet
		p.met++
		p.nextMeet = now + meetEvery
		l.place(i, addr)
	}
	if c := &p.candidates[i]; now >= c.rest {
		c.rest = now + meetAgain
		c.aim(fewPunches)
		l.r.wake(now)
	}
}

// punchable rules out what cannot be another member's socket.
func (r *Router) punchable(a netip.AddrPort) bool {
	node := r.node.addr.AddrPort
	if a.Port() == 0 || a == node || slices.Contains(r.local, a) {
		return false
	}
	return a.Addr().IsGlobalUnicast() || a.Addr().IsLoopback() && node.Addr().IsLoopback()
}
