//go:build linux

package integration

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// elsewhere is a remote player's address where that is not to be used.
const elsewhere = "127.0.0.1:0"

// newShips prepares testdata/ggpo/ships.cpp. The library's sources are compiled into it, so that the sanitizers see them too.
func newShips(t *testing.T, variables []string, args string) *example {
	t.Helper()
	sources, _ := filepath.Glob(sdkFile(t, "ggpo") + "/*.c")
	out := filepath.Join(binDir, "ships")
	sdkTool(t, "g++")
	compile(t, out, gcc(t), slices.Concat(sanitizers, sources, []string{
		testFile(t, "ggpo/ships.cpp"), "-g", "-o", out, "-DTANDEM_LIBRARY", "-I" + sdkFile(t, "c"), "-I" + sdkFile(t, "ggpo"),
		"-L" + library(t), "-ltandem", "-Wl,-rpath," + library(t), "-lstdc++",
	})...)
	e := newExample(t, []string{out})
	e.Args = append([]string{out}, strings.Fields(args)...)
	e.Env = slices.Concat(e.Env, []string{"TANDEM_EMULATE_RTT=50ms", "TANDEM_EMULATE_JITTER=5ms", "TANDEM_EMULATE_LOSS=5%"}, variables)
	return e
}

func atNode(t *testing.T, variables ...string) []string {
	return append(variables, "TANDEM_RENDEZVOUS="+startNode(t), "TANDEM_LISTEN=127.0.0.1:0")
}

// startMatch starts a game for each list of arguments, in which a dash is a remote player. They meet by a name.
func startMatch(t *testing.T, common string, each ...string) (games []*example) {
	t.Helper()
	variables := atNode(t, "TANDEM_MATCH=friday")
	for _, args := range each {
		games = append(games, newShips(t, variables, "0 "+strings.ReplaceAll(args, "-", elsewhere)+" "+common).start())
	}
	return games
}

// endAlike wants one final state, in which each input was in its player's place and in its frame.
func endAlike(t *testing.T, disconnected int, games ...*example) {
	t.Helper()
	for _, e := range games {
		e.exits(0)
		want := fmt.Sprintf("frame 240 misplaced 0 disconnected %d ", disconnected)
		if got := e.says("state"); !strings.HasPrefix(got, want) || got != games[0].says("state") {
			t.Errorf("%v ended in %q, want %q as in %q", e.Args, got, want, games[0].says("state"))
		}
		if e.says("buffers") != "0" {
			t.Errorf("%v did not get each saved state back once", e.Args)
		}
	}
}

func TestGGPOGamesMeetByTheirAddresses(t *testing.T) {
	t.Parallel()
	free, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	first := free.LocalAddr().String()
	_, port, _ := net.SplitHostPort(first)
	two := newShips(t, nil, "0 "+first+" local frame_ms=20")
	one := newShips(t, nil, port+" local "+elsewhere+" +"+elsewhere)
	watcher := newShips(t, nil, "0 watch@"+first)
	free.Close()
	endAlike(t, 0, two.start(), watcher.start(), one.start())

	saidInOrder(t, one, "connected 2", "synchronizing 2", "synchronized 2", "synchronized 1000", "running 0", "timesync 0", "stepped 240")
	saidInOrder(t, two, "connected 1", "running 0", "stepped 240")
	saidInOrder(t, watcher, "connected 0", "synchronized 0", "running 0")
	if ping, _ := strconv.Atoi(one.says("ping")); ping < 50 || one.says("replayed") == "0" {
		t.Errorf("the ping is %d, and %s frames were replayed", ping, one.says("replayed"))
	}
}

func TestGGPOPlayersKeepTheirNumbersWhoeverHosts(t *testing.T) {
	t.Parallel()
	variables := atNode(t)
	args := func(players string) string { return "0 players=4 " + strings.ReplaceAll(players, "-", elsewhere) }
	log, stderr, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	host := newShips(t, append([]string{"TANDEM_INVITATION=host", "TANDEM_LOG_LEVEL=error"}, variables...), args("- - local -"))
	host.Stderr = stderr
	host.start()
	stderr.Close()
	line, _ := bufio.NewReader(log).ReadString('\n')
	invitation, ok := strings.CutPrefix(strings.TrimSpace(line), "ggpo: invitation ")
	if !ok {
		t.Fatalf("the host wrote %q", line)
	}
	variables = append(variables, "TANDEM_INVITATION="+invitation)
	pair := newShips(t, variables, args("- local - local")).start()
	pair.says("connected")
	endAlike(t, 0, host, pair, newShips(t, variables, args("local - - -")).start())
}

func TestGGPOGamesWaitForAFirstPlayerThatRestarts(t *testing.T) {
	t.Parallel()
	variables := atNode(t, "TANDEM_MATCH=friday")
	start := func(players string) *example {
		return newShips(t, variables, "0 players=3 timeout_ms=5000 "+strings.ReplaceAll(players, "-", elsewhere)).start()
	}
	one, two := start("local - -"), start("- local -")
	two.says("connected")
	if err := one.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	one = start("local - -")
	one.says("connected")
	endAlike(t, 0, one, two, start("- - local"))
}

func TestGGPOTellsOfDisconnects(t *testing.T) {
	for name, check := range map[string]func(t *testing.T){
		"the host of three crashes": func(t *testing.T) {
			games := startMatch(t, "players=3 timeout_ms=3000", "local - - crash_at=60", "- local - +-", "- - local", "watch@-")
			endAlike(t, 1, games[1:]...)
			saidInOrder(t, games[1], "interrupted 1", "disconnected 1")
		},
		"one of two crashes": func(t *testing.T) {
			games := startMatch(t, "timeout_ms=3000", "local -", "- local crash_at=60")
			endAlike(t, 2, games[0])
			saidInOrder(t, games[0], "interrupted 2", "disconnected 2")
		},
		"one of three freezes": func(t *testing.T) {
			games := startMatch(t, "players=3", "local - -", "- local - freeze_at=60", "- - local")
			endAlike(t, 0, games...)
			saidInOrder(t, games[0], "interrupted 2", "resumed 2")
		},
		"one of two freezes": func(t *testing.T) {
			games := startMatch(t, "delay=0", "local - freeze_at=60", "- local")
			endAlike(t, 0, games...)
			saidInOrder(t, games[1], "interrupted 1", "resumed 1")
		},
		"one that only idles for longer than the timeout stays": func(t *testing.T) {
			endAlike(t, 0, startMatch(t, "timeout_ms=2500", "local - pause_at=60", "- local")...)
		},
		"a guest drops another, which closes inside the event": func(t *testing.T) {
			games := startMatch(t, "players=3", "local - -", "- local - close_on_disconnect=1", "- - local drop_2_at=60")
			endAlike(t, 2, games[0], games[2])
			games[1].exits(0)
			saidInOrder(t, games[0], "disconnected 2")
			saidInOrder(t, games[1], "disconnected 1", "buffers 0")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t)
		})
	}
}

func TestGGPOSaysWhyItCannotPlay(t *testing.T) {
	t.Parallel()
	fails := func(e *example, why string) {
		t.Helper()
		e.exits(1)
		if !strings.Contains(e.log.String(), why) {
			t.Errorf("%v did not say %q", e.Args, why)
		}
	}
	guest := "0 " + elsewhere + " local"
	fails(newShips(t, atNode(t), guest).start(), "TANDEM_MATCH")
	fails(newShips(t, atNode(t, "TANDEM_INVITATION=nonsense"), guest).start(), "not a room code")
	twins := startMatch(t, "players=3 timeout_ms=1000", "local - -", "- local -", "- local -")
	fails(twins[0], "same player number")
	saidInOrder(t, twins[0], "disconnected 2", "disconnected 3")

	unsaved := newShips(t, nil, "0 synctest unsaved=1").start()
	fails(unsaved, "described synctest-11-replay.log\nggpo: failed: sync test: frame 11 ")
	sound := newShips(t, nil, "0 synctest frame_ms=0").start()
	endAlike(t, 0, sound)
	saidInOrder(t, sound, "running 0", "replayed 240")
}

func TestGGPONeedsNoNetworkIfEveryPlayerIsLocal(t *testing.T) {
	t.Parallel()
	endAlike(t, 0, newShips(t, []string{"TANDEM_LISTEN=nonsense"}, "0 local local frame_ms=0").start())
}

func TestGGPOIsInTheCMakePackageAndRefusesMisuse(t *testing.T) {
	t.Parallel()
	out, cmake := t.TempDir(), cmake(t)
	compile(t, filepath.Join(out, "Makefile"), cmake, "-S", filepath.Dir(testFile(t, "ggpo/misuse.c")), "-B", out, "-DCMAKE_PREFIX_PATH="+library(t))
	compile(t, filepath.Join(out, "misuse"), cmake, "--build", out)
	e := newExample(t, []string{filepath.Join(out, "misuse"), startNode(t)})
	e.Env = append(e.Env, "TANDEM_LISTEN=127.0.0.1:0")
	e.start().says("invitation")
	e.exits(0)
}
