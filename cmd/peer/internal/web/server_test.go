package web

import (
	"bufio"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/p2p"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// stub counts the orders that reach it. Its screens are large, so that they soon fill a socket.
type stub struct{ orders atomic.Int32 }

func (*stub) Overview() view.Overview {
	return view.Overview{Mode: view.Play, Code: "line\n\nevent: break"}
}
func (*stub) Screens() []view.Screen {
	return []view.Screen{{Status: p2p.Status(strings.Repeat("x", 1<<20))}}
}

func (s *stub) Do(o view.Order) error {
	if s.orders.Add(1); o.Do == view.DoKill {
		return errors.New("not now")
	}
	return nil
}

func serving(t *testing.T) (*Server, *stub) {
	t.Helper()
	source := new(stub)
	s, err := Listen(source, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s, source
}

// ask posts if there is a body.
func ask(t *testing.T, url, body, host, origin string) *http.Response {
	t.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if request.Host = host; origin != "" {
		request.Header.Set("Origin", origin)
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return response
}

func TestOnlyItsOwnPageGetsIn(t *testing.T) {
	s, source := serving(t)
	other, _ := serving(t)
	root := "http://127.0.0.1:" + s.port
	for _, c := range []struct{ base, host, origin, refusal string }{
		{s.URL(), "", "", ""},
		{s.URL(), "", root, ""},
		{s.URL(), "localhost:" + s.port, "http://localhost:" + s.port, ""},
		{root + "/", "", "", "token"},
		{root + "/" + other.token + "/", "", "", "token"},
		{root + "/" + s.token[1:] + "/", "", "", "token"},
		{s.URL(), "", "http://site.example", "Origin"},
		{s.URL(), "", "http://127.0.0.1:" + other.port, "Origin"},
		{s.URL(), "", "null", "Origin"},
		{s.URL(), "site.example:" + s.port, "http://site.example:" + s.port, "Host"},
		{s.URL(), "127.0.0.1", "", "Host"},
	} {
		before := source.orders.Load()
		for path, body := range map[string]string{"": "", "main.js": "", "events": "", "order": `{"do": "add"}`} {
			response := ask(t, c.base+path, body, c.host, c.origin)
			text, _ := io.ReadAll(io.LimitReader(response.Body, 20))
			response.Body.Close()
			if c.refusal == "" && response.StatusCode >= 300 ||
				c.refusal != "" && (response.StatusCode != http.StatusForbidden || !strings.Contains(string(text), c.refusal)) {
				t.Errorf("%+v, /%s: %s %q", c, path, response.Status, text)
			}
			if !strings.HasPrefix(response.Header.Get("Content-Security-Policy"), "default-src 'none'") {
				t.Errorf("%+v, /%s has no policy", c, path)
			}
		}
		if obeyed := source.orders.Load() > before; obeyed != (c.refusal == "") {
			t.Errorf("%+v: obeyed is %v", c, obeyed)
		}
	}
}

func TestBadOrdersNameTheirFault(t *testing.T) {
	s, source := serving(t)
	for _, c := range []struct {
		body   string
		status int
		says   string
	}{
		{`{"do": `, 400, "JSON"},
		{`{"do": "add"} {}`, 400, "after top-level"},
		{`{"do": "dance"}`, 400, "dance"},
		{`{"do": "pad", "pad": {"x": 200}}`, 400, "pad.x"},
		{`{"do": "network", "rtt_ms": -1}`, 400, "rtt_ms"},
		{`{"do": "network", "rtt_ms": 1e300}`, 400, "rtt_ms"},
		{`{"do": "network", "loss": 0.6}`, 400, "loss"},
		{`{"do": "add"}` + strings.Repeat(" ", maxOrderBytes), 413, "512 bytes"},
		{`{"do": "kill"}`, 200, "not now"},
	} {
		response := ask(t, s.URL()+"order", c.body, "", "")
		if text, _ := io.ReadAll(response.Body); response.StatusCode != c.status || !strings.Contains(string(text), c.says) {
			t.Errorf("%.40s: %s %q", c.body, response.Status, text)
		}
	}
	if n := source.orders.Load(); n != 1 {
		t.Errorf("%d orders reached the source, not just the last", n)
	}
}

func TestPagesThatStopReadingAreDropped(t *testing.T) {
	s, _ := serving(t)
	for range maxStreams {
		lines := bufio.NewReader(ask(t, s.URL()+"events", "", "", "").Body)
		event, _ := lines.ReadString('\n')
		data, _ := lines.ReadString('\n')
		if event != "event: overview\n" || !strings.HasSuffix(data, "}\n") {
			t.Fatalf("the stream opens with %q", event+data)
		}
	}
	if response := ask(t, s.URL()+"events", "", "", ""); response.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("one page too many got %s", response.Status)
	}
	if response := ask(t, s.URL()+"order", `{"do": "add"}`, "", ""); response.StatusCode != http.StatusNoContent {
		t.Errorf("an order beside them got %s", response.Status)
	}
	for start, ticks := time.Now(), time.Tick(50*time.Millisecond); len(s.streams) > 0; <-ticks {
		if time.Since(start) > 6*patience {
			t.Fatal("they are still served")
		}
	}
}
