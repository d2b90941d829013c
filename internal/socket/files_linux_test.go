package socket

import (
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/tandem/tandem/internal/wire"
)

// It lowers the limit of the whole process, and so must not be parallel.
func TestASearchLeavesFilesToTheGame(t *testing.T) {
	s, _ := open(t, loopback)
	other, heard := open(t, loopback)
	var usual syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 256, Max: usual.Max}); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual) }()

	for socket := range uint16(256) {
		s.Send(wire.Addr{AddrPort: other.LocalAddr(), Socket: 1 + socket}, nil)
	}
	if len(s.extras) < 150 {
		t.Errorf("the search got only %d sockets", len(s.extras))
	}
	for range spareFiles / 2 {
		file, err := os.Open(os.DevNull)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
	}
	if _, err := net.Interfaces(); err != nil {
		t.Error(err)
	}
	reach(t, s, wire.Addr{AddrPort: other.LocalAddr(), Socket: 1}, heard)
}
