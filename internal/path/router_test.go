package path

import (
	"bytes"
	"errors"
	"net/netip"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/rtc"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

func TestKeyShares(t *testing.T) {
	r := newWorld(t, 1, fair).add(simnet.Public)
	first, _ := r.KeyShare(100)
	if again, err := r.KeyShare(100); err != nil || again != first {
		t.Errorf("a second call gave another key share, or %v", err)
	}
	for id := range wire.ID(maxLinks) {
		if _, err := r.KeyShare(100 + id); err != nil {
			t.Fatal(err)
		}
	}
	for id, want := range map[wire.ID]error{99: ErrTooManyLinks, wire.Node: ErrBadID, r.self: ErrBadID} {
		if _, err := r.KeyShare(id); !errors.Is(err, want) {
			t.Errorf("KeyShare(%d): %v, want %v", id, err, want)
		}
	}
	r.Remove(100)
	if fresh, err := r.KeyShare(100); err != nil || fresh.key == first.key || fresh.index == first.index {
		t.Errorf("after Remove the key share is not fresh, or %v", err)
	}
	broken := errors.New("no entropy")
	if _, err := New(Config{Self: 1, Entropy: iotest.ErrReader(broken)}).KeyShare(2); !errors.Is(err, broken) {
		t.Errorf("without entropy: %v", err)
	}
}

// record returns what a sends straight to b in the next second.
func (w *world) record(a, b *peer) (packets [][]byte) {
	w.Filter(func(from, to *simnet.Machine, datagram []byte) bool {
		if from == a.machine && to == b.machine {
			packets = append(packets, bytes.Clone(datagram))
		}
		return true
	})
	w.Run(time.Second)
	w.Filter(nil)
	w.Run(100 * ms)
	return packets
}

func TestForgeriesAndReplaysAreCounted(t *testing.T) {
	w, a, b := homes(t, 1, fair)
	packets, usual := w.record(a, b), b.links[0].routes[direct].addr
	stranger := wire.Addr{AddrPort: netip.MustParseAddrPort("203.0.113.9:9")}
	var want Dropped
	for _, p := range packets {
		b.receive(usual, bytes.Clone(p))
		b.receive(stranger, bytes.Clone(p))
		want.Replayed += 2
	}
	for i := range packets[0] {
		p := bytes.Clone(packets[0])
		p[i] ^= 0x10
		b.receive(usual, p)
	}
	want.Malformed, want.Forged = 1, uint64(len(packets[0])-1)

	passedOn := append(make([]byte, relay.HeaderSize), packets[0]...)
	relay.PutHeader(passedOn, 77)
	b.receive(b.node.addr, passedOn)
	want.Forged++

	a.receive(a.links[0].routes[direct].addr, bytes.Clone(packets[0]))
	if b.Dropped() != want || a.Dropped() != (Dropped{Forged: 1}) {
		t.Errorf("dropped %+v, want %+v; of a reflection, %+v", b.Dropped(), want, a.Dropped())
	}

	a.Remove(b.self)
	b.Remove(a.self)
	introduce(t, w.Now(), a.Router, b.Router)
	b.receive(usual, packets[0])
	if b.Dropped().Forged != want.Forged+1 {
		t.Error("a packet of the earlier link was not refused")
	}
}

func TestRacedCopiesRedirectNothing(t *testing.T) {
	for _, nat := range []simnet.NAT{simnet.PortRestricted, simnet.Symmetric} {
		w, a, b := match(t, 1, fair, nat, nat)
		want := b.route(a)
		stranger := w.Add(simnet.Public, func(wire.Addr, []byte) {})
		w.Filter(func(from, _ *simnet.Machine, datagram []byte) bool {
			if _, inner, ok := relay.Unwrap(datagram); ok && datagram[0] == wire.KindRelayed {
				datagram = inner
			}
			if from == a.machine && datagram[0] == wire.KindSealed {
				copied := bytes.Clone(datagram)
				w.NewTimer(func() { b.receive(wire.Addr{AddrPort: stranger.Local()}, copied) }).Reset(w.Now() + 20*ms)
			}
			return true
		})
		if w.RunUntil(func() bool { return a.route(b) != want || b.route(a) != want }, 10*time.Second) {
			t.Errorf("%v: the route changed", nat)
		}
		if packets, _ := w.rate(b.machine, stranger, 10); packets > 4 || max(a.worstGap, b.worstGap) > tick {
			t.Errorf("%v: the stranger gets %.1f packets a second; gaps %v, %v", nat, packets, a.worstGap, b.worstGap)
		}
		if heard := b.links[0].heardOn(w.Now()); want == Relay && heard&(1<<direct) != 0 {
			t.Errorf("the stranger's copies pass for a direct route")
		}
	}
}

func TestCounterOutgrowsItsThreeBytes(t *testing.T) {
	w, a, b := homes(t, 1, fair)
	for range 5 {
		l := a.links[0]
		l.counter = (l.counter/(counterSpan/4)+1)*(counterSpan/4) - 10
		w.Run(time.Second)
	}
	if b.worstGap > tick || w.Now()-b.lastGot > tick {
		t.Errorf("a gap of %v, and the last payload at %v", b.worstGap, b.lastGot)
	}
	w.wantNoDrops()
}

func FuzzReceive(f *testing.F) {
	w, a, b := homes(f, 1, fair)
	b.got = nil
	w.Filter(func(_, _ *simnet.Machine, datagram []byte) bool {
		if datagram[0] != wire.KindSealed || a.frames%60 == 0 {
			f.Add(bytes.Clone(datagram), true)
		}
		return true
	})
	w.add(simnet.Public).admit()
	w.Run(time.Second)
	f.Fuzz(func(t *testing.T, datagram []byte, fromNode bool) {
		from := b.links[0].routes[direct].addr
		if fromNode {
			from = b.node.addr
		}
		d, ok := b.Receive(w.Now(), from, bytes.Clone(datagram))
		if ok && d.Channel != Stream && !bytes.Equal(d.Payload[4:], a.payload[4:]) {
			t.Errorf("delivered %v, which nobody sent", d)
		}
		if o, err := ParseKeyShare(datagram); err == nil && !bytes.Equal(o.Append(nil), datagram) {
			t.Errorf("a key share changed on its way")
		}
	})
}

// FuzzFrame plays a member, which can seal anything.
func FuzzFrame(f *testing.F) {
	names := wire.AppendAddrPort([]byte{opAddresses, 0}, netip.MustParseAddrPort("192.168.77.2:9"))
	punch := make([]byte, punchSize-1)
	for _, body := range [][]byte{nil, names, rtc.Lite().Append([]byte{opDescription, 0, 1}), {opScan}, new(groupKey).append(nil), {opGetsCopies, 0, 0, 0, 0}, {opForward, 0, 0, 0, 1, wire.KindStream, 1}, {opForwarded, 0, 0, 0, 3, wire.KindSealed, 0}, {opSimOpen, 1, 9, 9, 0, 50}, append([]byte{opPunch}, punch...), append([]byte{opPunched}, punch...)} {
		for _, fr := range []frame{{channel: game}, {control: true}, {control: true, hasProbe: true}} {
			fr.body = body
			f.Add(fr.append(nil), true)
			f.Add(fr.append(nil), false)
		}
	}
	f.Fuzz(func(t *testing.T, plain []byte, viaNode bool) {
		w := newWorld(t, 1, fair)
		a, b := w.add(simnet.Public), w.add(simnet.Public)
		b.got = nil
		w.connect()
		b.SetHost(0, w.peers[len(plain)%2].self)
		w.Run(60 * ms)
		l := a.links[0]
		packet := l.tx.seal(append(make([]byte, headerSize), plain...), l.theirIndex, l.counter)
		l.counter++
		from := a.machine.Local()
		if viaNode {
			from, packet = w.node.Local(), append(make([]byte, relay.HeaderSize), packet...)
			relay.PutHeader(packet, a.self)
		}
		if d, ok := b.Receive(w.Now(), wire.Addr{AddrPort: from}, packet); ok &&
			(d.Channel != Stream && (d.From != a.self || len(d.Payload) > wire.MaxPayload) || !bytes.HasSuffix(plain, d.Payload)) {
			t.Errorf("delivered %v", d)
		}
		b.arm()
		w.await(a, b, Direct, 2*time.Second)
	})
}

// tap keeps the last datagram.
type tap struct {
	wire.Sockets
	last []byte
}

func (p *tap) Send(_ wire.Addr, datagram []byte) { p.last = append(p.last[:0], datagram...) }

func BenchmarkSendReceive(b *testing.B) {
	w, x, y := homes(b, 1, fair)
	var out tap
	x.out, y.out = &out, &out
	now, from := w.Now(), y.links[0].routes[direct].addr
	b.ReportAllocs()
	for b.Loop() {
		x.Send(now, y.self, game, x.payload[:])
		if _, ok := y.Receive(now, from, out.last); !ok {
			b.Fatal("not delivered")
		}
	}
}

// BenchmarkSealOpen is the floor under BenchmarkSendReceive.
func BenchmarkSealOpen(b *testing.B) {
	x, err := newBox(KeyShare{})
	if err != nil {
		b.Fatal(err)
	}
	buf := make([]byte, headerSize+1+16, 64)
	for b.Loop() {
		if _, _, ok := x.open(x.seal(buf, 0, 0), 0); !ok {
			b.Fatal("not opened")
		}
	}
}
