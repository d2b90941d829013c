package admin

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"

	"github.com/tandem/tandem/config"
	"github.com/tandem/tandem/internal/rendezvous"
)

const (
	// patience is Prometheus's own for a scrape, and idleLife outlasts its usual interval.
	patience, idleLife = 10 * time.Second, 2 * time.Minute
	// maxConns keeps an exposed port from using up the files that peers need.
	maxConns = 64
)

// Source is what a Server reports on.
type Source struct {
	Stats    func() rendezvous.Stats
	Browsers func() int
	Limits   rendezvous.Limits
	Budget   Budget
	Version  string
	// Names are the host names by which the port may be asked for, beside that of its address.
	Names []string
}

// Budget is the relay's, in bytes for this month. A limit of 0 is none.
type Budget interface {
	Used() uint64
	Limit() uint64
}

// Server is the admin port. It starts out not ready.
type Server struct {
	http  http.Server
	ready atomic.Bool
}

// Start opens the port that config.Node.Admin names.
func Start(address string, source Source, log *slog.Logger) (*Server, error) {
	return start(address, config.DefaultAdmin, source, log)
}

func start(address, usual string, source Source, log *slog.Logger) (*Server, error) {
	s := &Server{}
	chosen := address != ""
	if address == config.AdminOff {
		return s, nil
	} else if !chosen {
		address = usual
	}
	listener, err := net.Listen("tcp", address)
	if err != nil && chosen {
		return nil, fmt.Errorf("admin port: %w (--admin chooses the address, or off)", err)
	} else if err != nil {
		// Several nodes may share a machine, and one that nobody monitors still serves.
		log.Warn("running without metrics or health checks; --admin chooses another address, or off", "error", err)
		return s, nil
	}
	s.http = http.Server{
		Handler: forNames(append(source.Names, hostOf(address), "localhost"), s.routes(source)), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadTimeout: patience, WriteTimeout: patience, IdleTimeout: idleLife,
	}
	log.Info("serving metrics and health checks", "admin", listener.Addr().String())
	go func() {
		if err := s.http.Serve(netutil.LimitListener(listener, maxConns)); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the admin port has failed", "error", err)
		}
	}()
	return s, nil
}

// forNames refuses a request for any other host name. A web page could point its own at this port, and
// read the answers as its own. It cannot do that with an IP address.
func forNames(names []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := hostOf(r.Host)
		named := slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(hostOf(name), host) })
		if _, err := netip.ParseAddr(host); err != nil && host != "" && !named {
			http.Error(w, "ask by IP address or as localhost, or add this name to the node's admin-names", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func hostOf(address string) string {
	return strings.TrimSuffix((&url.URL{Host: address}).Hostname(), ".")
}

func (s *Server) routes(source Source) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry(source, s.ready.Load), promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		source.Stats() // a node that is stuck does not get past its lock
		fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if !s.ready.Load() {
			http.Error(w, "starting or draining", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}

// SetReady says whether the node wants new rooms.
func (s *Server) SetReady(ready bool) { s.ready.Store(ready) }

// Close closes the port.
func (s *Server) Close() error { return s.http.Close() }
