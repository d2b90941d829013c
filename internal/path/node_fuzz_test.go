package path

import (
	"crypto/hmac"
	"crypto/sha256"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

// No mutation gets past the MAC of a node's reply or copy, so here the node signs whatever the fuzzer makes.
func FuzzSignedByTheNode(f *testing.F) {
	const fullMAC, shortMAC = 16, 8
	for about := range uint32(4) {
		bound := be.AppendUint32(be.AppendUint64(be.AppendUint64([]byte{byte(relay.OpBound)}, 1<<40), 7), about)
		for _, address := range []string{"198.18.0.9:9", "[2001:db8::1]:9"} {
			a := netip.MustParseAddrPort(address)
			f.Add(wire.AppendAddrPort(wire.AppendAddrPort(slices.Clone(bound), a), a))
		}
		f.Add(append(be.AppendUint32([]byte{byte(relay.OpCopied), 0, 0, 0, 1}, about), make([]byte, 2+tagSize)...))
	}
	f.Add([]byte{byte(relay.OpReceipt), 0, 0, 0, 1, 0, 1})
	f.Fuzz(func(t *testing.T, message []byte) {
		w := newWorld(t, 1, fair)
		a, b := w.add(simnet.Public), w.add(simnet.Public)
		w.connect()
		w.await(a, b, Direct, 2*time.Second)

		ticket := relay.Ticket{Session: 1}
		b.SetTicket(w.Now(), ticket)
		datagram := append([]byte{wire.KindRelay}, message...)
		mac := hmac.New(sha256.New, ticket.Secret[:])
		mac.Write(datagram)
		for _, size := range []int{fullMAC, shortMAC} {
			if d, ok := b.Receive(w.Now(), b.node.addr, slices.Concat(datagram, mac.Sum(nil)[:size])); ok {
				t.Errorf("delivered %v, which no member sent", d)
			}
		}
		b.arm()
		w.Run(time.Second)
		if route := b.Link(w.Now(), a.self).Route; route != Direct {
			t.Errorf("the node has moved a direct link to %v", route)
		}
	})
}
