package main

import (
	"context"
	"fmt"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/need"
)

// The game runs in a process of its own, on a display of its own, with a sound card that discards what it is given.
func TestItPlaysInAWindowAndThenItsReplay(t *testing.T) {
	need.Tool(t, "xvfb-run", "bash .ci/volley")
	dir := t.TempDir()
	program, alsa, file := filepath.Join(dir, "volley"), filepath.Join(dir, "alsa.conf"), filepath.Join(dir, "match")
	if err := os.WriteFile(alsa, []byte("pcm.!default { type null }\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	run := func(name string, args ...string) string {
		cmd := exec.CommandContext(ctx, name, args...)
		cmd.Env, cmd.Stderr = append(os.Environ(), "ALSA_CONFIG_PATH="+alsa, "PULSE_SERVER=unix:"+filepath.Join(dir, "none")), t.Output()
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s %v: %v", name, args, err)
		}
		return string(out)
	}
	run("go", "build", "-o", program, ".")
	for _, mode := range []string{"-record", "-replay"} {
		picture := filepath.Join(dir, "picture.png")
		out := run("xvfb-run", "-a", program, "-auto", "-screenshot", picture, mode, file)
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
