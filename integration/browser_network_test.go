//go:build linux && !race

package integration

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/integration/internal/lab"
)

func TestBrowserPaths(t *testing.T) {
	t.Parallel()
	type sites func(*world) (host, guest *lab.Host)
	homes := func(a, b lab.NAT) sites {
		return func(w *world) (_, _ *lab.Host) { return w.behind(a), w.behind(b) }
	}
	oneLAN := func(w *world) (_, _ *lab.Host) {
		router := w.Router(lab.Config{})
		return router.Host(), router.Host()
	}
	for name, c := range map[string]struct {
		sites        sites
		browserHosts bool
		path, reason string
	}{
		"to a native peer":            {homes(lab.PortRestricted, lab.PortRestricted), false, "direct", ""},
		"to a browser":                {homes(lab.PortRestricted, lab.PortRestricted), true, "direct", ""},
		"to a native peer on its LAN": {oneLAN, false, "direct", ""},
		"to a browser on its LAN":     {oneLAN, true, "direct", ""},
		"from a symmetric NAT":        {homes(lab.FullCone, lab.Symmetric), false, "direct", ""},
		"between two symmetric NATs":  {homes(lab.Symmetric, lab.Symmetric), false, "relay", "no_answer"},
		"from a network without UDP":  {homes(lab.PortRestricted, lab.UDPBlocked), false, "relay-tcp", "udp_blocked"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newBrowserWorld(t)
			here, there := c.sites(w)
			page := w.openPage(there, params{})
			if c.browserHosts {
				w.hostWith(w.openPage(here, params{}).player)
			} else {
				w.host(here)
			}
			w.joinWith(page.player)
			if c.path == "direct" {
				w.playDirect()
				return
			}
			w.reports(page.player, c.path, c.reason)
			w.play()
		})
	}
}

func TestFirefoxPlaysDirectlyWithANativePeerAndWithChromium(t *testing.T) {
	w := newBrowserWorld(t)
	// It takes no name for an ICE candidate, so a game gives the address as well.
	firefox := openPage(t, w.behind(lab.PortRestricted), "firefox-esr", params{"rendezvous": "node.test," + w.address})
	chromium := w.openPage(w.behind(lab.PortRestricted), params{})
	tb, _ := gather(t, params{"timeout_ms": 60_000, "topology": "mesh"}, w.start(w.behind(lab.PortRestricted)).sidecar, firefox.sidecar, chromium.sidecar)
	tb.until("direct paths", func() bool {
		return !slices.ContainsFunc(firefox.peers(t), func(p peerStats) bool { return p.Path != "direct" })
	})
	w.Cut(w.node.Site, firefox.on.Site)
	tb.play()
}

func TestABrowserFallsBackToTheRelayAndReturns(t *testing.T) {
	w := newBrowserWorld(t)
	page := w.openPage(w.behind(lab.PortRestricted), params{})
	host := w.host(w.behind(lab.PortRestricted))
	w.joinWith(page.player)
	w.awaitDirect()
	heal := w.Cut(host.on.Site, page.on.Site)
	w.play()
	w.playRelayed("direct_failed")
	heal()
	w.playDirect()
}

func TestABrowserOutlivesItsRoutersAndItsNodesRestarts(t *testing.T) {
	w := newBrowserWorld(t)
	router := w.Router(lab.Config{})
	page := w.openPage(router.Host(), params{})
	w.host(w.behind(lab.PortRestricted), "--relay-only")
	w.joinWith(page.player)
	router.Rebind()
	w.play()
	if err := w.process.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = w.process.Wait()
	startNodeOn(t, w.node)
	w.play()
}

func TestARelayOnlyBrowserSendsToNoMember(t *testing.T) {
	for name, browserHosts := range map[string]bool{"a native host": false, "a browser": true} {
		t.Run(name, func(t *testing.T) {
			w := newBrowserWorld(t)
			hidden, other := w.openPage(w.behind(lab.FullCone), params{"relayOnly": true}), w.behind(public)
			to, from := w.Count(hidden.on.Site, other.Site), w.Count(other.Site, hidden.on.Site)
			if browserHosts {
				w.hostWith(w.openPage(other, params{}).player)
			} else {
				w.host(other)
			}
			w.joinWith(hidden.player)
			w.playRelayed("relay_only")
			w.idle(2 * time.Second)
			if to()+from() > 0 {
				t.Errorf("it has sent the other %d packets, and been sent %d", to(), from())
			}
		})
	}
}

func TestChromiumFindsItsNodeByName(t *testing.T) {
	w := newBrowserWorld(t)
	home := w.behind(lab.PortRestricted)
	home.ServeNames(map[string][]netip.Addr{"node.test": {w.node.Addr4}})
	page := w.openPage(home, params{"rendezvous": "node.test"})
	w.host(w.behind(lab.PortRestricted))
	w.joinWith(page.player)
	w.playDirect()
}

func TestANodeAsksABrowserForItsCredential(t *testing.T) {
	w := newBrowserWorld(t)
	const key = "a-long-enough-access-key"
	guarded := w.Host(lab.IPv4)
	printed, _ := startNodeOn(t, guarded, "--admit-keys", key)
	_, identity, _ := strings.Cut(printed, "/")
	page := w.openPage(w.behind(lab.PortRestricted), params{"rendezvous": nodeAt(guarded.Addr4) + "/" + identity})
	err := page.call("host", params{"game": game, "players": 2}, nil)
	if e, ok := errors.AsType[*callError](err); !ok || e.Data.Reason != "not_admitted" {
		t.Errorf("without the key: %v", err)
	}
	page.must(t, "host", params{"game": game, "players": 2, "credential": key}, nil)
}
