package integration

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// processLimit turns a hung program into a failed test.
const processLimit = 3 * time.Minute

var binDir string

// prepareLab is set on the systems that have a lab.
var prepareLab = func() {}

func TestMain(m *testing.M) {
	prepareLab()
	var err error
	if binDir, err = os.MkdirTemp("", "tandem-bin-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var build = sync.OnceValue(func() error {
	// go test reuses a result until a file that the test looked at changes, and
	// it cannot see what the compiler reads.
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == ".git":
			if entry.IsDir() {
				return filepath.SkipDir
			}
		case strings.HasSuffix(path, ".go"):
			_, err = os.Stat(path)
		}
		return err
	})
	if err != nil {
		return err
	}
	if out, err := exec.Command("go", "build", "-o", binDir, "../cmd/peer", "../cmd/rendezvous").CombinedOutput(); err != nil {
		return fmt.Errorf("building the commands: %w\n%s", err, out)
	}
	return nil
})

// program prepares one of the real commands, apart from the user's settings. It
// is killed when the test ends.
func program(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	ctx, cancel := context.WithTimeout(t.Context(), processLimit)
	cmd := exec.CommandContext(ctx, filepath.Join(binDir, name), args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TANDEM_") })
	cmd.Env = append(cmd.Env, "HOME="+home, "XDG_CONFIG_HOME="+home, "AppData="+home)
	cmd.Dir, cmd.Stderr = home, t.Output()
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // killed, or waited for already
	})
	return cmd
}

// machine is where a program runs: here, or on a host of the lab.
type machine interface{ Start(*exec.Cmd) error }

type thisMachine struct{}

func (thisMachine) Start(cmd *exec.Cmd) error { return cmd.Start() }

// runToEnd runs a program with nothing on its stdin.
func runToEnd(t *testing.T, name string, args ...string) (stdout, stderr string, exit int) {
	t.Helper()
	return runOn(t, thisMachine{}, program(t, name, args...))
}

func runOn(t *testing.T, m machine, cmd *exec.Cmd) (stdout, stderr string, exit int) {
	t.Helper()
	var out, log bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &log
	if err := m.Start(cmd); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait() // the exit code says it
	return out.String(), log.String(), cmd.ProcessState.ExitCode()
}

// startNode runs a node on loopback, and returns the address that it prints.
func startNode(t *testing.T) string {
	t.Helper()
	address, _ := startNodeOn(t, thisMachine{}, "--listen", "127.0.0.1:0")
	return address
}

func startNodeOn(t testing.TB, m machine, args ...string) (string, *exec.Cmd) {
	t.Helper()
	cmd := program(t, "rendezvous", args...)
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := m.Start(cmd); err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	address, ok := strings.CutPrefix(strings.TrimSpace(line), "listening on ")
	if !ok {
		t.Fatalf("the node printed %q: %v", line, err)
	}
	return address, cmd
}
