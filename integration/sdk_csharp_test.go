//go:build unix

package integration

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tandem/tandem/internal/need"
)

func matching(t testing.TB, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(pattern)
	if len(files) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return files
}

// coinsSources are what the manual compiles.
func coinsSources(t *testing.T) []string { return matching(t, sdkFile(t, "csharp/*.cs")) }

// scriptedCSharp takes Tandem.cs alone, which must need no other file.
func scriptedCSharp(t *testing.T) []string {
	return onMono(t, "Scripted", testFile(t, "scripted/Scripted.cs"), sdkFile(t, "csharp/Tandem.cs"))
}

// onMono compiles a program whose Main is in the class of that name, and returns its command.
func onMono(t testing.TB, name string, sources ...string) []string {
	t.Helper()
	mono, out := sdkTool(t, "mono"), filepath.Join(binDir, name+".exe")
	compile(t, out, sdkTool(t, "mcs"), slices.Concat([]string{"-out:" + out, "-main:" + name}, sources)...)
	return []string{mono, out}
}

// onDotnet does the same for .NET 10. It runs the compiler itself, since MSBuild would take several times as long.
func onDotnet(t testing.TB, name string, sources ...string) []string {
	t.Helper()
	root, out := dotnetRoot(t), filepath.Join(binDir, name+".dll")
	config, dotnet := filepath.Join(binDir, name+".runtimeconfig.json"), filepath.Join(root, "dotnet")
	args := []string{dotnet, matching(t, root+"/sdk/10.*/Roslyn/bincore/csc.dll")[0], "-nologo", "-optimize", "-warnaserror", "-out:" + out, "-main:" + name}
	for _, reference := range matching(t, matching(t, root+"/packs/Microsoft.NETCore.App.Ref/10.*")[0]+"/ref/net10.0/*.dll") {
		args = append(args, "-reference:"+reference)
	}
	const withoutICU = "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1"
	compile(t, out, "env", slices.Concat([]string{withoutICU}, args, sources)...)
	compile(t, config, "cp", testFile(t, "csharp/runtimeconfig.json"), config)
	return []string{"env", withoutICU, "DOTNET_EnableDiagnostics=0", dotnet, out}
}

// dotnetRoot finds the SDK that .ci/sdk-tools has installed, or else the one on the PATH.
func dotnetRoot(t testing.TB) string {
	t.Helper()
	cache, _ := os.UserCacheDir()
	onPath, _ := exec.LookPath("dotnet")
	onPath, _ = filepath.EvalSymlinks(onPath)
	for _, root := range []string{filepath.Join(cache, "tandem/dotnet/lib/dotnet"), filepath.Dir(onPath)} {
		if found, _ := filepath.Glob(root + "/sdk/10.*"); len(found) > 0 {
			return root
		}
	}
	need.Unmet(t, "the SDK of .NET 10 is not installed; with micromamba on the PATH, `bash .ci/sdk-tools` installs it")
	return ""
}

// withLibrary has a program in C# use libtandem.
func withLibrary(t *testing.T, command []string) []string {
	return slices.Concat([]string{"env", "LD_LIBRARY_PATH=" + library(t)}, command, []string{"--library"})
}

var csharpRuntimes = map[string]func(t testing.TB, name string, sources ...string) []string{"mono": onMono, "dotnet": onDotnet}

func checksSources(t *testing.T) []string {
	sources := coinsSources(t)
	for _, file := range matching(t, "testdata/csharp/*.cs") {
		sources = append(sources, testFile(t, "csharp/"+filepath.Base(file)))
	}
	return sources
}

// runCheck runs one of testdata/csharp, which is given a node that never answers, and one that does.
func runCheck(t *testing.T, command []string, name string) {
	t.Helper()
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	e := newExample(t, command, name, silent.LocalAddr().String(), "--rendezvous", startNode(t), "--emulate-rtt", "30ms", "--log-level", "warn").start()
	e.exits(0)
	if passed := e.says("passed"); passed != name {
		t.Errorf("it ran %s", passed)
	}
}

func TestTypedCSharp(t *testing.T) {
	for runtime, build := range csharpRuntimes {
		for _, check := range []string{"rollback", "entities", "tasks"} {
			t.Run(runtime+"/sidecar/"+check, func(t *testing.T) {
				t.Parallel()
				runCheck(t, build(t, "Checks", checksSources(t)...), check)
			})
			t.Run(runtime+"/library/"+check, func(t *testing.T) {
				t.Parallel()
				runCheck(t, withLibrary(t, build(t, "Checks", checksSources(t)...)), check)
			})
		}
		t.Run(runtime+"/alone", func(t *testing.T) {
			t.Parallel()
			command := build(t, "Checks", checksSources(t)...)
			runCheck(t, command, "without-tandem")
			runCheck(t, withLibrary(t, command), "handles")
		})
	}
}

// It is not parallel, since it takes every processor.
func TestCSharpPlaysWhileGarbageIsCollected(t *testing.T) {
	for runtime, build := range csharpRuntimes {
		t.Run(runtime, func(t *testing.T) {
			command := withLibrary(t, build(t, "Checks", checksSources(t)...))
			runCheck(t, command, "collector")
			runCheck(t, command, "new-threads")
		})
	}
}

func TestCSharpOnDotnetPlaysAgainstMono(t *testing.T) {
	t.Parallel()
	hostCommand, guestCommand, flags := withLibrary(t, onDotnet(t, "Coins", coinsSources(t)...)), onMono(t, "Coins", coinsSources(t)...), badLink(t)
	host := newExample(t, hostCommand, append([]string{"host"}, flags...)...).start()
	guest := newExample(t, guestCommand, append([]string{host.says("code")}, flags...)...).start()
	guest.exits(0)
	host.exits(0)
	if a, b := host.says("finished"), guest.says("finished"); a != b || slices.Contains(host.lines, "event desync") {
		t.Errorf("the host finished with %s, and the guest with %s", a, b)
	}
}

// Unity cannot write to a package from git, and so ignores a file that has no .meta.
func TestCSharpIsLaidOutAsAUnityPackage(t *testing.T) {
	t.Parallel()
	owners := map[string]string{}
	for _, file := range matching(t, sdkFile(t, "csharp/[^.]*")) {
		if asset, isMeta := strings.CutSuffix(file, ".meta"); isMeta {
			if _, err := os.Stat(asset); err != nil {
				t.Error(err)
			}
			continue
		}
		meta, err := os.ReadFile(file + ".meta")
		guid := regexp.MustCompile(`(?m)^guid: [0-9a-f]{32}$`).FindString(string(meta))
		if guid == "" || owners[guid] != "" {
			t.Errorf("%s needs a .meta with a guid of its own: %v", file, err)
		}
		owners[guid] = file
	}
	for _, file := range []string{"package.json", "Tandem.Client.asmdef"} {
		var manifest struct{ Name string }
		text, err := os.ReadFile(sdkFile(t, "csharp/"+file))
		// On Windows, an assembly Tandem.dll would be taken for the library.
		if err := errors.Join(err, json.Unmarshal(text, &manifest)); err != nil || manifest.Name == "" || strings.EqualFold(manifest.Name, "tandem") {
			t.Errorf("%s has the name %q: %v", file, manifest.Name, err)
		}
	}
}
