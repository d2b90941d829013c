//go:build unix

package integration

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/need"
)

// exampleLimit turns a hung example into a failed test.
const exampleLimit = time.Minute

// A client builds its example if need be, and returns the command that runs it.
type client struct {
	name    string // which ends in -library if it runs Tandem in its own process
	prepare func(t *testing.T) []string
}

func (c client) embeds() bool { return strings.HasSuffix(c.name, "-library") }

var clients = []client{
	{"c", func(t *testing.T) []string {
		return []string{compileOnHeader(t, "coins", sdkFile(t, "c/coins.c"), false)}
	}},
	{"c-library", func(t *testing.T) []string {
		return []string{compileOnHeader(t, "coins-library", sdkFile(t, "c/coins.c"), true)}
	}},
	{"csharp", func(t *testing.T) []string { return onMono(t, "Coins", coinsSources(t)...) }},
	{"csharp-library", func(t *testing.T) []string { return withLibrary(t, onMono(t, "Coins", coinsSources(t)...)) }},
	{"lua", loveCoins},
	{"python", pythonCoins},
	{"lua-library", onLibrary(loveCoins)},
	{"python-library", onLibrary(pythonCoins)},
}

func loveCoins(t *testing.T) []string { return inLove(t, sdkFile(t, "lua")) }

// display starts a small X server, for programs that cannot run without one.
func display(t *testing.T) string { return need.Display(t, 320, 240, "bash .ci/sdk-tools") }

func inLove(t *testing.T, folder string) []string {
	love := sdkTool(t, "love")
	return []string{"env", "DISPLAY=" + display(t), "SDL_VIDEODRIVER=x11", "SDL_AUDIODRIVER=dummy",
		"LIBGL_ALWAYS_SOFTWARE=1", love, folder}
}

func pythonCoins(t *testing.T) []string { return python(t, "coins.py") }

// onLibrary has a program in Lua or Python load the library.
func onLibrary(prepare func(*testing.T) []string) func(*testing.T) []string {
	return func(t *testing.T) []string {
		return append([]string{"env", "TANDEM_LIBRARY=" + filepath.Join(library(t), "libtandem.so")}, prepare(t)...)
	}
}

func python(t *testing.T, script string) []string {
	return []string{pythonPath(t), "-B", sdkFile(t, "python/"+script)}
}

func pythonPath(t *testing.T) string {
	// A version manager's shim may need the user's home, which the examples do not get.
	path, err := exec.Command(sdkTool(t, "python3"), "-c", "import sys; assert sys.version_info >= (3, 9); print(sys.executable)").Output()
	if err != nil { // macOS has a python3 that only offers to install one
		need.Unmet(t, "python3 is not Python 3.9 or later (%v); install that", err)
	}
	return strings.TrimSpace(string(path))
}

func sdkTool(t testing.TB, name string) string {
	t.Helper()
	return need.Tool(t, name, "bash .ci/sdk-tools")
}

// sdkFile also looks at all of sdk/, so that go test reuses no result after a change there.
func sdkFile(t testing.TB, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../sdk", name))
	if err := errors.Join(err, filepath.WalkDir("../sdk", func(path string, _ fs.DirEntry, _ error) error {
		_, err := os.Stat(path)
		return err
	})); err != nil {
		t.Fatal(err)
	}
	return path
}

// builds has one for each output, so that an example whose limit is running never waits for another's compiler.
var builds sync.Map

func compile(t testing.TB, out, compiler string, args ...string) {
	t.Helper()
	build, _ := builds.LoadOrStore(out, sync.OnceValues(exec.Command(compiler, args...).CombinedOutput))
	if log, err := build.(func() ([]byte, error))(); err != nil {
		t.Fatalf("%s: %v\n%s", compiler, err, log)
	}
}

// example is a game from sdk/, whose side-car is its own child.
type example struct {
	*exec.Cmd
	t      *testing.T
	stdout *bufio.Scanner
	lines  []string
	log    bytes.Buffer
}

func newExample(t *testing.T, command []string, args ...string) *example {
	t.Helper()
	peer := program(t, "peer") // for its build, folder and variables
	ctx, cancel := context.WithTimeout(t.Context(), exampleLimit)
	e := &example{t: t, Cmd: exec.CommandContext(ctx, command[0], slices.Concat(command[1:], args, []string{"--listen", "127.0.0.1:0"})...)}
	e.Dir, e.Stderr = peer.Dir, &e.log
	e.Env = slices.Concat(peer.Env, []string{"PATH=" + binDir + ":" + os.Getenv("PATH"), "LC_ALL=C.UTF-8"})
	// The side-car shares the game's stderr, so Wait fails if it is left behind.
	e.WaitDelay = 2 * time.Second
	t.Cleanup(func() {
		cancel()
		_ = e.Wait() // killed, or waited for already
		if t.Failed() {
			t.Logf("%v printed %q, and on stderr:\n%s", e.Args, e.lines, &e.log)
		}
	})
	return e
}

func (e *example) start() *example {
	e.t.Helper()
	return e.startOn(thisMachine{})
}

func (e *example) startOn(m machine) *example {
	e.t.Helper()
	stdout, err := e.StdoutPipe()
	if err := errors.Join(err, m.Start(e.Cmd)); err != nil {
		e.t.Fatal(err)
	}
	e.stdout = bufio.NewScanner(stdout)
	return e
}

// says returns the rest of the first line that begins with the word, waiting for it if need be.
func (e *example) says(word string) string {
	e.t.Helper()
	for i := 0; i < len(e.lines) || e.readLine(); i++ {
		if rest, ok := strings.CutPrefix(e.lines[i], word+" "); ok {
			return rest
		}
	}
	e.t.Fatalf("%v never said %q", e.Args, word)
	return ""
}

func (e *example) readLine() bool {
	more := e.stdout.Scan()
	if more {
		e.lines = append(e.lines, e.stdout.Text())
	}
	return more
}

func (e *example) exits(want int) {
	e.t.Helper()
	for e.readLine() {
	}
	if err := e.Wait(); e.ProcessState.ExitCode() != want || errors.Is(err, exec.ErrWaitDelay) {
		e.t.Fatalf("%v ended with %v, want exit status %d", e.Args, err, want)
	}
}

func saidInOrder(t *testing.T, e *example, lines ...string) {
	t.Helper()
	rest := e.lines
	for _, line := range lines {
		at := slices.Index(rest, line)
		if at < 0 {
			t.Fatalf("%v did not say %q in its turn", e.Args, line)
		}
		rest = rest[at:]
	}
}

func badLink(t *testing.T) []string {
	return []string{"--rendezvous", startNode(t), "--emulate-rtt", "50ms", "--emulate-jitter", "5ms", "--emulate-loss", "5%"}
}

// The guest joins a running match, so each client shares a state in one pair and loads one in another.
func TestClientsPlayEachOther(t *testing.T) {
	for i, hosting := range clients {
		joining := clients[(i+1)%len(clients)]
		t.Run(hosting.name+" hosts "+joining.name, func(t *testing.T) {
			t.Parallel()
			hostCommand, guestCommand, flags := hosting.prepare(t), joining.prepare(t), badLink(t)
			const key = `a "player's" $key é`
			host := newExample(t, hostCommand, slices.Concat([]string{"host", "--identity", key}, flags)...).start()
			guest := newExample(t, guestCommand, append([]string{host.says("code")}, flags...)...).start()
			finishAlike(t, host, guest)
			if _, err := os.Stat(filepath.Join(host.Dir, key)); err != nil {
				t.Errorf("a flag did not reach the side-car as it was given: %v", err)
			}
			if hosting.name == "python" {
				checkChimes(t, host)
			}
		})
	}
}

// finishAlike wants two games of coins to end in one state, after rollbacks and with no desync.
func finishAlike(t *testing.T, host, guest *example) {
	t.Helper()
	guest.exits(0)
	host.exits(0)

	for _, word := range []string{"seed", "finished"} {
		if a, b := host.says(word), guest.says(word); a != b {
			t.Errorf("%s: the host has %s, and the guest %s", word, a, b)
		}
	}
	for _, e := range []*example{host, guest} {
		if slices.Contains(e.lines, "event desync") || !slices.Contains(e.lines, "event finished") {
			t.Errorf("%v did not finish without a desync", e.Args)
		}
		if e.says("replayed") == "0" {
			t.Errorf("%v never rolled back", e.Args)
		}
	}
}

// checkChimes wants one chime left standing for each point of the final score.
func checkChimes(t *testing.T, e *example) {
	t.Helper()
	playing, standing, cancelled := map[string]bool{}, map[string]uint8{}, 0
	for _, line := range e.lines {
		verb, chime, _ := strings.Cut(line, " ")
		_, seat, _ := strings.Cut(chime, " ")
		switch verb {
		case "play":
			standing[seat]++
		case "cancel":
			standing[seat]--
			cancelled++
		default:
			continue
		}
		if playing[chime] == (verb == "play") {
			t.Fatalf("%q, though playing is %v", line, playing[chime])
		}
		playing[chime] = verb == "play"
	}
	if cancelled == 0 {
		t.Error("no chime was played on a wrong guess and cancelled")
	}
	for seat, score := range strings.Fields(e.says("finished"))[2:] {
		if got := strconv.Itoa(int(standing[strconv.Itoa(seat)])); got != score {
			t.Errorf("seat %d scored %s, and %s chimes stand", seat, score, got)
		}
	}
}

func TestAClientHandsOffAnEntity(t *testing.T) {
	t.Parallel()
	handOffTheBall(t, python(t, "ball.py"))
}

func handOffTheBall(t *testing.T, command []string) {
	t.Helper()
	flags := badLink(t)
	host := newExample(t, command, append([]string{"host"}, flags...)...).start()
	guest := newExample(t, command, append([]string{host.says("code")}, flags...)...).start()
	host.exits(0)
	guest.exits(0)
	for e, story := range map[*example][]string{
		host:  {"rolls 30 of 0", "transferred from 0 to 1", "sees 60 of 1"},
		guest: {"sees 30 of 0", "transferred from 0 to 1", "rolls 60 of 1"},
	} {
		saidInOrder(t, e, story...)
	}
}

func TestClientsNameTheCauseOfAFailure(t *testing.T) {
	for _, c := range clients {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			command, node := c.prepare(t), startNode(t)
			badFlag := "no_sidecar"
			if c.embeds() {
				badFlag = "bad_settings"
			}
			for reason, args := range map[string][]string{
				"bad_code": {"\"no\\code\"\té", "--rendezvous", node},
				"no_room":  {"K7QX-M2PA-9TRD", "--rendezvous", node},
				badFlag:    {"host", "--no-such-flag"},
			} {
				e := newExample(t, command, args...).start()
				e.exits(1)
				if !strings.Contains(e.log.String(), "error "+reason+": ") {
					t.Errorf("%q did not fail with %s", args, reason)
				}
			}
		})
	}
}

// The game's stderr is full and unread from the start, and must not hold up its side-car.
func TestAKilledGameLeavesNoSidecar(t *testing.T) {
	for _, c := range slices.DeleteFunc(slices.Clone(clients), client.embeds) {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			e := newExample(t, c.prepare(t), "host", "--rendezvous", startNode(t), "--log-level", "debug")
			r, w, err := os.Pipe()
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			_ = w.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
			if _, err := w.Write(make([]byte, 4<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatalf("the pipe did not fill: %v", err)
			}
			e.Stderr = w
			e.start()
			w.Close()
			e.says("code")

			if err := errors.Join(e.Process.Kill(), r.SetReadDeadline(time.Now().Add(10*time.Second))); err != nil {
				t.Fatal(err)
			}
			if _, err := io.Copy(io.Discard, r); err != nil {
				t.Errorf("the side-car still holds the game's stderr: %v", err)
			}
		})
	}
}
