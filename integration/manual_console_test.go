//go:build linux && !race

package integration

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tandem/tandem/integration/internal/lab"
	"github.com/tandem/tandem/internal/need"
)

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")
	sampleCode   = regexp.MustCompile(`K7QX-M2PA-9TRD-4HWN-C8YE(@[\d.:]+)?`)
	// standIn matches what a page's output need not have literally.
	standIn = regexp.MustCompile(sampleCode.String() + `|…|\b\d[\d.]*\b`)
)

// A terminal is one command of a page, and what it has yet to print.
type terminal struct {
	command string
	want    []string
	output  *bufio.Scanner
}

// reader follows a page on a machine at home, in a folder that has a release's library and sources, and the files
// that the page has had it save.
type reader struct {
	*world
	on     *lab.Host
	folder string
	code   string // the last that was printed, which the page's sample stands for
}

func newReader(w *world) *reader {
	r := &reader{world: w, on: w.behind(lab.PortRestricted), folder: w.t.TempDir()}
	runIn(w.t, "..", `cp examples/tug/* `+r.folder+` && ln -s "$PWD"/{sdk,examples} `+r.folder)
	return r
}

// start needs only the tools that the command names.
func (r *reader) start(command string) (*exec.Cmd, *bufio.Scanner) {
	t, path := r.t, binDir+":"+os.Getenv("PATH")
	switch tool, _, _ := strings.Cut(command, " "); tool {
	case "python3":
		path = filepath.Dir(pythonPath(t)) + ":" + path
	case "mono":
		sdkTool(t, tool)
	case "cc", "mcs":
		sdkTool(t, tool)
		runIn(t, r.folder, "mkdir -p library && ln -sf "+library(t)+"/* library")
	}
	if strings.Contains(command, "$(openssl ") {
		lab.Tool(t, "openssl")
	}
	command = strings.ReplaceAll(sampleCode.ReplaceAllLiteralString(command, r.code), "node.example", r.node.Addr4.String())
	cmd := exec.Command(need.Tool(t, "setsid", "apt install util-linux"), "timeout", strconv.Itoa(int(exampleLimit.Seconds())), "bash", "-c", command)
	cmd.Dir, cmd.Env, cmd.Stderr = r.folder, append(program(t, "peer").Env, "PATH="+path), t.Output()
	cmd.WaitDelay = time.Second
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = r.on.Start(cmd)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if cmd.ProcessState == nil {
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			_ = cmd.Wait()
		}
	})
	return cmd, bufio.NewScanner(io.TeeReader(stdout, t.Output()))
}

// await reads a terminal's output up to so many of the lines that it has yet to print.
func (r *reader) await(term *terminal, lines int) {
	for _, want := range term.want[:lines] {
		pattern := linePattern(strings.ReplaceAll(want, "node.example", "…"))
		var found []string
		for want != "…" && found == nil {
			if !term.output.Scan() {
				r.t.Fatalf("%s never printed %q", term.command, want)
			}
			found = pattern.FindStringSubmatch(term.output.Text())
		}
		if len(found) > 1 {
			r.code = found[1]
		}
	}
	term.want = term.want[lines:]
}

func linePattern(line string) *regexp.Regexp {
	pattern, literals := "^", standIn.Split(line, -1)
	for i, s := range standIn.FindAllString(line, -1) {
		pattern += regexp.QuoteMeta(literals[i])
		switch {
		case s == "…":
			pattern += ".*"
		case sampleCode.MatchString(s):
			pattern += `(\w{4}-\S+)`
		default:
			pattern += `[\d.]+`
		}
	}
	return regexp.MustCompile(pattern + regexp.QuoteMeta(literals[len(literals)-1]) + "$")
}

// follow gives each command of a block a terminal. It goes on to the next once one has printed its code, or else
// all that the page shows of it. One of which the page shows nothing must first succeed, unless it ends in &.
func (r *reader) follow(block string) {
	var terminals []*terminal
	for _, entry := range strings.Split("\n"+block, "\n$ ")[1:] {
		lines := strings.Split(strings.TrimSpace(entry), "\n")
		command, background := strings.CutSuffix(lines[0], " &")
		cmd, output := r.start(command)
		term := &terminal{command, lines[1:], output}
		terminals = append(terminals, term)
		switch at := slices.IndexFunc(term.want, sampleCode.MatchString); {
		case background:
		case at >= 0:
			r.await(term, at+1)
		case len(term.want) > 0:
			r.await(term, len(term.want))
		default:
			for output.Scan() {
			}
			if err := cmd.Wait(); err != nil {
				r.t.Fatalf("%s: %v", command, err)
			}
		}
	}
	for _, term := range terminals {
		r.await(term, len(term.want))
	}
}

func TestLabEveryConsoleOfTheGuidesWorks(t *testing.T) {
	for _, page := range matching(t, "../docs/*.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		if blocks := consoleBlock.FindAllStringSubmatch(string(text), -1); blocks != nil {
			t.Run(filepath.Base(page), func(t *testing.T) {
				r := newReader(newWorld(t, lab.IPv4))
				for _, block := range blocks {
					r.follow(block[1])
				}
			})
		}
	}
}

func TestTheBrowsersGuidePlaysAgainstPythons(t *testing.T) {
	r := newReader(newBrowserWorld(t))
	r.follow("$ cp sdk/python/tandem.py .")
	page := r.openPage(r.behind(lab.PortRestricted), params{})
	page.routes.Handle("/tug.js", http.FileServer(http.Dir("../examples/tug")))
	host := &terminal{command: "python3 tug.py", want: []string{"Code: K7QX-M2PA-9TRD-4HWN-C8YE"}}
	_, host.output = r.start("TANDEM_RENDEZVOUS=node.example " + pythonPath(t) + " tug.py")
	r.await(host, 1)
	var rope int
	page.run(&rope, `return (await import("/tug.js")).play(arg[0], arg[1], () => 9, () => {})`, []string{r.address, r.code})
	if want := "After 180 frames the rope is at " + strconv.Itoa(rope) + "."; rope < 500 || !host.output.Scan() || host.output.Text() != want {
		t.Errorf("the page has the rope at %d, and the host says %q", rope, host.output.Text())
	}
}
