package main

import (
	"context"
	"fmt"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/tandem/tandem/examples/volley/court"
	"github.com/tandem/tandem/internal/need"
)

// The game runs in a process of its own, on a display of its own, with a sound card that discards what it is given.
func TestItPlaysInAWindowAndThenItsReplay(t *testing.T) {
	display := need.Display(t, court.Width, screenHeight, "bash .ci/volley")
	dir := t.TempDir()
	program, alsa, file := filepath.Join(dir, "volley"), filepath.Join(dir, "alsa.conf"), filepath.Join(dir, "match")
	if err := os.WriteFile(alsa, []byte("pcm.!default { type null }\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	run := func(args ...string) string {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Env = append(os.Environ(), "DISPLAY="+display, "ALSA_CONFIG_PATH="+alsa, "PULSE_SERVER=unix:"+filepath.Join(dir, "none"))
		cmd.Stderr = t.Output()
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) } // which prints where it is stuck
		cmd.WaitDelay = 5 * time.Second
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("volley %v: %v", args, err)
		}
		return string(out)
	}
	for _, mode := range []string{"-record", "-replay"} {
		picture := filepath.Join(dir, mode+".png")
		out := run("-auto", "-screenshot", picture, mode, file)
		var frame, red, purple, rollbacks, sounds int
		_, err := fmt.Sscanf(out, "frame %d, score %d to %d, %d rollbacks, %d sounds", &frame, &red, &purple, &rollbacks, &sounds)
		if err != nil || red+purple != 1 || sounds == 0 || (rollbacks > 0) != (mode == "-record") {
			t.Errorf("with %s it printed %q", mode, out)
		}
		wantBothTeams(t, picture)
	}
}

func wantBothTeams(t *testing.T, name string) {
	file, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	picture, err := png.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, team := range teams {
		pixels := 0
		for y := screenHeight / 2; y < screenHeight; y++ {
			for x := range picture.Bounds().Dx() {
				if picture.At(x, y) == team {
					pixels++
				}
			}
		}
		if pixels < 1000 {
			t.Errorf("%d pixels on the court are %v", pixels, team)
		}
	}
}
