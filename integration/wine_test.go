//go:build linux && platforms && !race

package integration

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/integration/internal/lab"
)

// windowsLAN has a machine that runs Windows programs under Wine, and one that runs Linux.
type windowsLAN struct {
	windows         emulated
	wineHost, linux *lab.Host
}

func newWindowsLAN(t *testing.T) windowsLAN {
	t.Helper()
	wine, server, router := platformTool(t, "wine"), platformTool(t, "wineserver"), lab.New(t).Router(lab.Config{Family: lab.DualStack})
	folder, prefix := t.TempDir(), t.TempDir()
	w := windowsLAN{wineHost: router.Host(), linux: router.Host()}
	w.windows = emulated{machine: w.wineHost, emulator: wine, folder: folder, env: []string{
		"WINEPREFIX=" + prefix, "WINEPATH=Z:" + folder, "WINEDEBUG=-all", "DISPLAY=" + display(t), "LC_ALL=C.UTF-8",
		"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", // Wine has no ICU
	}, suffix: ".exe"}

	// Wine's services would hold the pipes of the first program open, so they are started here, with none.
	tool := func(name string, args ...string) error {
		cmd := exec.Command("timeout", slices.Concat([]string{"180", name}, args)...)
		cmd.Env = slices.Concat(os.Environ(), w.windows.env, []string{"WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe="}) // or it offers downloads
		return w.wineHost.Do(cmd.Run)
	}
	t.Cleanup(func() { _ = errors.Join(tool(server, "--kill"), tool(server, "--wait")) }) // it may never have started
	if err := errors.Join(tool(server, "--persistent"), tool(wine, "wineboot", "--init")); err != nil {
		t.Fatal("starting Wine: ", err)
	}
	mingw(t, filepath.Join(prefix, "drive_c/windows/system32/bcryptprimitives.dll"), "testdata/platforms/wine.c", "-shared", "-lws2_32")
	mustRun(t, "..", []string{"GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0"}, "go", "build", "-trimpath", "-o", folder, "./cmd/peer", "./cmd/rendezvous")
	mustRun(t, "..", nil, "scripts/library", folder, "windows/amd64")
	return w
}

func mingw(t *testing.T, out string, args ...string) {
	t.Helper()
	compile(t, out, platformTool(t, "x86_64-w64-mingw32-gcc"), slices.Concat([]string{"-I" + sdkFile(t, "c"), "-o", out}, args)...)
}

// A windowsClient builds a program into a folder that has peer.exe and the DLL, and returns the command that runs it.
type windowsClient struct {
	client
	coins, pace func(t *testing.T, folder string) []string
}

func windowsC(name, source string, embeds bool) func(*testing.T, string) []string {
	return func(t *testing.T, folder string) []string {
		args := []string{source}
		if embeds {
			args = append(args, "-DTANDEM_LIBRARY", filepath.Join(folder, "tandem.lib"))
		}
		mingw(t, filepath.Join(folder, name+".exe"), args...)
		return []string{name}
	}
}

// windowsCSharp compiles with Mono, whose assemblies .NET for Windows runs as they are.
func windowsCSharp(name, source string, args ...string) func(*testing.T, string) []string {
	return func(t *testing.T, folder string) []string {
		assembly := filepath.Join(folder, name+".exe")
		compile(t, assembly, sdkTool(t, "mcs"), "-out:"+assembly, source, sdkFile(t, "csharp/Tandem.cs"))
		const config = `{"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": "10.0.0"}}}`
		if err := os.WriteFile(filepath.Join(folder, name+".runtimeconfig.json"), []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		return append([]string{platformTool(t, "dotnet-windows/dotnet/dotnet.exe"), "Z:" + assembly}, args...)
	}
}

func windowsPython(script string, embeds bool) func(*testing.T, string) []string {
	return func(t *testing.T, folder string) []string {
		library := ""
		if embeds {
			library = "Z:" + filepath.Join(folder, "tandem.dll")
		}
		const start = "import os, runpy, sys; sys.path += [sys.argv.pop(1)]; os.environ['TANDEM_LIBRARY'] = sys.argv.pop(1); " +
			"runpy.run_path(sys.argv.pop(1), run_name='__main__')"
		return []string{platformTool(t, "python-windows/python.exe"), "-B", "-c", start, "Z:" + sdkFile(t, "python"), library, "Z:" + sdkFile(t, script)}
	}
}

const pythonPace = "../integration/testdata/platforms/pace.py"

var windowsClients = []windowsClient{
	{client{name: "c"}, windowsC("coins", "../sdk/c/coins.c", false), windowsC("pace", "testdata/platforms/pace.c", false)},
	{client{name: "c-library"}, windowsC("coins-dll", "../sdk/c/coins.c", true), windowsC("pace-dll", "testdata/platforms/pace.c", true)},
	{client{name: "csharp"}, windowsCSharp("CoinsSharp", "../sdk/csharp/Coins.cs"), windowsCSharp("PaceSharp", "testdata/platforms/Pace.cs")},
	{client{name: "csharp-library"},
		windowsCSharp("CoinsSharp", "../sdk/csharp/Coins.cs", "--library"), windowsCSharp("PaceSharp", "testdata/platforms/Pace.cs", "--library")},
	{client{name: "python"}, windowsPython("python/coins.py", false), windowsPython(pythonPace, false)},
	{client{name: "python-library"}, windowsPython("python/coins.py", true), windowsPython(pythonPace, true)},
}

func TestPlatformWindows(t *testing.T) {
	w := newWindowsLAN(t)
	t.Run("peer hosts with no node", func(t *testing.T) {
		playAndSwapReplays(t, startSidecarOn(t, w.windows, "--emulate-rtt", "50ms", "--identity", "é.key"), startSidecarOn(t, w.linux))
	})
	t.Run("peer joins", func(t *testing.T) {
		playAndSwapReplays(t, startSidecarOn(t, w.linux), startSidecarOn(t, w.windows, "--emulate-rtt", "50ms"))
	})
	t.Run("rooms are found on the LAN", w.testRoomsAreFound)
	t.Run("rendezvous relays", w.testNode)
	t.Run("GGPO's interface plays", w.testGGPO)
	t.Run("the arena's replays", func(t *testing.T) {
		verifyDemo(t, w.windows, w.linux)
		verifyDemo(t, w.linux, w.windows)
	})
	t.Run("a careless client opens a console window", func(t *testing.T) {
		if got := w.console(t, func(*testing.T, string) []string { return []string{"console", "start", "peer"} }); got != "window" {
			t.Errorf("Wine shows %q, so the clients' tests prove nothing", got)
		}
	})
	for _, c := range windowsClients {
		t.Run(c.name+" plays", func(t *testing.T) {
			t.Parallel() // and so after all the rest, which a busy machine would disturb
			w.testCoins(t, c)
		})
		t.Run(c.name+" keeps time", func(t *testing.T) { w.testPace(t, c) })
		if c.embeds() {
			continue
		}
		t.Run(c.name+" opens no console window", func(t *testing.T) {
			if got := w.console(t, c.coins); got != "none" {
				t.Errorf("the side-car's console is %q", got)
			}
		})
	}
}

func (w windowsLAN) testRoomsAreFound(t *testing.T) {
	for _, m := range [][2]machine{{w.windows, w.linux}, {w.linux, w.windows}} {
		host := startSidecarOn(t, m[0])
		tb, invitation := open(t, host, params{"players": 2, "public": true})
		(&party{t: t}).awaitList(tb, startSidecarOn(t, m[1]), invitation)
		host.must(t, "leave", nil, nil)
	}
}

func (w windowsLAN) testNode(t *testing.T) {
	startNodeOn(t, w.windows, "--key", "node.key")
	flags := []string{"--rendezvous", nodeAt(w.wineHost.Addr4), "--relay-only"}
	tb, _ := gather(t, params{}, startSidecarOn(t, w.linux, flags...), startSidecarOn(t, w.windows, flags...))
	if path := tb.players[0].peers(t)[0].Path; path != "relay" {
		t.Errorf("the path is %s", path)
	}
}

func (w windowsLAN) testGGPO(t *testing.T) {
	out := filepath.Join(w.windows.folder, "ships.exe")
	compile(t, out, platformTool(t, "x86_64-w64-mingw32-g++"), "-static", "-o", out, "-I"+w.windows.folder,
		"testdata/ggpo/ships.cpp", filepath.Join(w.windows.folder, "ggpo.lib"))
	var games []*example
	for i, args := range []string{"7000 local " + w.linux.Addr4.String() + ":7001", "7001 " + w.wineHost.Addr4.String() + ":7000 local"} {
		games = append(games, newShips(t, nil, args).startOn([]machine{w.windows, w.linux}[i]))
	}
	endAlike(t, 0, games...)
}

// testCoins has a client host a match against the C example on Linux, and then join one.
func (w windowsLAN) testCoins(t *testing.T, c windowsClient) {
	const key = "a player's key"
	machines := []machine{w.windows, w.linux}
	commands := [][]string{c.coins(t, w.windows.folder), clients[0].prepare(t)}
	flags := []string{"--emulate-rtt", "50ms", "--emulate-loss", "5%", "--identity", key}
	for i := range machines {
		host := startExample(t, machines[i], commands[i], append([]string{"host"}, flags...)...)
		guest := startExample(t, machines[1-i], commands[1-i], append([]string{host.says("code")}, flags...)...)
		guest.exits(0)
		host.exits(0)
		if a, b := host.says("finished"), guest.says("finished"); a != b {
			t.Errorf("the host finished with %s, and the guest with %s", a, b)
		}
		for _, e := range []*example{host, guest} {
			_, err := os.Stat(filepath.Join(e.Dir, key))
			if err != nil || slices.Contains(e.lines, "event desync") || e.says("replayed") == "0" {
				t.Errorf("%v lost a flag, had a desync or never rolled back: %v", e.Args, err)
			}
		}
	}
}

// testPace looks at the median, which a busy machine does not move. A sleep that woke only with Windows's
// clock, every 15.6 ms, would put it near 8 ms.
func (w windowsLAN) testPace(t *testing.T, c windowsClient) {
	e := startExample(t, w.windows, c.pace(t, w.windows.folder))
	var late []time.Duration
	for word := range strings.FieldsSeq(e.says("late")) {
		us, err := strconv.Atoi(word)
		if err != nil {
			t.Fatal(err)
		}
		late = append(late, time.Duration(us)*time.Microsecond)
	}
	e.exits(0)
	slices.Sort(late)
	median := late[len(late)/2]
	t.Log("the median wait ends late by", median)
	if median < -time.Millisecond || median > 4*time.Millisecond {
		t.Error("that is too far from its time")
	}
}

// console runs a game that has no console, beside a stand-in for the side-car, and returns what that has found.
func (w windowsLAN) console(t *testing.T, game func(*testing.T, string) []string) string {
	t.Helper()
	apart := w.windows
	apart.folder = t.TempDir()
	apart.env = append(slices.Clone(apart.env), "WINEPATH=Z:"+apart.folder)
	for _, name := range []string{"console.exe", "peer.exe"} {
		mingw(t, filepath.Join(apart.folder, name), "testdata/platforms/console.c")
	}
	cmd := program(t, "console", slices.Concat([]string{"detach"}, game(t, apart.folder), []string{"host"})...)
	cmd.Stderr = nil // a window starts Wine's desktop, which would hold a pipe open
	if err := errors.Join(apart.Start(cmd), cmd.Wait()); err != nil {
		t.Fatal(err)
	}
	found, err := os.ReadFile(filepath.Join(cmd.Dir, "console.txt"))
	if err != nil {
		t.Fatal(err)
	}
	return string(found)
}
