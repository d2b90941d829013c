package need

import (
	"bufio"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Display starts an X server that lasts as long as the test, and returns the value for DISPLAY.
func Display(t testing.TB, width, height int, installer string) string {
	t.Helper()
	screen := fmt.Sprintf("%dx%dx24", width, height)
	cmd := exec.CommandContext(t.Context(), Tool(t, "Xvfb", installer), "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", screen)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // lets it remove its socket
	cmd.WaitDelay = 5 * time.Second
	stdout, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // ended by the test's context
	number, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatalf("Xvfb named no display: %v", err)
	}
	return ":" + strings.TrimSpace(number)
}
