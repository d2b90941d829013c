package site

import (
	"log/slog"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/fstest"
)

// fakeConn claims an address, and has no socket.
type fakeConn struct {
	net.Conn
	from   string
	closed bool
}

func (c *fakeConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(c.from)} }

func (c *fakeConn) Close() error {
	c.closed = true
	return nil
}

func TestOneAddressCannotHoldEveryConnection(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, fstest.MapFS{"index.html": {Data: []byte("index")}, wasmFile: {Data: []byte("wasm")}}); err != nil {
		t.Fatal(err)
	}
	s, err := Listen(t.Context(), "127.0.0.1:0", folder, Node{}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	served := func(from string) bool {
		conn := &fakeConn{from: from}
		s.http.ConnState(conn, http.StateNew)
		if conn.closed {
			s.http.ConnState(conn, http.StateClosed)
		}
		return !conn.closed
	}
	for range maxPerAddress {
		if !served("192.0.2.1") || !served("2001:db8::1") || !served("127.0.0.1") {
			t.Fatal("a connection within the limit was closed")
		}
	}
	for from, want := range map[string]bool{"192.0.2.1": false, "2001:db8::2": false, "192.0.2.2": true, "127.0.0.1": true} {
		if served(from) != want {
			t.Errorf("one more from %s: served is not %v", from, want)
		}
	}
	s.http.ConnState(&fakeConn{from: "192.0.2.1"}, http.StateClosed)
	if !served("192.0.2.1") {
		t.Error("a connection that has ended still counts")
	}
}
