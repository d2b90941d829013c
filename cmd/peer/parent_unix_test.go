//go:build !windows

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Over TCP, a game that dies before it connects closes nothing that the side-car reads.
func TestASidecarEndsWithItsParent(t *testing.T) {
	if os.Getenv("BE_THE_SIDECAR") != "" {
		cmd := serveCommand()
		cmd.SetArgs([]string{"--tcp", "127.0.0.1:0"})
		if err := cmd.ExecuteContext(t.Context()); err != nil {
			t.Fatal(err)
		}
		return
	}
	printed, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer printed.Close()
	game := exec.CommandContext(t.Context(), "sh", "-c", `BE_THE_SIDECAR=1 "$0" -test.run "$1" -test.timeout 20s & exec sleep 20`, os.Args[0], t.Name())
	game.Stdout = out
	if err := game.Start(); err != nil {
		t.Fatal(err)
	}
	out.Close()
	awaitLine(t, bufio.NewScanner(printed), `"token"`)
	_ = game.Process.Kill()
	_ = game.Wait()
	if rest, _ := io.ReadAll(printed); !strings.Contains(string(rest), "PASS") {
		t.Errorf("the side-car ran until its timeout: %s", rest)
	}
}
