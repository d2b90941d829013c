//go:build linux && platforms && !race

package integration

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tandem/tandem/internal/need"
)

// The tests with the tag "platforms" build all of Tandem for other systems, which would starve the rest. .ci/platforms runs them.

// platformTool finds a program where .ci/platforms puts those of conda-forge, or on the PATH.
func platformTool(t *testing.T, name string) string {
	t.Helper()
	cache, _ := os.UserCacheDir() // without one, nothing was put there
	installed := filepath.Join(cache, "tandem", name)
	if _, err := os.Stat(installed); err == nil { // those for Windows need not be executable
		return installed
	}
	return need.Tool(t, name, "bash .ci/platforms")
}

// mustRun runs a build tool in a folder, with further variables.
func mustRun(t *testing.T, dir string, env []string, command ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%q %q: %v\n%s", env, command, err, out)
	}
}

// emulated is a machine that runs another system's build of whichever program it is given, unless that is an .exe already.
type emulated struct {
	machine
	emulator       string
	folder, suffix string // of those builds
	env            []string
}

func (e emulated) Start(cmd *exec.Cmd) error {
	if filepath.Ext(cmd.Path) != ".exe" {
		cmd.Args[0] = filepath.Join(e.folder, filepath.Base(cmd.Path)+e.suffix)
	}
	cmd.Args = append([]string{e.emulator}, cmd.Args...)
	cmd.Path, cmd.Err, cmd.Env = e.emulator, nil, append(cmd.Env, e.env...)
	return e.machine.Start(cmd)
}

// playAndSwapReplays has two side-cars play and record a match. Each then plays the other's recording back.
func playAndSwapReplays(t *testing.T, host, guest *sidecar) {
	t.Helper()
	tb, code := open(t, host, params{"players": 2, "input_delay": 0, "record": "own.replay"})
	tb.joinWith(guest, code, params{"record": "own.replay"})
	tb.play()
	tb.untilEach("a direct path", func(s *sidecar) bool { return s.peers(t)[0].Path == "direct" })
	host.must(t, "finish", params{"frame": host.confirmed + proof}, nil)
	tb.untilEvent("finished")
	ending := host.endings[0]
	if guest.endings[0] != ending || host.rollbacks+guest.rollbacks == 0 {
		t.Fatalf("the match ended in two states, or had no rollback%s", tb.describe())
	}
	for _, s := range tb.players {
		s.must(t, "leave", nil, nil)
	}
	for i, s := range tb.players {
		file, err := filepath.Rel(s.cmd.Dir, filepath.Join(tb.players[1-i].cmd.Dir, "own.replay"))
		if err != nil {
			t.Fatal(err)
		}
		viewer := newSidecar(s.cmd, s.stdin, nil)
		viewer.answers, viewer.seats = s.answers, nil
		viewer.must(t, "replay", params{"game": game, "file": file, "speed": 10}, nil)
		table{t, []*sidecar{viewer}}.until("the replay to end", func() bool { return viewer.status == "ended" })
		if len(viewer.endings) != 1 || viewer.endings[0] != ending || slices.Contains(viewer.events, "desync") {
			t.Errorf("player %d did not reproduce the other's recording: %q", i, viewer.events)
		}
	}
}

// verifyDemo records the arena on one machine, and has another compute every checksum again.
func verifyDemo(t *testing.T, recorder, verifier machine) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "demo.replay")
	stdout, stderr, exit := runOn(t, recorder, program(t, "peer", "demo", "--seconds", "3", "--record", file))
	if exit != 0 {
		t.Fatalf("peer demo: exit %d, %s%s", exit, stdout, stderr)
	}
	stdout, stderr, exit = runOn(t, verifier, program(t, "peer", "replay", "--json", file))
	var found struct {
		Verified bool
		Matches  []struct{ Checksums int }
	}
	err := json.Unmarshal([]byte(stdout), &found)
	if err != nil || exit != 0 || !found.Verified || found.Matches[0].Checksums < 100 {
		t.Errorf("peer replay: exit %d, %s%s", exit, stdout, stderr)
	}
}

func TestPlatformArm64(t *testing.T) {
	arm := emulated{machine: thisMachine{}, emulator: platformTool(t, "qemu-aarch64"), folder: t.TempDir()}
	mustRun(t, "..", []string{"GOARCH=arm64", "CGO_ENABLED=0"}, "go", "build", "-trimpath", "-o", arm.folder, "./cmd/peer", "./cmd/rendezvous")
	for name, m := range map[string][2]machine{"arm64 to amd64": {arm, thisMachine{}}, "amd64 to arm64": {thisMachine{}, arm}} {
		t.Run("a room from "+name, func(t *testing.T) {
			node, _ := startNodeOn(t, m[1], "--listen", "127.0.0.1:0")
			flags := []string{"--listen", "127.0.0.1:0", "--rendezvous", node, "--emulate-rtt", "50ms"}
			playAndSwapReplays(t, startSidecarOn(t, m[0], flags...), startSidecarOn(t, m[1], flags...))
		})
		t.Run("the arena's replay from "+name, func(t *testing.T) { verifyDemo(t, m[0], m[1]) })
	}
}

// A replace in our go.mod would mend the link only for ourselves.
func TestPlatformAnotherModuleLinksForAndroid(t *testing.T) {
	clone, dir, name := filepath.Dir(sdkFile(t, "")), t.TempDir(), strings.TrimSuffix(module, "/")
	mustRun(t, clone, nil, "cp", "examples/race/main.go", "go.sum", dir)
	mustRun(t, dir, nil, "go", "mod", "init", "game")
	mustRun(t, dir, nil, "go", "mod", "edit", "-require="+name+"@v0.0.0", "-replace="+name+"="+clone)
	mustRun(t, dir, nil, "go", "mod", "tidy")
	mustRun(t, dir, []string{"GOOS=android", "GOARCH=arm64"}, "go", "build")
}

// Neither the NDK nor Apple's SDKs can be installed here, so what these make is not fit to run.
func TestPlatformTheLibraryCompiles(t *testing.T) {
	t.Run("Android", func(t *testing.T) {
		ndk := filepath.Join(filepath.Dir(sdkFile(t, "")), "integration/testdata/platforms/ndk")
		compiler := platformTool(t, "aarch64-linux-gnu-gcc") + " -D__ANDROID__ -I" + ndk + " -L" + ndk
		mustRun(t, "..", []string{"CC=" + compiler}, "scripts/library", t.TempDir(), "android/arm64")
	})
	// Zig has the C headers of macOS, but none of the frameworks that a dylib is linked with.
	for _, goos := range []string{"darwin", "ios"} {
		t.Run(goos, func(t *testing.T) {
			env := []string{"GOOS=" + goos, "GOARCH=arm64", "CGO_ENABLED=1", "CC=" + platformTool(t, "zig/bin/zig") + " cc -target aarch64-macos"}
			mustRun(t, "..", env, "go", "build", "-buildmode=c-archive", "-ldflags=-s -w", "-o", filepath.Join(t.TempDir(), "libtandem.a"), "./cmd/libtandem")
		})
	}
}
