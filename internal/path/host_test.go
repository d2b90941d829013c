package path

import (
	"bytes"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

// hostAndGuests returns a room of three, of which only the guests play.
func hostAndGuests(t testing.TB, seed uint64, nat simnet.NAT) (w *world, host, a, b *peer) {
	w = newWorld(t, seed, fair)
	host, a, b = w.add(simnet.Public), w.add(nat), w.add(nat)
	w.start()
	host.frame.Stop()
	w.setHost(host.self)
	w.Run(12*time.Second + time.Duration(seed)*37*ms)
	a.worstGap, b.worstGap = 0, 0
	return w, host, a, b
}

func (w *world) setHost(id wire.ID) {
	for _, p := range w.peers {
		p.SetHost(w.Now(), id)
		p.arm()
	}
}

func TestHostCoversACutWithNoNode(t *testing.T) {
	for seed := range uint64(14) {
		w, host, a, b := hostAndGuests(t, seed, simnet.PortRestricted)
		w.node.Remove()
		w.holds(a, b, Direct, 3*time.Second)
		w.shapeBoth(a.machine, b.machine, dead)
		w.await(a, b, Host, time.Second)
		w.holds(a, b, Host, 5*time.Second)
		if rtt := a.Link(w.Now(), b.self).RTT; (rtt - 100*ms).Abs() > ms {
			t.Errorf("seed %d: a round trip of %v", seed, rtt)
		}
		w.shapeBoth(a.machine, b.machine, fair)
		w.await(a, b, Direct, 3*time.Second)
		if gap := max(a.worstGap, b.worstGap); gap > 141*ms { // the most that stalls no frame
			t.Errorf("seed %d: a gap of %v", seed, gap)
		}
		w.Run(time.Second)
		if packets, _ := w.rate(host.machine, b.machine, 10); packets > 5 {
			t.Errorf("seed %d: the host still sends %.1f packets a second", seed, packets)
		}
		w.wantNoDrops()
	}
}

func TestHostIsChosenByMeasurement(t *testing.T) {
	w, host, a, b := hostAndGuests(t, 1, simnet.Symmetric)
	w.await(a, b, Host, 5*time.Second)
	w.wantReason(a, b, SymmetricNATs)
	w.shapeBoth(host.machine, a.machine, emulate.Conditions{Delay: 55 * ms})
	w.await(a, b, Relay, 15*time.Second)
	w.holds(a, b, Relay, time.Minute)
	w.shapeBoth(host.machine, a.machine, fair)
	w.await(a, b, Host, time.Minute)

	a.worstGap = 0
	w.setHost(wire.Node)
	if w.holds(a, b, Relay, 10*time.Second); a.worstGap > 2*tick {
		t.Errorf("a gap of %v when the host stepped down", a.worstGap)
	}
}

func TestForwardingAllocatesNothing(t *testing.T) {
	w, host, a, b := hostAndGuests(t, 1, simnet.Symmetric)
	w.await(a, b, Host, 5*time.Second)
	host.got, a.got, b.got = nil, nil, nil
	if n := testing.AllocsPerRun(1, func() { w.Run(10 * time.Second) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestGuestsMeetWithNoNode(t *testing.T) {
	w, host, a, b := hostAndGuests(t, 1, simnet.PortRestricted)
	w.node.Remove()
	a.Remove(b.self)
	b.Remove(a.self)
	w.Run(time.Minute)
	piece := bytes.Repeat([]byte{7}, wire.MaxPayload)
	send := func(want int) {
		t.Helper()
		a.Send(w.Now(), b.self, Stream, piece)
		w.Run(60 * ms)
		if len(b.pieces) != want || b.pieces[want-1].From != a.self || !bytes.Equal(b.pieces[want-1].Payload, piece) || len(host.pieces) > 0 {
			t.Fatalf("%d pieces came, want %d; the host took %d", len(b.pieces), want, len(host.pieces))
		}
	}
	send(1)
	w.shapeBoth(a.machine, b.machine, dead)
	introduce(t, w.Now(), a.Router, b.Router)
	w.await(a, b, Host, time.Second)
	send(2)
	w.shapeBoth(a.machine, b.machine, fair)
	w.await(a, b, Direct, 5*time.Second)
}

func TestOnlyTheHostForwards(t *testing.T) {
	for name, spoil := range map[string]func(now time.Duration, host, a, b *peer){
		"it does not know that it hosts": func(now time.Duration, host, _, _ *peer) { host.SetHost(now, wire.Node) },
		"the receiver names another":     func(now time.Duration, _, a, b *peer) { b.SetHost(now, a.self) },
		"its link is not accepted": func(_ time.Duration, host, _, b *peer) {
			host.byID[b.self].accepted = false
		},
	} {
		w, host, a, b := hostAndGuests(t, 1, simnet.PortRestricted)
		w.node.Remove()
		a.Remove(b.self)
		spoil(w.Now(), host, a, b)
		a.Send(w.Now(), b.self, Stream, []byte("hello"))
		if w.Run(time.Second); len(b.pieces) > 0 {
			t.Errorf("%s, and yet the piece came", name)
		}
	}
}

// In a large room a standby is probed too seldom to be measured soon on a lossy link.
func TestAHostThatIsReachedByTheRelayIsNoShortcut(t *testing.T) {
	w := newWorld(t, 1, fair)
	host, a, b := w.add(simnet.Symmetric), w.add(simnet.Symmetric), w.add(simnet.Symmetric)
	w.start()
	w.setHost(host.self)
	w.Run(12 * time.Second)
	links := []*link{a.byID[b.self], b.byID[a.self]}
	for step := range 800 {
		for _, l := range links {
			l.routes[relayed].gauge = gauge{}
			if step < 100 { // as if the relay had lost all for a second
				l.avoids = 0
				l.activate(w.Now(), hosted)
			}
		}
		w.Run(10 * ms)
	}
	w.holds(a, b, Relay, 10*time.Second)
}
