//go:build unix && !race

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"
)

// The programs here are the last release's, and run on today's packages and today's peer.

// docCode returns a page's code in one language.
func docCode(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(readFile(t, page), -1) {
		blocks = append(blocks, block[1])
	}
	return blocks
}

// fillWithDocs fills a template of testdata/release with the release's code in one language, all of which it must use.
// {{code PAGE N OLD NEW…}} gives a page's Nth block, with the placeholders that a reader would replace.
func fillWithDocs(t *testing.T, name, language string) string {
	t.Helper()
	root, unused := lastRelease().file(t, ""), map[string]string{}
	for _, page := range append(matching(t, root+"/docs/*.md"), root+"/README.md") {
		for i, block := range docCode(t, page, language) {
			if !strings.HasPrefix(block, "package ") { // that is a whole program
				unused[fmt.Sprint(filepath.Base(page), " ", i)] = block
			}
		}
	}
	code := func(page string, i int, replacements ...string) string {
		key := fmt.Sprint(page, " ", i)
		block, ok := unused[key]
		if !ok {
			t.Fatalf("there is no block %s", key)
		}
		delete(unused, key)
		return strings.NewReplacer(replacements...).Replace(block)
	}
	var text strings.Builder
	tmpl, err := template.New(name).Funcs(template.FuncMap{"code": code}).ParseFiles("testdata/release/" + name)
	if err == nil {
		err = tmpl.Execute(&text, nil)
	}
	if err != nil || len(unused) > 0 {
		t.Fatalf("%s: %v; it leaves out %q", name, err, unused)
	}
	return text.String()
}

// buildReleasedGames makes a module of the release's Go programs, which depends on today's tree, and returns the folder with their builds.
func buildReleasedGames(t *testing.T) string {
	t.Helper()
	r, dir := lastRelease(), t.TempDir()
	for _, source := range slices.Concat(matching(t, r.file(t, "examples/*/*.go")), matching(t, r.file(t, "examples/internal/*/*.go"))) {
		if !strings.HasSuffix(source, "_test.go") {
			writeFile(t, dir+strings.TrimPrefix(source, r.path("examples")), strings.ReplaceAll(readFile(t, source), module+"examples/", "games/"))
		}
	}
	writeFile(t, dir+"/mash/main.go", docCode(t, r.file(t, "docs/tutorial.md"), "go")[0])
	writeFile(t, dir+"/pages/main.go", fillWithDocs(t, "pages.go.tmpl", "go"))

	// Today's requirements spare the test go mod tidy, and with that the network.
	writeFile(t, dir+"/go.mod", readFile(t, "../go.mod"))
	writeFile(t, dir+"/go.sum", readFile(t, "../go.sum"))
	tandem, clone := strings.TrimSuffix(module, "/"), filepath.Dir(sdkFile(t, ""))
	for _, args := range [][]string{
		{"mod", "edit", "-module=games", "-require=" + tandem + "@v0.0.0", "-replace=" + tandem + "=" + clone},
		{"build", "-buildvcs=false", "-ldflags=-w", "-o", "bin/", "./..."},
	} {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
	}
	return dir + "/bin"
}

func TestTheReleasedGoProgramsPlay(t *testing.T) {
	bin := buildReleasedGames(t)
	for name, c := range map[string]struct {
		players int
		code    string // the word before it
		ending  string // a pattern for each player's last line
		alike   bool   // all print the same one
	}{
		"race":    {2, "room", `^finished true distances \[[1-9]`, true},
		"mash":    {2, "Code:", `^Result: \[[1-9] [1-9]\]`, true},
		"orbit":   {2, "room", `^[1-9]\d* laps; the other ship flew at a height of [1-9]`, false},
		"heap":    {4, "room", `^took a ball [1-9]`, false},
		"shooter": {3, "room", `^fired [1-9]`, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			node := startNode(t)
			start := func(code ...string) *example {
				e := newExample(t, []string{filepath.Join(bin, name), "-rendezvous", node})
				e.Args, e.Stdin = append(e.Args, code...), strings.NewReader("\n") // one press, for mash
				return e.start()
			}
			players := []*example{start()}
			for len(players) < c.players {
				players = append(players, start(players[0].says(c.code)))
			}
			var endings []string
			for _, e := range players {
				e.exits(0)
				endings = append(endings, e.lines[len(e.lines)-1])
			}
			unexpected := func(ending string) bool {
				return !regexp.MustCompile(c.ending).MatchString(ending) || c.alike && ending != endings[0]
			}
			if slices.ContainsFunc(endings, unexpected) {
				t.Errorf("the players ended with %q", endings)
			}
		})
	}
	t.Run("the other pages", func(t *testing.T) {
		t.Parallel()
		e := newExample(t, []string{filepath.Join(bin, "pages"), startNode(t)}).start()
		e.exits(0)
		saidInOrder(t, e, "readme", "replays", "finding", "entities", "ownership", "prediction")
	})
}

// releasedExample copies the release's examples in one language, and returns their folder. The client is theirs or today's.
func releasedExample(t *testing.T, client string, today bool) string {
	t.Helper()
	dir := copyFolder(t, lastRelease().file(t, "sdk/"+filepath.Dir(client)))
	if today {
		writeFile(t, filepath.Join(dir, filepath.Base(client)), readFile(t, sdkFile(t, client)))
	}
	return dir
}

func TestTheReleasedExamplesPlayWithEitherClient(t *testing.T) {
	for client, prepare := range map[string]func(t *testing.T, dir string) []string{
		"c/tandem.h": func(t *testing.T, dir string) []string {
			compile(t, dir+"/coins", gcc(t), slices.Concat(sanitizers, []string{"-o", dir + "/coins", dir + "/coins.c"})...)
			return []string{dir + "/coins"}
		},
		"csharp/Tandem.cs": func(t *testing.T, dir string) []string {
			compile(t, dir+"/Coins.exe", sdkTool(t, "mcs"), append(matching(t, dir+"/*.cs"), "-out:"+dir+"/Coins.exe")...)
			return []string{sdkTool(t, "mono"), dir + "/Coins.exe"}
		},
		"lua/tandem.lua":   inLove,
		"python/tandem.py": func(t *testing.T, dir string) []string { return []string{pythonPath(t), dir + "/coins.py"} },
	} {
		t.Run(filepath.Dir(client), func(t *testing.T) {
			t.Parallel()
			// Each client hosts once, since only the host shares a state and only the guest loads one.
			commands := [][]string{prepare(t, releasedExample(t, client, false)), prepare(t, releasedExample(t, client, true))}
			for i := range commands {
				flags := badLink(t)
				host := newExample(t, commands[i], append([]string{"host"}, flags...)...).start()
				guest := newExample(t, commands[1-i], append([]string{host.says("code")}, flags...)...).start()
				finishAlike(t, host, guest)
			}
		})
	}
}

func TestTheReleasedPythonPlaysWithEitherClient(t *testing.T) {
	for name, today := range map[string]bool{"its own": false, "today's": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			python, dir := pythonPath(t), releasedExample(t, "python/tandem.py", today)
			handOffTheBall(t, []string{python, dir + "/ball.py"})

			writeFile(t, dir+"/pages.py", fillWithDocs(t, "pages.py.tmpl", "python"))
			component := docCode(t, lastRelease().file(t, "docs/entities.md"), "json")[0]
			e := newExample(t, []string{python, dir + "/pages.py", startNode(t), component}).start()
			e.exits(0)
			saidInOrder(t, e, "sdk", "sidecar", "entities", "prediction")
		})
	}
}
