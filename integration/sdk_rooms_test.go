//go:build unix

package integration

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// scriptedClients run the games of testdata/scripted, which obey commands on stdin, one a line:
//
//	advance N           calls advance with N inputs, and prints "ok", the status and each request's kind
//	throw N             does the same with a game whose save throws, and then prints "thrown"; C lacks it
//	METHOD KEY VALUE... calls a method, and prints "ok"
//
// A failure prints "error" and its reason.
var scriptedClients = []client{
	{"c", func(t *testing.T) []string { return []string{compileC(t, "scripted/scripted.c")} }},
	{"c-library", func(t *testing.T) []string {
		return []string{compileOnHeader(t, "scripted-library", testFile(t, "scripted/scripted.c"), true)}
	}},
	{"csharp", scriptedCSharp},
	{"csharp-library", func(t *testing.T) []string { return withLibrary(t, scriptedCSharp(t)) }},
	{"lua", scriptedLua},
	{"python", scriptedPython},
	{"lua-library", onLibrary(scriptedLua)},
	{"python-library", onLibrary(scriptedPython)},
}

func scriptedLua(t *testing.T) []string {
	return []string{"env", "LUA_PATH=" + sdkFile(t, "lua/?.lua"), sdkTool(t, "love"), filepath.Dir(testFile(t, "scripted/lua/main.lua"))}
}

func scriptedPython(t *testing.T) []string {
	return []string{"env", "PYTHONPATH=" + sdkFile(t, "python"), pythonPath(t), "-B", testFile(t, "scripted/scripted.py")}
}

// testFile also looks at the file, so that go test reuses no result after a change to it.
func testFile(t testing.TB, name string) string {
	t.Helper()
	path, absErr := filepath.Abs(filepath.Join("testdata", name))
	_, statErr := os.Stat(path)
	if err := errors.Join(absErr, statErr); err != nil {
		t.Fatal(err)
	}
	return path
}

func compileC(t *testing.T, name string) string {
	t.Helper()
	return compileOnHeader(t, strings.TrimSuffix(filepath.Base(name), ".c"), testFile(t, name), false)
}

// scripted is one of those games, while it runs.
type scripted struct {
	*example
	commands io.WriteCloser
	node     string
}

func startScripted(t *testing.T, command []string) *scripted {
	t.Helper()
	node := startNode(t)
	e := newExample(t, command, "--rendezvous", node)
	commands, err := e.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	return &scripted{e.start(), commands, node}
}

func (s *scripted) send(command string) {
	s.t.Helper()
	if _, err := fmt.Fprintln(s.commands, command); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scripted) outcome() string {
	s.t.Helper()
	if !s.readLine() {
		s.t.Fatal("the game has ended")
	}
	return s.lines[len(s.lines)-1]
}

// expect gives a command whose outcome must begin with the text.
func (s *scripted) expect(text, command string) {
	s.t.Helper()
	s.send(command)
	if got := s.outcome(); !strings.HasPrefix(got, text) {
		s.t.Fatalf("%q gave %q, want %q", command, got, text)
	}
}

// repeat gives a command once a tick until its outcome holds the text. No other outcome may be an error,
// but for those that are tolerated.
func (s *scripted) repeat(command, text string, tolerated ...string) {
	s.t.Helper()
	ticks := time.NewTicker(time.Second / 60)
	defer ticks.Stop()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); <-ticks.C {
		s.send(command)
		got := s.outcome()
		if strings.Contains(got, text) {
			return
		}
		if !strings.HasPrefix(got, "ok") && !slices.Contains(tolerated, got) {
			s.t.Fatalf("%q gave %q, before any gave %q", command, got, text)
		}
	}
	s.t.Fatalf("%q never gave %q", command, text)
}

// owe hosts a room, and stops where the client owes both a checksum and a state. It returns the
// file of the room's recording.
func (s *scripted) owe() string {
	s.t.Helper()
	file := fmt.Sprintf("%d.replay", len(s.lines))
	s.expect("ok", "host game chain/1 players 1 record "+file)
	s.repeat("advance 1", "save share")
	return file
}

// record returns the file of a short recording.
func (s *scripted) record() string {
	s.t.Helper()
	file := s.owe()
	for range 10 {
		s.repeat("advance 1", "step")
	}
	s.expect("ok", "leave")
	return file
}

// waysIn enter a room by each method that can, and see the first answer to advance.
var waysIn = map[string]func(s *scripted, recording string){
	"host": func(s *scripted, _ string) {
		s.expect("ok", "host game chain/1 players 2")
		s.expect("ok", "advance 1")
	},
	"join": func(s *scripted, _ string) {
		_, code := open(s.t, startSidecar(s.t, "--rendezvous", s.node), params{"players": 3})
		s.expect("ok", "join game chain/1 code "+code)
		s.expect("ok", "advance 1")
	},
	"quick_match": func(s *scripted, _ string) {
		s.send("quick_match game chain/1 players 2")
		startSidecar(s.t, "--rendezvous", s.node).must(s.t, "quick_match", params{"game": game, "players": 2}, nil)
		if got := s.outcome(); !strings.HasPrefix(got, "ok") {
			s.t.Fatalf("quick_match gave %q", got)
		}
		s.expect("ok", "advance 1")
	},
	"replay": func(s *scripted, recording string) {
		s.expect("ok", "replay game chain/1 file "+recording)
		s.expect("ok", "advance 0")
	},
}

// waysOut put a client out of a room, with as much left over as they can.
var waysOut = map[string]func(s *scripted, recording string){
	"leave": func(s *scripted, _ string) {
		s.owe()
		s.expect("ok", "leave")
	},
	"a failed entry": func(s *scripted, _ string) {
		s.owe()
		s.expect("ok", "leave")
		s.expect("error no_room", "join game chain/1 code K7QX-M2PA-9TRD")
	},
	"a dismissal": func(s *scripted, recording string) {
		s.expect("ok", "replay game chain/1 speed 1000 file "+recording)
		s.repeat("advance 0", "ended")
	},
}

func TestClientsCarryNothingIntoTheNextRoom(t *testing.T) {
	for _, c := range scriptedClients {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := startScripted(t, c.prepare(t))
			recording := s.record()
			for out, leave := range waysOut {
				for in, enter := range waysIn {
					t.Logf("%s after %s", in, out)
					leave(s, recording)
					enter(s, recording)
					s.expect("ok", "leave")
				}
			}

			// A call that is refused leaves the client in its room, with all that it owes.
			s.owe()
			s.expect("error out_of_order", "quick_match game chain/1 players 2")
			s.expect("error invalid_params", "leave at once")
			s.expect("ok", "advance 1")
			s.commands.Close()
			s.exits(0)
		})
	}
}

// Each client has a list of the methods that enter a room, to which a new one must be added.
func TestClientsAreTestedWithEveryWayIntoARoom(t *testing.T) {
	t.Parallel()
	var document struct {
		Methods []struct {
			Name   string
			Result struct{ Schema struct{ Required []string } }
		}
	}
	startSidecar(t).must(t, "rpc.discover", nil, &document)
	var entering []string
	for _, m := range document.Methods {
		if slices.Equal(slices.Sorted(slices.Values(m.Result.Schema.Required)), []string{"code", "peer", "seats"}) {
			entering = append(entering, m.Name)
		}
	}
	if tested := slices.Sorted(maps.Keys(waysIn)); !slices.Equal(entering, tested) {
		t.Errorf("a room is entered by %v, and the clients are tested with %v", entering, tested)
	}
}

func TestClientsDoNotPlayOnAfterACallbackHasThrown(t *testing.T) {
	for _, c := range scriptedClients {
		if c.name == "c" || c.name == "c-library" {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := startScripted(t, c.prepare(t))
			s.expect("ok", "host game chain/1 players 1")
			s.expect("error invalid_params", "advance 0")
			s.repeat("throw 1", "thrown")
			s.expect("error interrupted", "advance 1")
			s.expect("ok", "leave")
			s.expect("ok", "host game chain/1 players 1")
			s.repeat("advance 1", "step")
		})
	}
}

// In Python, a signal can interrupt the wait for an answer, and the call still takes effect.
func TestAClientEntersARoomByAnInterruptedCall(t *testing.T) {
	t.Parallel()
	s := startScripted(t, scriptedPython(t))
	waysOut["leave"](s, "")
	s.send("quick_match game chain/1 players 2")

	// The other player gets an offer only once the client has made its call.
	other := startSidecar(t, "--rendezvous", s.node)
	fmt.Fprintln(other.stdin, `{"jsonrpc":"2.0","id":2,"method":"quick_match","params":{"game":"chain/1","players":2,"confirm":true}}`)
	var found struct{ Offer *struct{ Number int } }
	table{t: t}.until("an offer", func() bool {
		other.must(t, "offer", nil, &found)
		return found.Offer != nil
	})
	if err := s.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if got := s.outcome(); got != "thrown" {
		t.Fatalf("the interrupted call gave %q", got)
	}
	other.must(t, "answer_offer", params{"number": found.Offer.Number, "accept": true}, nil)
	s.repeat("advance 1", "ok", "error out_of_order")
}

func TestAClientInCCutsTextBetweenCharacters(t *testing.T) {
	t.Parallel()
	const text = "aé\u2028€😀"
	out, err := exec.Command(compileC(t, "cut.c"), `"aé\u2028€😀"`).Output()
	if err != nil {
		t.Fatal(err)
	}
	copies := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	for i, got := range copies {
		want := text[:min(i, len(text))]
		for !utf8.ValidString(want) {
			want = want[:len(want)-1]
		}
		if got != want {
			t.Errorf("a buffer of %d bytes got %q, want %q", i+1, got, want)
		}
	}
	if last := copies[len(copies)-1]; last != text {
		t.Errorf("a buffer of tandem_size got only %q", last)
	}
}
