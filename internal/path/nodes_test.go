package path

import (
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

// sibling adds a node at some distance from a peer, and tells the peer of it.
func (p *peer) sibling(delay time.Duration) (m *simnet.Machine, number int) {
	var r *relay.Relay
	m = p.w.Add(simnet.Public, func(from wire.Addr, datagram []byte) { r.Receive(p.w.Now(), from, datagram) })
	r = relay.New(p.w.entropy, m)
	p.w.shapeBoth(p.machine, m, emulate.Conditions{Delay: delay})
	number = p.AddNode(p.w.Now(), []netip.AddrPort{m.Local()})
	p.arm()
	return m, number
}

func (p *peer) wantNode(number, turns int) {
	p.w.t.Helper()
	if n := p.Node(p.w.Now()); n.Number != number || n.Turns != turns || !n.Answered || n.TCP {
		p.w.t.Errorf("at %v: %+v, want node %d after %d turns", p.w.Now(), n, number, turns)
	}
}

func TestTheNearestNodeIsChosenAndAllAreMeasured(t *testing.T) {
	w := newWorld(t, 1, fair)
	p := w.add(simnet.PortRestricted)
	_, far := p.sibling(80 * ms)
	_, near := p.sibling(10 * ms)
	w.Run(5 * time.Second)
	p.wantNode(near, 0)
	for number, want := range map[int]time.Duration{0: 50 * ms, far: 160 * ms, near: 20 * ms} {
		if got := p.NodeRTT(number); got != want {
			t.Errorf("node %d is %v away, want %v", number, got, want)
		}
	}
	// Moving would interrupt the match.
	p.sibling(ms)
	w.Run(5 * time.Second)
	p.wantNode(near, 0)
}

func TestADeadFirstNodeCostsNoTime(t *testing.T) {
	w := newWorld(t, 1, fair)
	p := w.add(simnet.PortRestricted)
	w.shapeBoth(p.machine, w.node, dead)
	_, other := p.sibling(40 * ms)
	w.Run(80 * ms)
	p.wantNode(other, 0)
}

func TestASilentNodeIsLeftForTheNearestOther(t *testing.T) {
	w, a, _ := match(t, 1, fair, simnet.Symmetric, simnet.Symmetric)
	a.sibling(80 * ms)
	_, near := a.sibling(30 * ms)
	w.Run(time.Second)
	w.node.Remove()
	died := w.Now()
	w.RunUntil(func() bool { return a.Node(w.Now()).Turns > 0 }, 2*time.Second)
	t.Logf("turned after %v", w.Now()-died)
	a.wantNode(near, 1)
	w.Run(5 * time.Second)
	a.wantNode(near, 1)
}

func TestOurOwnOutageOrLossChangesNoNode(t *testing.T) {
	for seed := range uint64(20) {
		w, a, _ := match(t, seed, fair, simnet.Symmetric, simnet.Symmetric)
		a.sibling(5 * ms)
		w.Filter(func(from, to *simnet.Machine, _ []byte) bool { return from != a.machine && to != a.machine })
		w.Run(time.Second + time.Duration(seed)*130*ms)
		w.Filter(func(_, _ *simnet.Machine, _ []byte) bool { return true })
		w.Run(5 * time.Second)
		w.shapeBoth(a.machine, w.node, emulate.Conditions{Delay: 25 * ms, Loss: 0.1})
		w.Run(30 * time.Second)
		a.wantNode(0, 0)
	}
}

func TestANodeThatWeAreSentToMayBeDead(t *testing.T) {
	w := newWorld(t, 1, fair)
	p := w.add(simnet.PortRestricted)
	w.Run(time.Second)
	m, other := p.sibling(10 * ms)
	m.Remove()
	p.UseNode(w.Now(), other)
	p.arm()
	w.Run(1500 * ms)
	p.wantNode(0, 1)
}

func TestALostHelloIsNotTakenForDistance(t *testing.T) {
	w := newWorld(t, 1, fair)
	p := w.add(simnet.PortRestricted)
	w.Run(time.Second)
	w.Filter(func(_, _ *simnet.Machine, _ []byte) bool { return false })
	_, other := p.sibling(10 * ms)
	w.Run(30 * ms)
	w.Filter(func(_, _ *simnet.Machine, _ []byte) bool { return true })
	w.Run(time.Minute)
	p.UseNode(w.Now(), other)
	w.Run(50 * ms)
	if got := p.NodeRTT(other); got != 20*ms {
		t.Errorf("it is %v away", got)
	}
}

func TestTooManyNodesNeverDisplaceOurs(t *testing.T) {
	w := newWorld(t, 1, fair)
	p := w.add(simnet.PortRestricted)
	for range 3 * MaxNodes {
		ours := p.Node(w.Now()).Number
		m, number := p.sibling(10 * ms)
		if again := p.AddNode(w.Now(), []netip.AddrPort{m.Local()}); number == ours || number >= MaxNodes || again != number {
			t.Fatalf("at node %d, another became %d and then %d", ours, number, again)
		}
		p.UseNode(w.Now(), number)
	}
}
