package path

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

func TestNATPairs(t *testing.T) {
	for x := simnet.Public; x <= simnet.Symmetric; x++ {
		for y := x; y <= simnet.Symmetric; y++ {
			t.Run(fmt.Sprint(x, "+", y), func(t *testing.T) {
				want := Direct
				if y == simnet.Symmetric && x >= simnet.PortRestricted {
					want = Relay
				}
				w := newWorld(t, 1, fair)
				a, b := w.add(x), w.add(y)
				w.Run(100 * ms)
				w.connect()
				w.await(a, b, Relay, 0)
				w.play(tick)
				w.await(a, b, want, 400*ms)
				w.Run(5 * time.Second)
				w.await(a, b, want, 0)
				if missing := int(a.frames) - len(b.got); missing > 4 {
					t.Errorf("%d frames are missing, more than are in flight", missing)
				}
				rtt := map[Route]time.Duration{Direct: 50 * ms, Relay: 100 * ms}[want]
				if got := a.Link(w.Now(), b.self).RTT; (got - rtt).Abs() > ms {
					t.Errorf("round trip %v, want %v", got, rtt)
				}
				w.wantNoDrops()
			})
		}
	}
}

func TestNeighboursMeetOnTheirLAN(t *testing.T) {
	w := newWorld(t, 1, fair)
	a, b := w.add(simnet.Symmetric), &peer{}
	w.launch(b, w.AddBeside(a.machine, b.receive))
	w.connect()
	w.await(a, b, Direct, 500*ms)
	if got := a.Link(w.Now(), b.self).RTT; got > 2*ms {
		t.Errorf("round trip %v on a LAN", got)
	}
}

func TestHarshStart(t *testing.T) {
	const seeds = 100
	var bound, punched time.Duration
	for seed := range uint64(seeds) {
		w := newWorld(t, seed, emulate.Conditions{Delay: 100 * ms, Jitter: 10 * ms, Loss: 0.2})
		a, b := w.add(simnet.PortRestricted), w.add(simnet.PortRestricted)
		w.Run(600 * ms) // as libp2p's handshake would take
		start := w.Now()
		w.connect()
		w.play(tick)
		if !w.RunUntil(func() bool { return a.Node(w.Now()).Bound }, time.Second) {
			t.Fatalf("seed %d: not bound", seed)
		}
		bound += w.Now() - start
		w.await(a, b, Direct, 4*time.Second)
		punched += w.Now() - start
	}
	t.Logf("on average bound after %v, direct after %v", bound/seeds, punched/seeds)
	if bound/seeds > 300*ms || punched/seeds > time.Second {
		t.Error("too slow")
	}
}

func TestPunchingIsSlowButNeverEnds(t *testing.T) {
	w := newWorld(t, 1, fair)
	a, b := w.add(simnet.PortRestricted), w.add(simnet.PortRestricted)
	w.shapeBoth(a.machine, b.machine, dead)
	w.connect()
	if packets, _ := w.rate(a.machine, b.machine, 120); packets > 0.6 {
		t.Errorf("%.1f punches a second", packets)
	}
	w.shapeBoth(a.machine, b.machine, fair)
	w.await(a, b, Direct, 10*time.Second)
}

func TestNamedAddressGetsFewPackets(t *testing.T) {
	w := newWorld(t, 1, fair)
	bystander := w.Add(simnet.Public, func(wire.Addr, []byte) {})
	a, b := w.add(simnet.Symmetric), &peer{}
	w.launch(b, w.Add(simnet.Symmetric, b.receive), bystander.Local(), bystander.Local())
	w.connect()
	w.Run(5 * time.Minute)
	if n := w.Sent(a.machine, bystander).Packets; n == 0 || n > namedPunches {
		t.Errorf("%d packets to a named address, want 1 to %d", n, namedPunches)
	}
}

func TestPunchable(t *testing.T) {
	r := newWorld(t, 1, fair).add(simnet.PortRestricted)
	for text, want := range map[string]bool{
		"192.168.77.2:9": true, "[2001:db8::1]:9": true,
		"192.168.77.2:0": false, "127.0.0.1:9": false, "0.0.0.0:9": false, "169.254.1.1:9": false,
		"224.0.0.1:9": false, "255.255.255.255:9": false,
		r.node.addr.AddrPort.String(): false, r.local[0].String(): false,
	} {
		if got := r.punchable(netip.MustParseAddrPort(text)); got != want {
			t.Errorf("punchable(%s) = %v", text, got)
		}
	}
}

func TestMemberCannotAimUsAtABystander(t *testing.T) {
	w := newWorld(t, 1, fair)
	bystander := w.Add(simnet.Public, func(wire.Addr, []byte) {})
	a, b := w.add(simnet.Symmetric), w.add(simnet.Symmetric)
	w.connect()
	w.play(tick)
	// b answers punches that it never saw, in the bystander's name.
	for token := range uint64(100) {
		answer := be.AppendUint16(be.AppendUint64([]byte{opPunched}, token), 0)
		packet := b.links[0].seal(w.Now(), &frame{control: true, body: answer})
		a.receive(wire.Addr{AddrPort: bystander.Local()}, packet[relay.HeaderSize:])
		w.Run(10 * ms)
	}
	if n := w.Sent(a.machine, bystander).Packets; n > fewPunches || a.route(b) != Relay {
		t.Errorf("%d packets to the bystander, and the route is %v", n, a.route(b))
	}
}
