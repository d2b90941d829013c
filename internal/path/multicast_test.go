package path

import (
	"bytes"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

// hall is a speaker that is linked to each of its listeners, and multicasts numbered payloads to them.
type hall struct {
	*world
	speaker   *peer
	listeners []*peer
	named     []wire.ID
	payload   []byte
	sent      uint32
	paced     bool // it sends all that there is room for, and not one payload a tick
}

func newHall(t testing.TB, c emulate.Conditions, listeners int) *hall {
	h := &hall{world: newWorld(t, 1, c), payload: make([]byte, 30)}
	h.speaker = h.add(simnet.PortRestricted)
	h.speaker.admit()
	for range listeners {
		p := h.add(simnet.PortRestricted)
		p.admit()
		introduce(t, h.Now(), h.speaker.Router, p.Router)
		p.arm()
		h.listeners, h.named = append(h.listeners, p), append(h.named, p.self)
	}
	var timer *simnet.Timer
	timer = h.NewTimer(func() {
		if !h.paced {
			h.speaker.Multicast(h.Now(), h.named, game, h.next())
		}
		for h.paced && h.speaker.MulticastRoom(h.Now(), game) > 0 {
			h.speaker.MulticastPaced(h.Now(), h.named, game, h.next())
		}
		h.speaker.arm()
		timer.Reset(h.Now() + tick)
	})
	timer.Reset(0)
	return h
}

func (h *hall) next() []byte {
	h.sent++
	be.PutUint32(h.payload, h.sent)
	return h.payload
}

// shares lets time pass, and returns how much of what was sent meanwhile each listener has got.
func (h *hall) shares(d time.Duration) (shares []float64) {
	from := h.sent
	h.Run(d)
	to := h.sent
	h.Run(300 * ms)
	for _, p := range h.listeners {
		got := 0
		for n := from + 1; n <= to; n++ {
			got += int(bit(p.got[[2]uint32{uint32(h.speaker.self), n}], 1))
		}
		shares = append(shares, float64(got)/float64(to-from))
	}
	return shares
}

func (h *hall) wantAll(d time.Duration) {
	h.t.Helper()
	for i, share := range h.shares(d) {
		if share != 1 {
			h.t.Errorf("at %v listener %d has got %.2f of the payloads", h.Now(), i, share)
		}
	}
}

// wantCopied demands that the listeners from one on get a payload each tick, and hardly any packet of their own.
func (h *hall) wantCopied(first int) {
	h.t.Helper()
	before := h.relay.Stats().Copies
	packets, _ := h.rate(h.speaker.machine, h.listeners[first].machine, 2)
	if copies := int(h.relay.Stats().Copies - before); packets > 3 || copies < 119*(len(h.listeners)-first) {
		h.t.Errorf("at %v a listener is sent %.0f packets a second, and the node has made %d copies", h.Now(), packets, copies)
	}
}

func isCopyRequest(datagram []byte) bool {
	return datagram[0] == wire.KindRelay && relay.Op(datagram[1]) > relay.OpBound && !relay.IsCopied(datagram)
}

func TestMulticastReachesEachOnceAndOnlyThoseNamed(t *testing.T) {
	h := newHall(t, fair, 12)
	h.payload = make([]byte, wire.MaxPayload)
	h.Run(300 * ms)
	h.wantAll(3 * time.Second) // across the change from their own packets to copies
	h.wantCopied(0)
	h.named = h.named[1:]
	if shares := h.shares(time.Second); shares[0] != 0 || shares[1] != 1 {
		t.Errorf("with the first not named, the shares are %v", shares)
	}
	h.wantNoDrops()
}

func TestMulticastFallsBack(t *testing.T) {
	for name, spoil := range map[string]func(h *hall){
		"a node that cannot copy": func(h *hall) {
			h.Filter(func(_, _ *simnet.Machine, datagram []byte) bool { return !isCopyRequest(datagram) })
		},
		"no node":          func(h *hall) { h.Filter(func(from, _ *simnet.Machine, _ []byte) bool { return from != h.node }) },
		"a budget is gone": func(h *hall) { h.relay.Ration(true) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHall(t, fair, 4)
			h.Run(3 * time.Second)
			spoil(h)
			h.Run(2 * time.Second)
			copies := h.relay.Stats().Copies
			h.wantAll(20 * time.Second)
			if packets, _ := h.rate(h.speaker.machine, h.node, 8); name != "no node" && (packets > 5 || h.relay.Stats().Copies != copies) {
				t.Errorf("the node is still sent %.1f packets a second", packets)
			}
			h.Filter(nil)
			h.relay.Ration(false)
			h.wantAll(5 * time.Second)
			h.wantCopied(0)
		})
	}
}

func TestMulticastServesOneThatTheNodeDoesNotReach(t *testing.T) {
	h := newHall(t, fair, 5)
	h.Run(3 * time.Second)
	h.Shape(h.node, h.listeners[0].machine, dead)
	h.Run(2 * time.Second)
	h.wantAll(3 * time.Second)
	h.wantCopied(1)
}

func TestRemovalReplacesTheGroupKey(t *testing.T) {
	h := newHall(t, fair, 5)
	h.Run(3 * time.Second)
	gone := h.listeners[0]
	h.speaker.Remove(gone.self)
	h.listeners, h.named = h.listeners[1:], h.named[1:]
	before := h.Sent(h.speaker.machine, h.listeners[0].machine).Packets
	h.wantAll(2 * rekeyTime)
	if n := h.Sent(h.speaker.machine, h.listeners[0].machine).Packets - before; n > 8 {
		t.Errorf("the change of key took %d packets to one listener", n)
	}
	for _, had := range gone.links[0].subscription.keys {
		if had.secret == h.speaker.group.key.secret {
			t.Error("the member that was removed has the key in use")
		}
	}
}

func TestCopiesCannotBeForgedOrReplayed(t *testing.T) {
	h := newHall(t, fair, 3)
	victim, rogue := h.listeners[0], h.listeners[1]
	var last []byte
	h.Filter(func(_, to *simnet.Machine, datagram []byte) bool {
		if datagram[0] == wire.KindRelay && relay.IsCopied(datagram) && to == victim.machine {
			last = bytes.Clone(datagram)
		}
		return true
	})
	h.Run(3 * time.Second)
	h.named = nil
	h.Run(time.Second)
	if _, ok := victim.Receive(h.Now(), victim.node.addr, bytes.Clone(last)); ok || victim.Dropped().Replayed != 1 {
		t.Errorf("a copy was taken twice: %+v", victim.Dropped())
	}

	// Another listener has the key. The node names it as the sender, and it cannot sign for the node.
	const serial = 1 << 20
	had := len(victim.got)
	forged := relay.Copy{Serial: serial, To: relay.Mask{1}, Body: rogue.links[0].subscription.keys[0].seal(nil, serial, game, []byte("fake"))}
	introduce(t, h.Now(), rogue.Router, victim.Router)
	rogue.machine.Send(rogue.node.addr, relay.List(nil, rogue.node.key, 0, []wire.ID{victim.self}))
	rogue.machine.Send(rogue.node.addr, forged.Build(nil, rogue.node.key))
	h.Run(time.Second)
	if from := wire.ID(be.Uint32(last[6:])); from != rogue.self {
		t.Fatalf("the forgery came from %d", from)
	}
	be.PutUint32(last[6:], uint32(h.speaker.self))
	if _, ok := victim.Receive(h.Now(), victim.node.addr, last); ok || len(victim.got) != had {
		t.Error("a listener has passed for the speaker")
	}
}

func TestMulticastRoomFollowsTheUplinkAndTheNodesLimit(t *testing.T) {
	const rate = 50_000
	for name, limit := range map[string]func(h *hall){
		"uplink": func(h *hall) {
			h.Shape(h.speaker.machine, h.node, emulate.Conditions{Delay: fair.Delay, Rate: rate, Queue: time.Second})
		},
		"node": func(h *hall) { h.relay.Limit(rate * len(h.listeners)) },
	} {
		h := newHall(t, fair, 16)
		limit(h)
		h.Run(3 * time.Second)
		h.paced, h.payload = true, make([]byte, 500)
		h.Run(15 * time.Second)
		before := h.sent
		shares := h.shares(10 * time.Second)
		sent := float64(h.sent-before) * 500 / 10.3
		if sent < rate/2 || sent > rate*1.3 || shares[0] < 0.7 || shares[15] < 0.7 {
			t.Errorf("%s: %.0f bytes a second are sent, and these shares arrive: %.2f", name, sent, shares)
		}
	}
}

func TestMulticastDoesNotAllocate(t *testing.T) {
	h := newHall(t, fair, 4)
	h.Run(5 * time.Second)
	for _, p := range h.peers {
		p.got = nil
	}
	if n := testing.AllocsPerRun(5, func() { h.Run(100 * ms) }); n != 0 {
		t.Errorf("%v allocations in six ticks", n)
	}
}
