package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/config"
)

func run(play func(*cobra.Command, []string) error, args ...string) (code int, stdout, stderr string) {
	var out, errOut strings.Builder
	root := &cobra.Command{Use: "game"}
	root.AddCommand(&cobra.Command{Use: "play", Args: cobra.NoArgs, RunE: play})
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(&errOut)
	return Run(root), out.String(), errOut.String()
}

func TestExitCodes(t *testing.T) {
	const hint = "\nRun 'game play --help' for usage.\n"
	for _, c := range []struct {
		args           string
		err            error
		code           int
		stdout, stderr string
	}{
		{"play", Usage(nil), 0, "", ""},
		{"--version", nil, 0, "game version " + Version() + "\n", ""},
		{"play", errors.New("no route"), 1, "", "game: no route\n"},
		{"play", fmt.Errorf("%w: loss", config.ErrInvalid), 2, "", "game: invalid configuration: loss\n"},
		{"play", fmt.Errorf("play: %w", Usage(errors.New("no seat"))), 2, "", "game: play: no seat" + hint},
		{"play --fast", nil, 2, "", "game: unknown flag: --fast" + hint},
		{"play now", nil, 2, "", `game: unknown command "now" for "game play"` + hint},
		{"sleep", nil, 2, "", "game: unknown command \"sleep\" for \"game\"\nRun 'game --help' for usage.\n"},
	} {
		code, stdout, stderr := run(func(*cobra.Command, []string) error { return c.err }, strings.Fields(c.args)...)
		if code != c.code || stdout != c.stdout || stderr != c.stderr {
			t.Errorf("%s with %v: got %d, %q, %q; want %d, %q, %q", c.args, c.err, code, stdout, stderr, c.code, c.stdout, c.stderr)
		}
	}
}

func TestSignalCancelsTheContext(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot signal itself on Windows")
	}
	self, err := os.FindProcess(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		code, _, stderr := run(func(cmd *cobra.Command, _ []string) error {
			if err := self.Signal(signal); err != nil {
				return err
			}
			select {
			case <-cmd.Context().Done():
				return cmd.Context().Err()
			case <-time.After(time.Minute):
				return errors.New("not cancelled")
			}
		}, "play")
		if code != 1 || stderr != "game: interrupted\n" {
			t.Errorf("%v: got %d, %q", signal, code, stderr)
		}
	}
}

func TestAFlagTakesOneValue(t *testing.T) {
	for args, want := range map[string]int{"--port 1 --port 2": exitUsage, "--port 1 --port 1": exitDone, "--tag a --tag b": exitDone} {
		root, sub := &cobra.Command{Use: "tool"}, &cobra.Command{Use: "sub", RunE: func(*cobra.Command, []string) error { return nil }}
		sub.Flags().Int("port", 0, "")
		sub.Flags().StringSlice("tag", nil, "")
		root.AddCommand(sub)
		root.SetArgs(strings.Fields("sub " + args))
		root.SetErr(io.Discard)
		if got := Run(root); got != want {
			t.Errorf("%s: exit code %d, want %d", args, got, want)
		}
	}
}
