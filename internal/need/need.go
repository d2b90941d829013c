// Package need is for tests that need more than Go. Such a test skips on a machine that lacks something, and says how
// to get it. With LAB_REQUIRED set, as in CI, it fails instead, so that no check is lost unnoticed.
package need

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
)

const requiredVariable = "LAB_REQUIRED"

// Required reports whether every test must run.
func Required() bool { return os.Getenv(requiredVariable) != "" }

// Unmet ends a test. The text says what the machine lacks, and how to get it.
func Unmet(t testing.TB, format string, args ...any) {
	t.Helper()
	text := fmt.Sprintf(format, args...)
	if Required() {
		t.Fatalf("%s is set, and %s", requiredVariable, text)
	}
	t.Skip(text)
}

// Tool returns the path of a program, which it looks for on the PATH and then at any further paths.
// The installer is a command that installs it on Debian.
func Tool(t testing.TB, name, installer string, paths ...string) string {
	t.Helper()
	for _, candidate := range append([]string{name}, paths...) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	Unmet(t, "%s is not installed; on Debian, `%s` installs it", name, installer)
	return ""
}
