package tunnel

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
)

func TestEachProgramHasItsOwnSource(t *testing.T) {
	r := newRig(t)
	sources := map[netip.AddrPort]bool{}
	for range 2 {
		_, mouth := r.join()
		programs := []*net.UDPConn{listen(t, 0), listen(t, 0)}
		for _, size := range []int{0, 1, pieceSize + 1, maxSize} {
			for _, program := range programs {
				sources[r.exchange(program, mouth, size)] = true
			}
		}
	}
	if len(sources) != 4 {
		t.Errorf("four programs had the sources %v", sources)
	}
}

func TestDatagramsWaitForNoTick(t *testing.T) {
	r := newRig(t)
	_, mouth := r.join()
	program := listen(t, 0)
	trips := make([]time.Duration, 201)
	for i := range trips {
		began := time.Now()
		r.exchange(program, mouth, 100)
		trips[i] = time.Since(began)
	}
	slices.Sort(trips)
	median := trips[len(trips)/2]
	if t.Log("the median round trip is", median); median > time.Second/time.Duration(rules.TickRate)/4 {
		t.Error("that is over a quarter of a tick")
	}
}

func TestOnlyThePortMayAnswer(t *testing.T) {
	r := newRig(t)
	_, mouth := r.join()
	program := listen(t, 0)
	send(t, listen(t, 0), r.exchange(program, mouth, 1), []byte("from another port"))
	r.exchange(program, mouth, 1)
}

func TestAGuestHearsOnlyTheHostAndOnlyOnItsFlows(t *testing.T) {
	program := listen(t, 0)
	g := &guest{socket: listen(t, 0), flows: flows{{number: 1, program: addressOf(program)}}}
	g.receive(time.Now(), hostPeer+1, piecesOf(label{flow: 1}, []byte("from a guest"))[0])
	g.receive(time.Now(), hostPeer, piecesOf(label{flow: 2}, []byte("unasked"))[0])
	g.receive(time.Now(), hostPeer, piecesOf(label{flow: 1}, []byte("right"))[0])
	expect(t, program, []byte("right"))
}

func TestTheGameMayStartLate(t *testing.T) {
	r := newRig(t)
	_, mouth := r.join()
	program := listen(t, 0)
	source := r.exchange(program, mouth, 1)
	r.game.Close()
	sent := time.Now()
	send(t, program, mouth, []byte("to nobody"))
	r.until("it to be refused", func() bool { return r.host.guests[1].flows[0].used.After(sent) })
	r.game = listen(t, r.host.config.Port)
	if again := r.exchange(program, mouth, 1); again != source {
		t.Errorf("the source has moved from %v to %v", source, again)
	}
}

func TestAnIdleFlowEndsAndBeginsAgain(t *testing.T) {
	r := newRig(t)
	_, mouth := r.join()
	program := listen(t, 0)
	r.exchange(program, mouth, 1)
	r.host.sweep(time.Now().Add(flowPatience))
	r.until("the flow to end", func() bool { return len(r.host.guests[1].flows) == 0 })
	r.exchange(program, mouth, 1)
}

func TestGuestsComeAndGo(t *testing.T) {
	r := newRig(t)
	program := listen(t, 0)
	for range 3 {
		g, mouth := r.join()
		r.exchange(program, mouth, 1)
		if err := g.stop(); err != nil {
			t.Fatal(err)
		}
		r.until("its flows to end", func() bool { return len(r.host.guests) == 0 })
	}
}

func TestTheFarEndStaysWhenTheRoleMoves(t *testing.T) {
	r := newRig(t)
	first, mouth := r.join()
	program := listen(t, 0)
	source := r.exchange(program, mouth, 1)
	r.until("the role to move", func() bool {
		_ = r.host.room.HandOver(1) // it fails until the guest can take over, and after
		return r.host.room.Lobby().Host == 1
	})
	second, secondMouth := r.join()
	r.exchange(program, secondMouth, 1)
	if again := r.exchange(program, mouth, 1); again != source {
		t.Errorf("the source has moved from %v to %v", source, again)
	}

	if err := r.stop(); err != nil {
		t.Fatal(err)
	}
	for _, g := range []running{first, second} {
		if err := g.wait(); !errors.Is(err, ErrHostGone) || !strings.Contains(err.Error(), "closed") {
			t.Errorf("a guest ended with %v", err)
		}
	}
}

func TestARoomWithoutItsHostIsNoTunnel(t *testing.T) {
	// Another room's node outlives the tunnel's host.
	other, err := p2p.Host(t.Context(), local.options(), rules)
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	c := local
	_, c.Options.Rendezvous, _ = strings.Cut(other.Code(), "@")
	r := &rig{t: t, running: start(t, c, Host)}
	lingerer, err := p2p.Join(t.Context(), c.options(), r.said)
	if err != nil {
		t.Fatal(err)
	}
	defer lingerer.Close()
	if err := r.stop(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(patience); seated(lingerer.Lobby(), hostPeer) && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	// The node knows no such room until the lingerer has registered.
	g := r.tryJoin(c)
	for deadline := time.Now().Add(patience); g.said == "" && errors.Is(g.wait(), p2p.ErrNoRoom) && time.Now().Before(deadline); {
		g = r.tryJoin(c)
	}
	if g.said != "" || !errors.Is(g.wait(), ErrHostGone) {
		t.Errorf("a guest said %q, and ended with %v", g.said, g.stop())
	}
}

func TestAGuestChoosesItsPort(t *testing.T) {
	r := newRig(t)
	holder := listen(t, 0)
	c := local
	c.Port = addressOf(holder).Port()
	if err := r.tryJoin(c).stop(); !errors.Is(err, ErrPort) {
		t.Errorf("a port in use gave %v", err)
	}
	holder.Close()
	if g := r.tryJoin(c); g.said != addressOf(holder).String() {
		t.Errorf("the guest is at %q", g.said)
	}
}
