package doctor

import (
	"crypto/rand"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pion/stun/v2"
	"go.uber.org/goleak"

	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/internal/socket"
	"github.com/tandem/tandem/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type filter func(from wire.Addr, datagram []byte) bool

// serve runs a node's relay, which hears only what passes.
func serve(t *testing.T, passes filter) signalling.Address {
	var mu sync.Mutex
	var r *relay.Relay
	mu.Lock()
	defer mu.Unlock()
	l, err := socket.Serve(netip.MustParseAddrPort("127.0.0.1:0"), wire.ConnLimits{Conns: 9, PerSource: 9}, func(from wire.Addr, datagram []byte) {
		mu.Lock()
		defer mu.Unlock()
		if passes(from, datagram) {
			r.Receive(0, from, datagram)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	r = relay.New(rand.Reader, l)
	return signalling.Address{Host: "127.0.0.1", Port: l.LocalAddr().Port()}
}

func TestExamine(t *testing.T) {
	all := func(wire.Addr, []byte) bool { return true }
	none := func(wire.Addr, []byte) bool { return false }
	tcp := func(from wire.Addr, _ []byte) bool { return from.TCP }
	udp := func(from wire.Addr, _ []byte) bool { return !from.TCP }
	onlySTUN := func(_ wire.Addr, b []byte) bool { return wire.IsSTUN(b) }
	var cases sync.WaitGroup
	defer cases.Wait()
	for advice, c := range map[string]struct {
		node, server filter
		udp, tcp     bool
		nat          NAT
	}{
		"on your own network":       {all, all, true, true, NoNAT},
		"or try another.":           {all, none, true, true, NoNAT},
		"does not answer on TCP":    {udp, all, true, false, NoNAT},
		"UDP is blocked":            {tcp, none, false, true, UnknownNAT},
		"open its port for UDP":     {tcp, all, false, true, NoNAT},
		"not a Tandem node's":       {onlySTUN, all, false, false, NoNAT},
		"The node does not answer,": {none, none, false, false, UnknownNAT},
	} {
		cases.Go(func() {
			r, err := Examine(t.Context(), serve(t, c.node), []signalling.Address{serve(t, c.server)})
			if err != nil || r.UDP != c.udp || r.TCP != c.tcp || r.NAT != c.nat || !strings.Contains(strings.Join(r.Advice, " "), advice) ||
				strings.HasPrefix(r.PublicAddress, "127.0.0.1:") != (c.nat == NoNAT) {
				t.Errorf("want %q, got %v and\n%v", advice, err, r)
			}
		})
	}
}

func TestKindsOfNAT(t *testing.T) {
	// Each pair is a server, and what it sees.
	for sightings, want := range map[string]NAT{
		"192.0.2.1:1 10.0.0.2:5":                                    NoNAT,
		"192.0.2.1:1 203.0.113.1:5":                                 UnknownNAT,
		"192.0.2.1:1 203.0.113.1:5 192.0.2.1:2 203.0.113.1:5":       UnknownNAT,
		"192.0.2.1:1 203.0.113.1:5 192.0.2.2:1 203.0.113.1:5":       Cone,
		"192.0.2.1:1 203.0.113.1:5 192.0.2.1:2 203.0.113.1:6":       Symmetric,
		"10.0.0.3:1 10.0.0.2:5 192.0.2.2:1 203.0.113.1:5":           UnknownNAT,
		"192.0.2.1:1 203.0.113.1:5 [2001:db8::1]:1 [2001:db8::2]:5": UnknownNAT,
	} {
		var targets []target
		for words := strings.Fields(sightings); len(words) > 0; words = words[2:] {
			targets = append(targets, target{addr: wire.Addr{AddrPort: netip.MustParseAddrPort(words[0])}, public: netip.MustParseAddrPort(words[1])})
		}
		var r Report
		if r.conclude(targets, []netip.Addr{netip.MustParseAddr("10.0.0.2")}, 5); r.NAT != want || r.IPv6 != strings.Contains(sightings, "[") {
			t.Errorf("%s: %+v", sightings, r)
		}
	}
}

func FuzzHear(f *testing.F) {
	f.Add([]byte{wire.KindRelay, byte(relay.OpChallenge), 9: 8, 17: 0})
	id := stun.NewTransactionIDSetter([stun.TransactionIDSize]byte{7: 7})
	for _, value := range [][]byte{{}, {0, 1, 0, 0, 1, 2, 3, 4}} {
		f.Add(stun.MustBuild(id, stun.BindingSuccess, stun.RawAttribute{Type: stun.AttrXORMappedAddress, Value: value}).Raw)
	}
	f.Fuzz(func(t *testing.T, datagram []byte) {
		var asked target
		if asked.hear(time.Second, 7, datagram); asked.rtt < 0 || asked.rtt > time.Second {
			t.Fatalf("a round trip of %v", asked.rtt)
		}
	})
}
