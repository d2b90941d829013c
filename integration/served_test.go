//go:build linux && !race

package integration

import (
	"slices"
	"testing"

	"github.com/tandem/tandem/integration/internal/lab"
)

func TestLabGuestsGoThroughTheHostWithoutANode(t *testing.T) {
	t.Parallel()
	// In a mesh the host forwards the guests' packets. Left to itself, it begins to serve.
	for rule, topology := range map[string]string{"mesh": "mesh", "auto": "host"} {
		t.Run(rule, func(t *testing.T) {
			w := newWorld(t, lab.IPv4)
			start := func() *player { return w.start(w.behind(lab.PortRestricted)) }
			host, b, c := start(), start(), start()
			// Nobody may go absent, or the other two could play on without it.
			never := 2 * patience.Milliseconds()
			tb, _ := gather(t, params{"topology": rule, "absent_after_ms": never, "timeout_ms": never}, host.sidecar, b.sidecar, c.sidecar)
			allDirect := func(p *sidecar) bool {
				stats := p.stats(t)
				return stats.Topology == "mesh" && !slices.ContainsFunc(stats.Peers, func(s peerStats) bool { return s.Path != "direct" })
			}
			tb.untilEach("a mesh of direct paths", allDirect)

			if err := w.process.Process.Kill(); err != nil {
				t.Fatal(err)
			}
			healOut, healBack := w.Cut(b.on.Site, c.on.Site), w.Cut(c.on.Site, b.on.Site)
			tb.untilEach("the way through the host", func(p *sidecar) bool {
				return p.stats(t).Topology == topology && (p == host.sidecar || slices.Contains(p.events, "path host direct_failed"))
			})
			tb.play()

			healOut()
			healBack()
			tb.untilEach("the way back", allDirect)
			tb.play()
		})
	}
}
