package lab

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// The runtime never ends the main thread, so no namespace may settle on it.
func init() { runtime.LockOSThread() }

// namespace is a network namespace, and the thread that lives in it.
type namespace struct {
	t      testing.TB
	thread int // what ip takes as the namespace's name
	work   chan func()
}

// inNewNamespace runs f on a thread that has a network of its own, and ends with f.
func inNewNamespace(f func()) error {
	entered := make(chan error)
	go func() {
		runtime.LockOSThread()
		err := syscall.Unshare(syscall.CLONE_NEWNET)
		entered <- err
		if err == nil {
			f()
		}
	}()
	return <-entered
}

func newNamespace(t testing.TB) *namespace {
	t.Helper()
	n := &namespace{t: t, work: make(chan func())}
	err := inNewNamespace(func() {
		for f := range n.work {
			f()
		}
	})
	if err != nil {
		t.Fatalf("making a network namespace: %v", err)
	}
	t.Cleanup(func() { close(n.work) })
	n.must(func() error {
		n.thread = syscall.Gettid()
		return nil
	})
	// An IPv6 address is otherwise unusable for its first second or two.
	n.sysctl("ipv6/conf/default/accept_dad", 0)
	return n
}

// Do calls f inside the namespace. A socket that f opens stays there, but a
// goroutine that it starts does not.
func (n *namespace) Do(f func() error) error {
	done := make(chan error)
	n.work <- func() { done <- f() }
	return <-done
}

// Start starts a program inside the namespace. It is killed when the test ends.
func (n *namespace) Start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // sent when the thread ends
	return n.Do(cmd.Start)
}

func (n *namespace) must(f func() error) {
	n.t.Helper()
	if err := n.Do(f); err != nil {
		n.t.Fatal(err)
	}
}

// run feeds a script to a tool, and returns what that prints.
func (n *namespace) run(script, tool string, args ...string) string {
	n.t.Helper()
	var out strings.Builder
	cmd := exec.Command(Tool(n.t, tool), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(script), &out, &out
	if err := n.Do(cmd.Run); err != nil {
		n.t.Fatalf("%s: %v\n%s\n%s", cmd, err, script, &out)
	}
	return out.String()
}

// ip runs commands of iproute2, one a line.
func (n *namespace) ip(format string, args ...any) {
	n.t.Helper()
	n.run(fmt.Sprintf(format+"\n", args...), "ip", "-batch", "-")
}

// nft runs commands of nftables as one transaction.
func (n *namespace) nft(format string, args ...any) string {
	n.t.Helper()
	return n.run(fmt.Sprintf(format+"\n", args...), "nft", "-f", "-")
}

func (n *namespace) sysctl(name string, value int) {
	n.t.Helper()
	n.must(func() error { return os.WriteFile("/proc/sys/net/"+name, fmt.Append(nil, value), 0) })
}

// forward makes the namespace a router.
func (n *namespace) forward() {
	n.t.Helper()
	n.sysctl("ipv4/ip_forward", 1)
	n.sysctl("ipv6/conf/all/forwarding", 1)
}

// plug joins a new interface here to a new one over there. Only the far end is
// up. Neither takes TCP segments in bundles, which would slip past an MTU.
func (n *namespace) plug(name string, far *namespace, farName string) {
	n.t.Helper()
	far.ip("link add %s up gso_max_segs 1 type veth peer name %s gso_max_segs 1 netns %d", farName, name, n.thread)
}
