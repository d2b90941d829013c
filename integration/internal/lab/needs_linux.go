package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/tandem/tandem/internal/need"
)

// rerunVariable marks the copy that Privilege starts.
const rerunVariable = "LAB_RERUN"

// Privilege lets a user who is not root make namespaces, by running the test
// binary again as the root of a user namespace. It then exits as that copy
// did. It returns if there is no need, or no way; [New] skips in that case.
func Privilege() {
	if os.Geteuid() == 0 || os.Getenv(rerunVariable) != "" {
		return
	}
	cmd := exec.Command("/proc/self/exe")
	cmd.Args, cmd.Env = os.Args, append(os.Environ(), rerunVariable+"=1")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	_ = cmd.Run()
	if cmd.ProcessState != nil { // nil: the system forbids it
		os.Exit(cmd.ProcessState.ExitCode())
	}
}

// Tool returns the path of a program, or skips the test.
func Tool(t testing.TB, name string) string {
	t.Helper()
	cache, _ := os.UserCacheDir() // without one, nothing was unpacked
	unpacked := filepath.Join(cache, "tandem", "lab", "usr")
	var paths []string
	for _, dir := range []string{"/usr/sbin", "/sbin", unpacked + "/bin", unpacked + "/sbin"} {
		paths = append(paths, filepath.Join(dir, name))
	}
	return need.Tool(t, name, "bash .ci/lab-tools", paths...)
}

var kernel struct {
	sync.Once
	err error
}

// needKernel skips the test unless this system lets it build a NAT.
func needKernel(t testing.TB) {
	t.Helper()
	ip, nft := Tool(t, "ip"), Tool(t, "nft")
	kernel.Do(func() {
		tried := make(chan error)
		kernel.err = inNewNamespace(func() {
			tried <- errors.Join(
				os.WriteFile("/proc/sys/net/ipv6/conf/all/forwarding", []byte("1"), 0),
				try(ip, "link add left type veth peer name right"),
				try(ip, "link add lan type bridge"),
				try(nft, "table inet a { chain b { type nat hook postrouting priority 100 ; masquerade ; } ; }"))
		})
		if kernel.err == nil {
			kernel.err = <-tried
		}
	})
	if kernel.err != nil {
		need.Unmet(t, "the lab needs root or user namespaces, and a kernel with IPv6, veth, bridges and nftables: %v", kernel.err)
	}
}

func try(tool, args string) error {
	if out, err := exec.Command(tool, strings.Fields(args)...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w: %q", tool, args, err, out)
	}
	return nil
}
