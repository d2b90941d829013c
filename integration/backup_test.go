package integration

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/tandem/tandem/internal/need"
)

// Under DynamicUser, systemd keeps the folder elsewhere and leaves a link to it.
func TestTheManualsBackupHoldsTheKey(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the command is for a server with systemd")
	}
	need.Tool(t, "tar", "apt install tar")
	need.Tool(t, "gzip", "apt install gzip")
	page, err := os.ReadFile("../docs/hosting.md")
	command := regexp.MustCompile(`umask .*\nsudo tar .*`).Find(page)
	if err != nil || command == nil {
		t.Fatalf("the manual has no command for a backup: %v", err)
	}
	dir := t.TempDir()
	script := `mkdir -p private/tandem && ln -s private/tandem tandem && echo the key >tandem/node.key && ` +
		strings.NewReplacer("sudo ", "", "/var/lib/tandem", filepath.Join(dir, "tandem")).Replace(string(command)) +
		` && tar -xzOf *.tgz ./node.key && stat -c %a *.tgz`
	shell := exec.Command("sh", "-c", script)
	shell.Dir = dir
	if out, err := shell.CombinedOutput(); err != nil || string(out) != "the key\n600\n" {
		t.Errorf("want the key in a file that only its owner reads, got %q: %v", out, err)
	}
}
