package path

import (
	"net/netip"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/wire"
)

// Where a candidate came from decides its slot, so that no source can crowd out another.
const (
	namedSlots = 16 // more than one list, so that a member that moves can name new addresses
	maxMet     = 2

	observedSlot = 0                       // the node sees the member there: ICE's server-reflexive candidate
	firstNamed   = 1                       // the member says that it is there: host candidates, mostly
	simOpenSlot  = firstNamed + namedSlots // it says that its fresh socket is there
	firstMet     = simOpenSlot + 1         // an authentic packet came from there: a peer-reflexive candidate
	slots        = firstMet + maxMet
)

const (
	// fewPunches get an answer five times in six at 20% loss each way, even
	// if the first finds the far NAT closed.
	fewPunches = 5
	// namedPunches is all that an address ever gets on a member's word alone.
	namedPunches = fewPunches + 2*laterSteps
	// evictEvery limits a member that names ever more addresses, to aim us at
	// one after another.
	evictEvery = 30 * time.Second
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
	listed bool // among the member's latest names
	left   int  // punches still to send
	sent   int
	next   time.Duration
	rest   time.Duration // a packet from addr earns no more punches until then
	used   time.Duration // when it was placed, or last met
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

// trusts reports whether a packet from addr shows that the direct route is alive.
func (p *puncher) trusts(addr wire.Addr) bool {
	i := p.find(addr)
	return i >= 0 && (i < firstMet || p.candidates[i].proved)
}

func (p *puncher) place(now time.Duration, slot int, addr wire.Addr) *candidate {
	c := &p.candidates[slot]
	*c = candidate{addr: addr, token: p.link.r.tokens.Uint64(), used: now}
	return c
}

// aim has c punched from the next tick on, if its slot is in use.
func (c *candidate) aim(punches int) {
	if c.addr.AddrPort.IsValid() {
		c.left = max(c.left, punches)
	}
}

// observed is where the node sees the member, or zero.
func (p *puncher) observed() netip.AddrPort { return p.candidates[observedSlot].addr.AddrPort }

func (p *puncher) observe(now time.Duration, at netip.AddrPort) {
	l := p.link
	old := p.observed()
	if at == old || l.concealed || !l.r.punchable(at) {
		return
	}
	if l.r.beside(at.Addr()) {
		p.news = announcements // it may now have our private addresses
	}
	left := at.Addr() != old.Addr()
	if n := &l.routes[direct]; l.active != direct && (n.addr.AddrPort == old || left && n.addr.AddrPort.Addr() == old.Addr()) {
		n.addr = wire.Addr{} // somebody else may have it now
	}
	if at != l.routes[direct].addr.AddrPort { // otherwise only the node's word is new
		l.search.stop()
		l.search.restart(now)
	}
	if i := p.find(wire.Addr{AddrPort: at}); i >= 0 && i < simOpenSlot {
		p.candidates[i] = candidate{}
	}
	p.place(now, observedSlot, wire.Addr{AddrPort: at}).aim(firstSteps)
	l.r.wake(now)
}

func (p *puncher) named() []candidate { return p.candidates[firstNamed:simOpenSlot] }

// name takes what the member says of itself. An address keeps its slot, and so
// its count of punches, for as long as there is room.
func (p *puncher) name(now time.Duration, theirs facts, list []byte) {
	l := p.link
	changed := theirs != p.theirs
	for i := range p.named() {
		p.named()[i].listed = false
	}
	for _, placing := range [...]bool{false, true} {
		for b := range slices.Chunk(list, wire.AddrPortSize) {
			addr := wire.Addr{AddrPort: wire.AddrPortFrom([wire.AddrPortSize]byte(b))}
			i := p.find(addr)
			if i < 0 && placing && l.r.punchable(addr.AddrPort) {
				i = p.vacancy(now)
				if i >= 0 {
					p.place(now, i, addr).aim(fewPunches)
					changed = true
				}
			}
			if i >= 0 {
				p.candidates[i].listed = addr.AddrPort.IsValid()
			}
		}
	}
	switch {
	case !p.told:
		l.search.allow(now) // only now is the member sure to be punching too
	case changed:
		// It may have moved, so ask the node, though no faster than steps go.
		p.round = 0
		p.step = 0
		p.nextStep = min(p.nextStep, p.stepped+stepEvery)
	default:
		return
	}
	p.theirs, p.told = theirs, true
	l.r.wake(now)
}

// vacancy returns a free slot for a name, or -1.
func (p *puncher) vacancy(now time.Duration) int {
	free := func(c candidate) bool { return !c.addr.AddrPort.IsValid() }
	if now >= p.nextEvict && !slices.ContainsFunc(p.named(), free) {
		p.nextEvict = now + evictEvery
		for i, c := range p.named() {
			if !c.listed {
				p.named()[i] = candidate{}
			}
		}
	}
	if i := slices.IndexFunc(p.named(), free); i >= 0 {
		return firstNamed + i
	}
	return -1
}

// meet follows up an authentic packet from an address other than the direct
// route's. That is how a symmetric NAT's port for us becomes known.
func (p *puncher) meet(now time.Duration, addr wire.Addr) {
	i := p.find(addr)
	if i < 0 {
		if now < p.nextMeet || addr.TCP || !p.link.r.punchable(addr.AddrPort) {
			return
		}
		i = firstMet + p.met%maxMet
		p.met++
		p.nextMeet = now + meetEvery
		p.place(now, i, addr)
	}
	c := &p.candidates[i]
	c.used = now
	if now >= c.rest {
		c.rest = now + meetAgain
		c.aim(fewPunches)
		p.link.r.wake(now)
	}
}

// punchable rules out what cannot be another member's socket.
func (r *Router) punchable(a netip.AddrPort) bool {
	node := r.node.addr.AddrPort
	if r.relayOnly() || a.Port() == 0 || r.node.rank(wire.Addr{AddrPort: a}) >= 0 || slices.Contains(r.local, a) {
		return false
	}
	if a.Addr().Is6() && a.Addr().IsGlobalUnicast() && !r.hasIPv6() {
		return false // it would leave by another interface than the node's packets, and show that one's address
	}
	return a.Addr().IsGlobalUnicast() || a.Addr().IsLoopback() && node.Addr().IsLoopback()
}
