package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"github.com/tandem/tandem/cmd/internal/page"
	"github.com/tandem/tandem/cmd/internal/view"
)

const (
	// maxConnections is several browsers' worth, at six each.
	maxConnections = 64
	maxHeaderBytes = 32 << 10 // a browser adds the cookies of every other server on loopback
	// patience is how long a request may take to come, or an event to go.
	patience = 5 * time.Second
	// farewell is how long Close waits for the pages to take their last overview.
	farewell = 500 * time.Millisecond

	// With trusted types required and none allowed, assigning to innerHTML is an error.
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)

// Server serves one Source until it is closed.
type Server struct {
	source  view.Source
	port    string
	token   string
	streams chan struct{} // holds a value for each that is open
	closing chan struct{}
	limits  view.Network // of the orders that set the network
	routes  *http.ServeMux
	http    http.Server
	serving sync.WaitGroup
}

// Listen starts serving on a free port of loopback.
func Listen(source view.Source, logger *slog.Logger) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("opening a port for the page: %w", err)
	}
	s := &Server{source: source, token: rand.Text(), streams: make(chan struct{}, maxStreams), routes: http.NewServeMux()}
	s.closing = make(chan struct{})
	s.limits = limitsOf(source.Overview())
	_, s.port, _ = net.SplitHostPort(listener.Addr().String())
	s.routes.HandleFunc("GET /{token}/{file...}", serveFile)
	s.routes.HandleFunc("GET /{token}/events", s.stream)
	s.routes.HandleFunc("POST /{token}/order", s.order)
	s.http = http.Server{
		Handler: http.HandlerFunc(s.guard), ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
		ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: time.Minute, MaxHeaderBytes: maxHeaderBytes,
	}
	s.http.RegisterOnShutdown(sync.OnceFunc(func() { close(s.closing) }))
	s.serving.Go(func() { _ = s.http.Serve(netutil.LimitListener(listener, maxConnections)) })
	return s, nil
}

// URL is the page's address. It holds the token, so whoever has it can give orders.
func (s *Server) URL() string { return "http://127.0.0.1:" + s.port + "/" + s.token + "/" }

// Close sends every page a last overview, which may say why the game has stopped, and drops it.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	_ = s.http.Shutdown(ctx) // a page that is too slow goes without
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
	content, err := fs.ReadFile(page.Files(), name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", page.ContentType(name))
	_, _ = w.Write(content)
}
