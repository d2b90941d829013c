package path

import (
	"bytes"
	"testing"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

func TestLaunch(t *testing.T) {
	w := newWorld(t, 1, fair)
	a, blocked := w.add(simnet.Public), w.add(simnet.UDPBlocked)
	a.Send(0, wire.Node, Stream, []byte("hello"))
	w.Run(50 * ms)
	if got, want := a.Node(w.Now()), (NodeStats{Answered: true, RTT: 50 * ms, Public: a.machine.Local()}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if len(a.pieces) != 1 || a.pieces[0].From != wire.Node || string(a.pieces[0].Payload) != "hello" {
		t.Errorf("the node's echo came as %v", a.pieces)
	}
	a.admit()
	w.Run(25 * ms)
	if w.relay.Stats().Bound != 1 {
		t.Error("the bind took more than half a round trip")
	}
	if got := blocked.Node(w.Now()); got != (NodeStats{}) {
		t.Errorf("without UDP: %+v", got)
	}
}

func TestNodeRestart(t *testing.T) {
	w, a, b := match(t, 1, fair, simnet.Symmetric, simnet.Symmetric)
	w.relay = relay.New(w.entropy, w.node)
	w.Run(150 * ms)
	for _, p := range w.peers {
		if n := p.Node(w.Now()); !n.Rejected || n.Bound {
			t.Fatalf("after the restart: %+v", n)
		}
		p.admit()
	}
	w.Run(150 * ms)
	if n := a.Node(w.Now()); n.Rejected || !n.Bound || w.Now()-b.lastGot > tick {
		t.Errorf("with a new ticket: %+v, last payload at %v", n, b.lastGot)
	}
}

func TestOffPathForgerCannotUnbind(t *testing.T) {
	w, a, _ := homes(t, 1, fair)
	refusal := be.AppendUint32(be.AppendUint64([]byte{wire.KindRelay, byte(relay.OpRefused)}, 7), a.ticket.Session)
	challenge := be.AppendUint64(be.AppendUint64([]byte{wire.KindRelay, byte(relay.OpChallenge)}, 7), 7)
	a.receive(a.node.addr, refusal)
	a.receive(a.node.addr, challenge)
	a.receive(wire.Addr{AddrPort: a.local[0]}, []byte{wire.KindStream, 1})
	if n := a.Node(w.Now()); n.Rejected || !n.Bound || a.Dropped() != (Dropped{Forged: 3}) || len(a.pieces) > 0 {
		t.Errorf("%+v, %+v, %v", n, a.Dropped(), a.pieces)
	}
}

func TestStreamIsSealedOnceItCanBe(t *testing.T) {
	w := newWorld(t, 1, fair)
	a, b := w.add(simnet.Symmetric), w.add(simnet.Symmetric)
	b.admit()
	w.Run(200 * ms)
	piece, exposed, binds := bytes.Repeat([]byte("quic"), wire.MaxPayload/4), false, 0
	w.Filter(func(from, _ *simnet.Machine, datagram []byte) bool {
		exposed = exposed || bytes.Contains(datagram, piece[:32])
		if from == a.machine && datagram[0] == wire.KindRelay {
			binds++
			return binds > 2 // so that the first piece gets there before any bind
		}
		return true
	})
	send := func(ch Channel, wantPieces int, wantExposed bool) {
		t.Helper()
		exposed = false
		a.Send(w.Now(), b.self, ch, piece)
		w.Run(300 * ms)
		if len(b.pieces) != wantPieces || exposed != wantExposed {
			t.Fatalf("%d pieces, in the clear: %v", len(b.pieces), exposed)
		}
		if d := b.pieces[wantPieces-1]; d.From != a.self || !bytes.Equal(d.Payload, piece) {
			t.Fatalf("got %v", d)
		}
	}
	a.admit()
	send(Stream, 1, true)
	send(game, 1, false)
	introduce(t, w.Now(), a.Router, b.Router)
	send(Stream, 2, true)
	send(Stream, 3, false)
}
