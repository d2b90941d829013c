package main

import (
	"bufio"
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
)

// hosted is a race that waits for its second runner.
type hosted struct {
	*exec.Cmd
	lines *bufio.Scanner
	code  string
}

func host(t *testing.T) (context.Context, hosted) {
	race := filepath.Join(t.TempDir(), "race.exe")
	if out, err := exec.Command("go", "build", "-o", race, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, race, "-listen", "127.0.0.1:0")
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(pipe)
	lines.Scan()
	return ctx, hosted{cmd, lines, strings.TrimPrefix(lines.Text(), "room ")}
}

func (h hosted) result(t *testing.T) string {
	h.lines.Scan()
	if err := h.Wait(); err != nil {
		t.Error(err)
	}
	return h.lines.Text()
}

func TestTwoProcessesSeeTheSameRace(t *testing.T) {
	t.Parallel()
	ctx, h := host(t)
	guest, err := exec.CommandContext(ctx, h.Path, h.code).CombinedOutput()
	if err != nil {
		t.Fatalf("the guest: %v\n%s", err, guest)
	}
	if result := h.result(t); !strings.HasPrefix(result, "finished true") || !strings.Contains(string(guest), result) {
		t.Errorf("the host saw %q, and the guest %q", result, guest)
	}
}

func TestTheRaceEndsIfTheOtherRunnerLeaves(t *testing.T) {
	t.Parallel()
	ctx, h := host(t)
	room, err := p2p.Join(ctx, p2p.Options{Game: "race/1"}, h.code)
	if err != nil {
		t.Fatal(err)
	}
	var game race
	for tick := (p2p.Tick{}); err == nil && tick.Confirmed < 10 && room.Wait(ctx) == nil; {
		tick, err = room.Advance(&game, []byte{1})
	}
	room.Close()
	if result := h.result(t); err != nil || !strings.HasPrefix(result, "finished false") {
		t.Errorf("the host saw %q, and the guest %v", result, err)
	}
}
