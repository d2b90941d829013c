package path

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

const (
	ms   = time.Millisecond
	tick = time.Second / 60
	game = Channel(1)
)

var (
	fair = emulate.Conditions{Delay: 25 * ms} // 50 ms round trip directly, 100 ms through the node
	dead = emulate.Conditions{Loss: 1}
)

// world is a node and its peers on a simulated network.
type world struct {
	*simnet.Network
	t       testing.TB
	entropy *rand.ChaCha8
	node    *simnet.Machine
	relay   *relay.Relay
	peers   []*peer
}

func newWorld(t testing.TB, seed uint64, c emulate.Conditions) *world {
	w := &world{Network: simnet.New(seed, c), t: t, entropy: rand.NewChaCha8([32]byte{byte(seed)})}
	w.node = w.Add(simnet.Public, func(from wire.Addr, datagram []byte) {
		if datagram[0] == wire.KindStream {
			w.node.Send(from, datagram) // an echo stands for the node's libp2p
			return
		}
		w.relay.Receive(w.Now(), from, datagram)
	})
	w.relay = relay.New(w.entropy, w.node)
	return w
}

// peer is a Router with a game that sends numbered payloads to every link.
type peer struct {
	*Router
	w            *world
	machine      *simnet.Machine
	ticket       relay.Ticket
	timer, frame *simnet.Timer
	every        time.Duration // between frames
	payload      [16]byte
	frames       uint32

	got      map[[2]uint32]bool // by sender and frame; nil to keep no record
	pieces   []Delivery
	lastGot  time.Duration
	worstGap time.Duration
}

// option changes a peer's machine or configuration before its Router is made.
type option func(*peer, *Config)

func relayOnly(_ *peer, c *Config) { c.RelayOnly = true }
func noProbing(_ *peer, c *Config) { c.NoProbing = true }
func tracking(p *peer, _ *Config)  { p.machine.TrackUnsolicited() }
func ipv6(p *peer, c *Config)      { c.Local = append(c.Local, p.machine.AddIPv6()) }

func naming(names ...netip.AddrPort) option {
	return func(_ *peer, c *Config) { c.Local = append(c.Local, names...) }
}

func (w *world) add(nat simnet.NAT, options ...option) *peer {
	p := &peer{}
	return w.launch(p, w.Add(nat, p.receive), options...)
}

func (w *world) launch(p *peer, m *simnet.Machine, options ...option) *peer {
	p.w, p.machine, p.got = w, m, make(map[[2]uint32]bool)
	w.peers = append(w.peers, p)
	c := Config{Self: wire.ID(len(w.peers)), Node: w.node.Local(), Local: []netip.AddrPort{m.Local()}, Out: m, Entropy: w.entropy}
	for _, o := range options {
		o(p, &c)
	}
	p.Router = New(c)
	p.timer = w.NewTimer(func() {
		p.Tick(w.Now())
		if p.Deadline() <= w.Now() {
			w.t.Fatalf("after a Tick at %v the deadline is %v", w.Now(), p.Deadline())
		}
		p.arm()
	})
	p.frame = w.NewTimer(func() {
		p.frames++
		be.PutUint32(p.payload[:], p.frames)
		for _, l := range p.links {
			p.Send(w.Now(), l.id, game, p.payload[:])
		}
		p.frame.Reset(w.Now() + p.every)
		p.arm()
	})
	p.arm()
	return p
}

func (p *peer) arm() { p.timer.Reset(p.Deadline()) }

func (p *peer) receive(from wire.Addr, datagram []byte) {
	now := p.w.Now()
	d, ok := p.Receive(now, from, datagram)
	p.arm()
	switch {
	case !ok || p.got == nil:
	case d.Channel == Stream:
		d.Payload = bytes.Clone(d.Payload)
		p.pieces = append(p.pieces, d)
	default:
		key := [2]uint32{uint32(d.From), be.Uint32(d.Payload)}
		if p.got[key] {
			p.w.t.Errorf("frame %d of %d was delivered twice", key[1], key[0])
		}
		p.got[key] = true
		p.lastGot, p.worstGap = now, max(p.worstGap, now-p.lastGot)
	}
}

func (p *peer) admit() {
	var err error
	if p.ticket, err = p.w.relay.Admit(relay.Grant{Room: 1, ID: p.self, Member: true, Hidden: p.relayOnly()}); err != nil {
		p.w.t.Fatal(err)
	}
	p.SetTicket(p.w.Now(), p.ticket)
	p.arm()
}

func (p *peer) route(to *peer) Route { return p.Link(p.w.Now(), to.self).Route }

// connect admits every peer and links each pair.
func (w *world) connect() {
	for i, a := range w.peers {
		a.admit()
		for _, b := range w.peers[:i] {
			introduce(w.t, w.Now(), a.Router, b.Router)
		}
	}
	for _, p := range w.peers {
		p.arm()
	}
}

func introduce(t testing.TB, now time.Duration, a, b *Router) {
	share := func(from, to *Router) KeyShare {
		o, err := from.KeyShare(to.self)
		if err == nil {
			o, err = ParseKeyShare(o.Append(nil))
		}
		if err != nil {
			t.Fatal(err)
		}
		return o
	}
	ofA, ofB := share(a, b), share(b, a)
	a.Accept(now, b.self, ofB)
	b.Accept(now, a.self, ofA)
}

func (w *world) play(every time.Duration) {
	for i, p := range w.peers {
		p.every = every
		p.frame.Reset(w.Now() + time.Duration(i)*5*ms)
	}
}

// match returns two peers that have played for a while.
func match(t testing.TB, seed uint64, c emulate.Conditions, natA, natB simnet.NAT) (w *world, a, b *peer) {
	w = newWorld(t, seed, c)
	a, b = w.add(natA), w.add(natB)
	w.start()
	w.Run(4*time.Second + time.Duration(seed)*37*ms)
	a.worstGap, b.worstGap = 0, 0
	return w, a, b
}

// start connects the peers and has them play.
func (w *world) start() {
	w.connect()
	w.play(tick)
}

// homes is a match on a direct route.
func homes(t testing.TB, seed uint64, c emulate.Conditions) (w *world, a, b *peer) {
	w, a, b = match(t, seed, c, simnet.PortRestricted, simnet.PortRestricted)
	w.await(a, b, Direct, 0)
	return w, a, b
}

func (w *world) await(a, b *peer, want Route, limit time.Duration) {
	w.t.Helper()
	if !w.RunUntil(func() bool { return a.route(b) == want && b.route(a) == want }, limit) {
		w.t.Fatalf("after %v the routes are %v and %v, want %v", limit, a.route(b), b.route(a), want)
	}
}

// holds demands that both sides report one route throughout a time.
func (w *world) holds(a, b *peer, want Route, d time.Duration) {
	w.t.Helper()
	if w.RunUntil(func() bool { return a.route(b) != want || b.route(a) != want }, d) {
		w.t.Fatalf("at %v the routes are %v and %v, want %v", w.Now(), a.route(b), b.route(a), want)
	}
}

func (w *world) wantReason(a, b *peer, want Reason) {
	w.t.Helper()
	if x, y := a.Link(w.Now(), b.self).Reason, b.Link(w.Now(), a.self).Reason; x != want || y != want {
		w.t.Errorf("at %v the reasons are %q and %q, want %q", w.Now(), x, y, want)
	}
}

// wantFlow demands that both sides have just had a payload.
func (w *world) wantFlow(a, b *peer) {
	w.t.Helper()
	if gap := w.Now() - min(a.lastGot, b.lastGot); gap > 2*tick {
		w.t.Errorf("at %v nothing has come for %v", w.Now(), gap)
	}
}

func (w *world) shapeBoth(a, b *simnet.Machine, c emulate.Conditions) {
	w.Shape(a, b, c)
	w.Shape(b, a, c)
}

// rate runs for so many seconds, and returns the traffic of an average one.
func (w *world) rate(from, to *simnet.Machine, seconds int) (packets, size float64) {
	before := w.Sent(from, to)
	w.Run(time.Duration(seconds) * time.Second)
	after := w.Sent(from, to)
	return float64(after.Packets-before.Packets) / float64(seconds), float64(after.Bytes-before.Bytes) / float64(seconds)
}

func (w *world) wantNoDrops() {
	w.t.Helper()
	for _, p := range w.peers {
		if d := p.Dropped(); d != (Dropped{}) {
			w.t.Errorf("peer %d dropped %+v of honest traffic", p.self, d)
		}
	}
}
