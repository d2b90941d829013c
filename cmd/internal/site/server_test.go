package site

import (
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestOnlyThePageIsServed(t *testing.T) {
	folder, wasm := t.TempDir(), strings.Repeat("wasm", 1000)
	listen := func() (*Server, error) {
		return Listen(t.Context(), "127.0.0.1:0", folder, Node{Port: 7}, slog.New(slog.DiscardHandler))
	}
	if _, err := listen(); err == nil || !strings.Contains(err.Error(), "lacks index.html") {
		t.Fatalf("an empty folder: %v", err)
	}
	err := os.CopyFS(folder, fstest.MapFS{
		"index.html": {Data: []byte("index")}, wasmFile: {Data: []byte(wasm)}, "node.key": {Data: []byte("key")}, "old/a.js": {Data: []byte("a")},
	})
	if err != nil {
		t.Fatal(err)
	}
	s, err := listen()
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	for _, c := range []struct {
		method, path, coding string
		status               int
		body                 string
	}{
		{"GET", "/", "", 200, "index"},
		{"GET", "/site.json", "", 200, `{"host":"","port":7,"size":4000}`},
		{"GET", "/arena.wasm", "br, gzip", 200, "\x1f\x8b"},
		{"GET", "/arena.wasm", "gzip;q=0", 200, wasm},
		{"GET", "/node.key", "", 404, ""},
		{"GET", "/old/", "", 404, ""},
		{"GET", "/old/a.js", "", 404, ""},
		{"POST", "/", "", 405, ""},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), c.method, "http://"+s.Addr().String()+c.path, nil)
		request.Header.Set("Accept-Encoding", c.coding)
		response, err := (&http.Transport{DisableKeepAlives: true, DisableCompression: true}).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != c.status || !strings.HasPrefix(string(body), c.body) {
			t.Errorf("%s %s, %s: %s %.40q", c.method, c.path, c.coding, response.Status, body)
		}
	}
}

func FuzzAcceptsGzip(f *testing.F) {
	f.Add("br, gzip;q=0.5")
	f.Fuzz(func(t *testing.T, codings string) {
		if acceptsGzip(codings) && !strings.Contains(strings.ReplaceAll(codings, " ", ""), "gzip") || !acceptsGzip("gzip,"+codings) || acceptsGzip("gzip;q=0,"+codings) {
			t.Errorf("%q is misread", codings)
		}
	})
}
