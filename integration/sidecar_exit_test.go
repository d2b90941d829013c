//go:build unix

package integration

import (
	"crypto/rand"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestASidecarWhoseStdoutIsFullLeavesWhenStdinCloses(t *testing.T) {
	t.Parallel()
	host, guest := startSidecar(t), startSidecar(t)
	meet(t, host, guest)
	// The answers to these calls are many times what a pipe holds.
	_, err := io.WriteString(guest.stdin, strings.Repeat(`{"jsonrpc":"2.0","id":1,"method":"rpc.discover"}`+"\n", 100))
	if err := errors.Join(err, guest.stdin.Close()); err != nil {
		t.Fatal(err)
	}
	tooLate := time.AfterFunc(patience, func() { _ = guest.cmd.Process.Kill() })
	defer tooLate.Stop()
	if err := guest.cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	table{t, []*sidecar{host}}.untilEvent("left quit")
}

// smallDisk is a machine on which no file can grow beyond one block.
type smallDisk struct{}

func (smallDisk) Start(cmd *exec.Cmd) error {
	cmd.Args = append([]string{"sh", "-c", `ulimit -f 1; exec "$@"`, "sh"}, cmd.Args...)
	cmd.Path = "/bin/sh"
	return cmd.Start()
}

func TestLeaveSaysThatARecordingIsIncomplete(t *testing.T) {
	t.Parallel()
	s := startSidecarOn(t, smallDisk{}, "--listen", "127.0.0.1:0")
	settings := make([]byte, 4096)
	_, _ = rand.Read(settings) // It never fails.
	tb, _ := open(t, s, params{"players": 1, "record": "match.replay", "settings": settings})
	tb.until("some frames", func() bool { return s.confirmed > 5 })
	var left struct{ Warning string }
	s.must(t, "leave", nil, &left)
	if !strings.Contains(left.Warning, "match.replay") {
		t.Errorf("leave gave %+v, after the events %q", left, s.events)
	}
}
