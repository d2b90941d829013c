package path

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/rtc"
	"github.com/tandem/tandem/internal/simnet"
	"github.com/tandem/tandem/internal/wire"
)

// page is a browser's platform whose channels open to the node alone.
type page struct {
	wire.Sockets
	node   netip.AddrPort
	dialed []wire.Addr
	paired wire.Addr
	theirs rtc.Description
	role   rtc.Role
}

func (pg *page) option(_ *peer, c *Config) {
	pg.Sockets, pg.node = c.Out, c.Node
	c.Out, c.Pairer, c.Local = pg, pg, nil
}

func (pg *page) Send(to wire.Addr, datagram []byte) {
	if to.AddrPort == pg.node {
		pg.Sockets.Send(to, datagram)
	} else if !slices.Contains(pg.dialed, to) {
		pg.dialed = append(pg.dialed, to)
	}
}

func (pg *page) Pair(at wire.Addr, theirs rtc.Description, role rtc.Role) {
	pg.paired, pg.theirs, pg.role = at, theirs, role
}

// describe gives the newest channel a public port, a private address and a name.
func (pg *page) describe(p *peer) (public netip.AddrPort) {
	public = netip.AddrPortFrom(p.node.public.Addr(), uint16(5000+len(pg.dialed)))
	d := rtc.Lite()
	d.Addrs, d.Names = []netip.AddrPort{public, netip.MustParseAddrPort("192.168.9.9:9")}, []rtc.Name{{Port: 9}}
	p.Described(p.w.Now(), pg.dialed[len(pg.dialed)-1], d)
	p.arm()
	return public
}

func TestTwoBrowsersExchangeDescriptionsAndTryAgainTogether(t *testing.T) {
	w := newWorld(t, 1, fair)
	var first, second page
	a, b := w.add(simnet.PortRestricted, first.option), w.add(simnet.PortRestricted, second.option)
	w.connect()
	w.Run(time.Second)
	for attempt := 1; attempt <= 3; attempt++ {
		if len(first.dialed) != attempt || len(second.dialed) != attempt || !IsPair(first.dialed[attempt-1]) {
			t.Fatalf("in attempt %d they have dialled %v and %v", attempt, first.dialed, second.dialed)
		}
		public := first.describe(a)
		second.describe(b)
		w.Run(time.Second)
		if second.paired != second.dialed[attempt-1] || !slices.Equal(second.theirs.Addrs, []netip.AddrPort{public}) || second.theirs.Names != nil || first.role == second.role {
			t.Fatalf("in attempt %d a stranger has been told %+v", attempt, second)
		}
		w.Run(pairPatience<<(attempt-1) - time.Second)
	}
}

func TestANativePeerOpensItsNATToABrowsersChannel(t *testing.T) {
	w := newWorld(t, 1, fair)
	var pg page
	browser, native, stranger := w.add(simnet.PortRestricted, pg.option), w.add(simnet.PortRestricted), w.add(simnet.Public)
	browser.admit()
	native.admit()
	introduce(t, w.Now(), browser.Router, native.Router)
	w.Run(time.Second)
	if !slices.Equal(pg.dialed, []wire.Addr{{AddrPort: native.node.public}}) {
		t.Fatalf("it has dialled %v", pg.dialed)
	}
	public := pg.describe(browser)
	w.Run(5 * time.Second)
	holes := &native.links[0].holes
	if slot := holes.find(wire.Addr{AddrPort: public}); slot < 0 || holes.candidates[slot].sent == 0 || native.sockets.last != 0 {
		t.Error("the port has had no punch, or the native peer has searched with fresh sockets")
	}
	if !native.ExpectsBrowser(public.Addr()) || native.ExpectsBrowser(stranger.node.public.Addr()) || native.ExpectsBrowser(netip.MustParseAddr("192.168.9.9")) {
		t.Error("it expects the wrong addresses")
	}
}

func TestARelayOnlySideMeetsNoBrowser(t *testing.T) {
	for _, hiddenIsBrowser := range []bool{false, true} {
		w := newWorld(t, 1, fair)
		var open, hidden page
		options := []option{relayOnly}
		if hiddenIsBrowser {
			options = append(options, hidden.option)
		}
		a, b := w.add(simnet.Public, open.option), w.add(simnet.Public, options...)
		w.connect()
		w.Run(20 * time.Second)
		if len(open.dialed)+len(hidden.dialed) > 0 || b.ExpectsBrowser(a.node.public.Addr()) || !b.links[0].holes.told {
			t.Errorf("they have dialled %v and %v", open.dialed, hidden.dialed)
		}
	}
}

func TestAPublicDescriptionHasNoPrivateCandidate(t *testing.T) {
	d := rtc.Description{Names: []rtc.Name{{Port: 9}}}
	for _, a := range []string{"203.0.113.7:9", "192.168.1.2:9", "100.101.102.103:9", "[fd7a::1]:9"} {
		d.Addrs = append(d.Addrs, netip.MustParseAddrPort(a))
	}
	if got := Public(d); len(got.Names) > 0 || len(got.Addrs) != 1 || got.Addrs[0] != d.Addrs[0] {
		t.Errorf("it has %v and %v", got.Addrs, got.Names)
	}
}
