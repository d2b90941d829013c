package admin

import (
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/manual"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/rendezvous"
)

func TestOnlyAChosenPortMustBeFree(t *testing.T) {
	if !netip.MustParseAddrPort(config.DefaultAdmin).Addr().IsLoopback() {
		t.Errorf("the default is %s", config.DefaultAdmin)
	}
	other, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	taken := other.Addr().String()
	var log strings.Builder
	logger := slog.New(slog.NewTextHandler(&log, nil))

	if s, err := start(config.AdminOff, taken, Source{}, logger); err != nil || s.Close() != nil || log.Len() > 0 {
		t.Errorf("off: %v, logging %q", err, &log)
	}
	if s, err := start("", taken, Source{}, logger); err != nil || s.Close() != nil || !strings.Contains(log.String(), "WARN") {
		t.Errorf("the default: %v, logging %q", err, &log)
	}
	if _, err := start(taken, taken, Source{}, logger); err == nil || !strings.Contains(err.Error(), "--admin") {
		t.Errorf("a chosen port: %v", err)
	}
}

type halfSpent struct{}

func (halfSpent) Used() uint64  { return 1 }
func (halfSpent) Limit() uint64 { return 2 }

func TestTheManualListsEveryMetric(t *testing.T) {
	stats := func() rendezvous.Stats { return rendezvous.Stats{Refused: map[string]uint64{"no_room": 1}} }
	families, err := registry(Source{Browsers: func() int { return 3 }, Stats: stats, Budget: halfSpent{}}, func() bool { return true }).Gather()
	if err != nil {
		t.Fatal(err)
	}
	rows := [][]string{{"Metric", "Label", "Meaning"}}
	for _, family := range families {
		label := ""
		for _, pair := range family.GetMetric()[0].GetLabel() {
			label = "`" + pair.GetName() + "`"
		}
		if strings.HasPrefix(family.GetName(), "tandem_") {
			rows = append(rows, []string{"`" + family.GetName() + "`", label, family.GetHelp()})
		}
	}
	manual.Holds(t, "../../../../docs/hosting.md", "metrics", manual.Table(rows))
}

func TestEveryDroppedPacketIsCounted(t *testing.T) {
	stats := func() rendezvous.Stats {
		return rendezvous.Stats{Relay: relay.Stats{Unbound: 1, Undeliverable: 2, Throttled: 4, Refused: 8, Replayed: 16, Malformed: 32}}
	}
	families, err := registry(Source{Browsers: func() int { return 3 }, Stats: stats, Budget: halfSpent{}}, func() bool { return true }).Gather()
	if err != nil {
		t.Fatal(err)
	}
	dropped := 0.0
	for _, family := range families {
		if family.GetName() == "tandem_relay_dropped_total" {
			for _, m := range family.GetMetric() {
				dropped += m.GetCounter().GetValue()
			}
		}
	}
	if dropped != 63 {
		t.Errorf("%v of 63 are counted", dropped)
	}
}

func TestAPageCannotReadThePortThroughItsOwnName(t *testing.T) {
	handler := forNames([]string{"metrics.internal", "localhost"}, http.NotFoundHandler())
	for host, allowed := range map[string]bool{
		"127.0.0.1:9654": true, "[::1]:9654": true, "10.0.0.1": true, "LOCALHOST:9654": true, "metrics.internal.:9654": true,
		"page.example:9654": false, "localhost.page.example": false, "127.0.0.1.page.example:9654": false,
	} {
		request, answer := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
		request.Host = host
		if handler.ServeHTTP(answer, request); (answer.Code != http.StatusForbidden) != allowed {
			t.Errorf("%s got %d", host, answer.Code)
		}
	}
}
