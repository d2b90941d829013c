//go:build linux && !race

package integration

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tandem/tandem/integration/internal/lab"
)

const largestDatagram = 65507

// tunnelEnd is a running peer tunnel.
type tunnelEnd struct {
	w    *world
	on   *lab.Host
	cmd  *exec.Cmd
	said string // its first line
}

func (w *world) tunnel(on *lab.Host, args ...string) *tunnelEnd {
	w.t.Helper()
	e := &tunnelEnd{w: w, on: on, cmd: program(w.t, "peer", append([]string{"tunnel"}, args...)...)}
	e.cmd.Env = append(e.cmd.Env, "TANDEM_RENDEZVOUS="+w.address)
	log, err := os.Create(filepath.Join(e.cmd.Dir, "log"))
	w.must(err)
	defer log.Close()
	e.cmd.Stderr = log
	stdout, err := e.cmd.StdoutPipe()
	w.must(err)
	w.must(on.Start(e.cmd))
	w.t.Cleanup(func() {
		if w.t.Failed() {
			w.t.Logf("%q said:\n%s", args, e.log())
		}
	})
	line, err := bufio.NewReader(stdout).ReadString('\n')
	w.must(err)
	e.said = strings.TrimSpace(line)
	return e
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// hostEcho opens a tunnel to socat.
func (w *world) hostEcho(nat lab.NAT) *tunnelEnd {
	w.t.Helper()
	on := w.behind(nat)
	on.ServeEcho(7777)
	return w.tunnel(on, "host", "--port", "7777")
}

func (e *tunnelEnd) log() string {
	text, _ := os.ReadFile(filepath.Join(e.cmd.Dir, "log")) // without it, nothing is found there
	return string(text)
}

// awaitPath waits until the newest path that a guest has logged is this one.
func (e *tunnelEnd) awaitPath(path string) {
	e.w.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if log := e.log(); strings.HasPrefix(log[max(0, strings.LastIndex(log, "path=")):], "path="+path+" ") {
			return
		}
	}
	e.w.t.Fatal("waited in vain for the path ", path)
}

func (e *tunnelEnd) exits(code int, words string) {
	e.w.t.Helper()
	if _ = e.cmd.Wait(); e.cmd.ProcessState.ExitCode() != code || !strings.Contains(e.log(), words) {
		e.w.t.Errorf("%v; want %d, and %q in the log", e.cmd.ProcessState, code, words)
	}
}

// talker is a socat that talks to a guest's port. Its stdin and stdout keep datagrams apart.
type talker struct {
	*os.File
	w *world
}

func (e *tunnelEnd) talker() talker {
	e.w.t.Helper()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC, 0)
	e.w.must(err)
	e.w.must(syscall.SetNonblock(pair[0], true))
	ours, theirs := os.NewFile(uintptr(pair[0]), "socat"), os.NewFile(uintptr(pair[1]), "test")
	defer theirs.Close()
	cmd := exec.CommandContext(e.w.t.Context(), lab.Tool(e.w.t, "socat"), "-b", "65536", "STDIO", "UDP4:"+e.said)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs, theirs, e.w.t.Output()
	e.w.must(e.on.Start(cmd))
	e.w.t.Cleanup(func() {
		_ = cmd.Wait() // killed by the context
		ours.Close()
	})
	return talker{ours, e.w}
}

// echoes sees a datagram come back whole. Like any user of UDP, it tries again.
func (c talker) echoes(size int) {
	c.w.t.Helper()
	sent, got := make([]byte, size), make([]byte, 1<<16)
	_, _ = rand.Read(sent) // it never fails
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		_, err := c.Write(sent)
		c.w.must(err)
		c.w.must(c.SetReadDeadline(time.Now().Add(time.Second)))
		for n := 0; err == nil; {
			if n, err = c.Read(got); bytes.Equal(got[:n], sent) {
				return
			}
		}
	}
	c.w.t.Fatalf("%d bytes never came back", size)
}

// stream sends 100 numbered datagrams a second, calls midway once 100 are back, and returns how
// many were lost of the next 200.
func (c talker) stream(midway func()) (lost int) {
	c.w.t.Helper()
	done := make(chan struct{})
	defer close(done)
	go func() {
		pace := time.Tick(10 * time.Millisecond)
		for n := uint32(0); ; n++ {
			select {
			case <-done:
				return
			case <-pace:
				_ = binary.Write(c, binary.BigEndian, n) // the reader will miss it
			}
		}
	}()
	c.w.must(c.SetReadDeadline(time.Now().Add(patience)))
	// The server's pipe may join datagrams that come together.
	echoed, seen := bufio.NewReader(c), make([]bool, 300)
	for count := 1; ; count++ {
		var number [4]byte
		_, err := io.ReadFull(echoed, number[:])
		c.w.must(err)
		if n := int(binary.BigEndian.Uint32(number[:])); n < len(seen) {
			seen[n] = true
		} else if count > 200 {
			return len(slices.DeleteFunc(seen[100:], func(came bool) bool { return came }))
		}
		if count == 100 {
			midway()
		}
	}
}

func TestLabTunnelOutlastsItsDirectPath(t *testing.T) {
	w := newWorld(t, lab.IPv4)
	host := w.hostEcho(lab.PortRestricted)
	host.on.Narrow(1280)
	guest := w.tunnel(w.behind(lab.PortRestricted), "join", host.said, "--port", "7777")
	other := w.tunnel(w.behind(lab.FullCone), "join", host.said)
	if guest.said != "127.0.0.1:7777" {
		t.Errorf("the guest printed %q", guest.said)
	}
	guest.awaitPath("direct")
	for _, c := range []talker{guest.talker(), other.talker(), guest.talker()} {
		c.echoes(1)
		c.echoes(largestDatagram)
	}

	lost := guest.talker().stream(func() {
		w.Cut(host.on.Site, guest.on.Site)
		w.Cut(guest.on.Site, host.on.Site)
	})
	if t.Log("the cut lost", lost, "datagrams of 100 a second"); lost > 100 {
		t.Error("that is over a second")
	}
	guest.awaitPath("relay")
	guest.talker().echoes(largestDatagram)

	w.must(host.cmd.Process.Signal(os.Interrupt))
	host.exits(0, "")
	guest.exits(1, "the tunnel's host is gone: it has closed")
	other.exits(1, "the tunnel's host is gone: it has closed")
}

func TestLabTunnelOutlivesAGuestButNotItsHost(t *testing.T) {
	w := newWorld(t, lab.IPv4)
	host := w.hostEcho(lab.Symmetric)
	// One of two is no majority, so the room has to be founded again.
	first := w.tunnel(w.behind(lab.Symmetric), "join", host.said)
	first.talker().echoes(largestDatagram)
	w.must(first.cmd.Process.Kill())
	began := time.Now()
	second := w.tunnel(w.behind(lab.UDPBlocked), "join", host.said)
	t.Log("the next guest was in after", time.Since(began))
	c := second.talker()
	c.echoes(1)
	c.echoes(largestDatagram / 2) // the largest may overflow the queue for TCP

	w.must(host.cmd.Process.Kill())
	began = time.Now()
	second.exits(1, "the tunnel's host is gone: it has stopped answering")
	t.Log("it gave the host up after", time.Since(began))
}
