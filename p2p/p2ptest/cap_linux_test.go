//go:build !race

package p2ptest_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// memoryCap is a quarter of what the bombs hold. It counts every writable page, in use or not, and
// the runtime alone maps about half of it.
const memoryCap = 256 << 20

// capped runs the test again in a process that dies beyond memoryCap, and reports whether this is that one.
func capped(t *testing.T) bool {
	const mark = "TEST_UNDER_MEMORY_CAP"
	if os.Getenv(mark) != "" {
		if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: memoryCap, Max: memoryCap}); err != nil {
			t.Fatal(err)
		}
		if _, err := syscall.Mmap(-1, 0, memoryCap, syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON); err == nil {
			t.Log("this kernel does not enforce the cap")
		}
		return true
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), mark+"=1", "GOMAXPROCS=1") // a thread's stack counts too
	out, err := child.CombinedOutput()
	if t.Logf("%s", out); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("under a cap of %d MiB: %v", memoryCap>>20, err)
	}
	return false
}
