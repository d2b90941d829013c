package site

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/net/netutil"
)

const (
	// maxConnections keeps the page from using up the files that a node's peers need.
	maxConnections = 512
	maxHeaderBytes = 32 << 10
	// patience is how long a request may take to come, and an idle connection may stay.
	patience = 5 * time.Second
	// downloadTime lets the wasm through a line of 300 kbit/s.
	downloadTime = 3 * time.Minute

	// The worker keeps a hidden tab's timers going. Trusted Types would forbid it.
	policy = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; worker-src blob:; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

// Node is where a page without an invitation opens its room.
type Node struct {
	Host string // as in a URL; empty for the host of the page's own address
	Port uint16
}

// Server serves a page until it is closed.
type Server struct {
	addr    netip.AddrPort
	files   map[string]file
	http    http.Server
	serving sync.WaitGroup
}

// Listen serves a folder that Build has filled, at HOST:PORT.
func Listen(ctx context.Context, address, folder string, node Node, logger *slog.Logger) (*Server, error) {
	files, err := load(folder, node)
	if err != nil {
		return nil, fmt.Errorf("reading the page: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("opening the page's port: %w (--page-listen chooses the address)", err)
	}
	s := &Server{addr: listener.Addr().(*net.TCPAddr).AddrPort(), files: files}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /", s.serve)
	limit := &addressLimit{open: map[netip.Prefix]int{}}
	s.http = http.Server{
		Handler: routes, ConnState: limit.watch, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelDebug),
		ReadTimeout: patience, IdleTimeout: patience, WriteTimeout: downloadTime, MaxHeaderBytes: maxHeaderBytes,
	}
	s.serving.Go(func() { _ = s.http.Serve(netutil.LimitListener(listener, maxConnections)) })
	return s, nil
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
	if f, found := s.files[r.URL.Path]; found {
		f.ServeHTTP(w, r)
		return
	}
	http.Error(w, "There is no such page. Ask for the link again, and open all of it.", http.StatusNotFound)
}

// Addr is where the server listens.
func (s *Server) Addr() netip.AddrPort { return s.addr }

// Close drops every connection. Pages that have loaded play on.
func (s *Server) Close() {
	_ = s.http.Close()
	s.serving.Wait()
}
