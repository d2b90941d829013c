package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

//go:embed page
var files embed.FS

const (
	// maxConnections is several browsers' worth, at six each.
	maxConnections = 64
	maxHeaderBytes = 32 << 10 // a browser adds the cookies of every other server on loopback
	// patience is how long a request may take to come, or an event to go.
	patience = 5 * time.Second

	// With trusted types required and none allowed, assigning to innerHTML is an error.
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)

// contentTypes are not left to package mime, which takes them from Windows's registry.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8",
	".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
}

// Source is what a page shows and controls. No method may wait for the network.
type Source interface {
	Overview() Overview
	Screens() []Screen
	// Do carries out an order whose values are in range. Its error is shown in the page.
	Do(Order) error
}

// Server serves one Source until it is closed.
type Server struct {
	source  Source
	port    string
	token   string
	streams chan struct{} // holds a value for each that is open
	routes  *http.ServeMux
	http    http.Server
	serving sync.WaitGroup
}

// Listen starts serving on a free port of loopback.
func Listen(source Source, logger *slog.Logger) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("opening a port for the page: %w", err)
	}
	s := &Server{source: source, token: rand.Text(), streams: make(chan struct{}, maxStreams), routes: http.NewServeMux()}
	_, s.port, _ = net.SplitHostPort(listener.Addr().String())
	s.routes.HandleFunc("GET /{token}/{file...}", serveFile)
	s.routes.HandleFunc("GET /{token}/events", s.stream)
	s.routes.HandleFunc("POST /{token}/order", s.order)
	s.http = http.Server{
		Handler: http.HandlerFunc(s.guard), ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
		ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: time.Minute, MaxHeaderBytes: maxHeaderBytes,
	}
	s.serving.Go(func() { _ = s.http.Serve(netutil.LimitListener(listener, maxConnections)) })
	return s, nil
}

// URL is the page's address. It holds the token, so whoever has it can give orders.
func (s *Server) URL() string { return "http://127.0.0.1:" + s.port + "/" + s.token + "/" }

// Close drops every page.
func (s *Server) Close() {
	_ = s.http.Close()
	s.serving.Wait()
}

func (s *Server) guard(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")

	token, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch origin := r.Header.Get("Origin"); {
	// A site whose name has been pointed at loopback is its own origin, but cannot change its Host.
	case r.Host != "127.0.0.1:"+s.port && r.Host != "localhost:"+s.port:
		http.Error(w, "wrong Host: open the address that peer printed", http.StatusForbidden)
	case origin != "" && origin != "http://"+r.Host:
		http.Error(w, "wrong Origin: only the peer's own page may call it", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
		http.Error(w, "wrong token: open the whole address that peer printed, which is new at each start", http.StatusForbidden)
	default:
		s.routes.ServeHTTP(w, r)
	}
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	if name == "" {
		name = "index.html"
	}
	content, err := fs.ReadFile(files, "page/"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	_, _ = w.Write(content)
}
