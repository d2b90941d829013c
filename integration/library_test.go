//go:build unix

package integration

import (
	"fmt"
	"go/ast"
	"go/types"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tandem/tandem/internal/need"
)

var buildLibrary = sync.OnceValue(func() error {
	if err := build(); err != nil {
		return err
	}
	if out, err := exec.Command("../scripts/library", filepath.Join(binDir, "library")).CombinedOutput(); err != nil {
		return fmt.Errorf("scripts/library: %w\n%s", err, out)
	}
	return nil
})

// library returns the folder that scripts/library has filled for this machine.
func library(t testing.TB) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		need.Unmet(t, "these tests load libtandem as Linux does; run them there")
	}
	gcc(t)
	need.Tool(t, "bash", "apt install bash")
	sdkFile(t, "c/tandem.h")
	if err := buildLibrary(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(binDir, "library")
}

var sanitizers = []string{"-fsanitize=address,undefined", "-fno-sanitize-recover=all"}

// tryGCC finds a compiler that lacks the C library's headers or the sanitizers. On macOS, gcc may only offer to install one.
var tryGCC = sync.OnceValue(func() error {
	out := filepath.Join(binDir, "empty")
	cmd := exec.Command("gcc", slices.Concat(sanitizers, []string{"-o", out, "-xc", "-"})...)
	cmd.Stdin = strings.NewReader("#include <stdlib.h>\nint main(void) { return EXIT_SUCCESS; }\n")
	if log, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, log)
	}
	return exec.Command(out).Run()
})

func gcc(t testing.TB) string {
	t.Helper()
	path := sdkTool(t, "gcc")
	if err := tryGCC(); err != nil {
		need.Unmet(t, "gcc makes no working program with the sanitizers; on Debian, `apt install gcc libc6-dev` installs one that does: %v", err)
	}
	return path
}

// cmake also needs what CMake builds with.
func cmake(t *testing.T) string {
	t.Helper()
	sdkTool(t, "make")
	sdkTool(t, "g++")
	return sdkTool(t, "cmake")
}

// compileOnHeader builds a program on tandem.h, once for each name, with the sanitizers unless there are other flags.
func compileOnHeader(t testing.TB, name, source string, embeds bool, flags ...string) string {
	t.Helper()
	if flags == nil {
		flags = sanitizers
	}
	out := filepath.Join(binDir, name)
	args := slices.Concat([]string{"-std=c99", "-g", "-I" + sdkFile(t, "c"), "-o", out, source}, flags)
	if embeds {
		args = append(args, "-DTANDEM_LIBRARY", "-L"+library(t), "-ltandem", "-Wl,-rpath,"+library(t))
	}
	compile(t, out, gcc(t), args...)
	return out
}

func TestTheLibraryRefusesMisuse(t *testing.T) {
	t.Parallel()
	e := newExample(t, []string{compileOnHeader(t, "misuse", "testdata/library/misuse.c", true)}, "--log-level", "warn").start()
	e.exits(0)
	if len(e.lines) > 0 || e.log.Len() > 0 {
		t.Error("the library has written to stdout or stderr")
	}
}

func TestTheLibraryLogsWhatClosingHasLost(t *testing.T) {
	t.Parallel()
	newExample(t, []string{compileOnHeader(t, "closing", "testdata/library/closing.c", true)}).start().exits(0)
}

func TestTwoPeersShareAThreadThatNeverWaits(t *testing.T) {
	for name, embeds := range map[string]bool{"pair": false, "pair-library": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			silent, err := net.ListenPacket("udp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer silent.Close()
			program := compileOnHeader(t, name, "testdata/library/pair.c", embeds)
			newExample(t, []string{program, silent.LocalAddr().String()}, badLink(t)...).start().exits(0)
		})
	}
}

func TestTheLibraryIsOpenedAThousandTimes(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	// Only LeakSanitizer, since AddressSanitizer holds freed memory back.
	program := compileOnHeader(t, "reopen", "testdata/library/reopen.c", true, "-fsanitize=leak")
	e := newExample(t, []string{program, filepath.Join(library(t), "libtandem.so")}, "--log-level", "error").start()
	var files, threads, kB int
	if _, err := fmt.Sscan(e.says("grown"), &files, &threads, &kB); err != nil || files > 0 || threads > 8 || kB > 16<<10 {
		t.Errorf("over 800 runs it has gained %d files, %d threads and %d kB: %v", files, threads, kB, err)
	}
	e.exits(0)
}

func TestCMakeFindsThePackage(t *testing.T) {
	t.Parallel()
	out, cmake := t.TempDir(), cmake(t)
	compile(t, filepath.Join(out, "Makefile"), cmake, "-S", "testdata/library", "-B", out, "-DCMAKE_PREFIX_PATH="+library(t))
	compile(t, filepath.Join(out, "library"), cmake, "--build", out)
	for _, way := range []string{"library", "sidecar"} {
		if got := newExample(t, []string{filepath.Join(out, way)}).start().says("feature"); got != "rollback" {
			t.Errorf("Tandem::%s gives %q", way, got)
		}
	}
}

// A panic on any goroutine ends a process, and libtandem's is the game's.
func TestEveryGoroutineOfARoomIsGuarded(t *testing.T) {
	linked := goTool(t, "linux", "amd64", "list", "-deps", module+"internal/rpc")
	for _, f := range sources(t) {
		if f.pkg == "internal/guard" || !slices.Contains(linked, module+f.pkg) {
			continue
		}
		ast.Inspect(f.syntax, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.SelectorExpr:
				if n.Sel.Name == "WaitGroup" {
					t.Errorf("%s has a sync.WaitGroup; use a guard.Group", f.name)
				}
			case *ast.GoStmt:
				if !defersCatch(n.Call) {
					t.Errorf("%s has a go statement that does not begin with defer guard.Catch()", f.name)
				}
			}
			return true
		})
	}
}

func defersCatch(call *ast.CallExpr) bool {
	literal, ok := call.Fun.(*ast.FuncLit)
	if !ok || len(literal.Body.List) == 0 {
		return false
	}
	first, ok := literal.Body.List[0].(*ast.DeferStmt)
	return ok && types.ExprString(first.Call) == "guard.Catch()"
}

func TestAGameLinksForAndroid(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "go", "build", "-o", filepath.Join(t.TempDir(), "race"), "../examples/race")
	cmd.Env = append(os.Environ(), "GOOS=android", "GOARCH=arm64", "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, strings.TrimSpace(string(out)))
	}
}
