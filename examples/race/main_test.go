package main

import (
	"bufio"
	"context"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTwoProcessesSeeTheSameRace(t *testing.T) {
	race := filepath.Join(t.TempDir(), "race.exe")
	if out, err := exec.Command("go", "build", "-o", race, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	host := exec.CommandContext(ctx, race, "-listen", "127.0.0.1:0")
	pipe, err := host.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := host.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(pipe)
	lines.Scan()
	guest, err := exec.CommandContext(ctx, race, strings.TrimPrefix(lines.Text(), "room ")).CombinedOutput()
	if err != nil {
		t.Fatalf("the guest: %v\n%s", err, guest)
	}
	lines.Scan()
	if result := lines.Text(); !strings.HasPrefix(result, "finished true") || !strings.Contains(string(guest), result) {
		t.Errorf("the host saw %q, and the guest %q", result, guest)
	}
	if err := host.Wait(); err != nil {
		t.Error(err)
	}
}
