//go:build linux && !race

package integration

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/integration/internal/lab"
)

// meeting is a node that asks for a token, and the game of testdata/potato in its three languages.
type meeting struct {
	*world
	token    string
	programs map[string]string // by language

	// One page plays in every room, since a browser takes longer to start than a match to play.
	browser *browser
	codes   chan string // for the page: of its next room, or "" to host
	said    *os.File    // by the page
	lines   *bufio.Scanner
}

// contestant is one running copy of the game.
type contestant struct {
	*example
	language string
	kill     func()
}

func TestGoABrowserAndCShareARoomAndOutliveItsHost(t *testing.T) {
	m := newMeeting(t)
	// Each hosts once, is the first guest once, and joins late once. The browser is killed last.
	m.play("c", "go", "browser")
	m.play("go", "browser", "c")
	m.play("browser", "c", "go")
}

func newMeeting(t *testing.T) *meeting {
	m := &meeting{world: newBrowserWorld(t)}
	inGo := filepath.Join(binDir, "potato-go")
	compile(t, inGo, "go", "build", "-o", inGo, "./testdata/potato/go")
	m.programs = map[string]string{"go": inGo, "c": compileOnHeader(t, "potato-c", "testdata/potato/potato.c", true)}

	guarded := m.Host(lab.IPv4)
	printed, _ := startNodeOn(t, guarded, "--admit-token-secret", tokenSecret)
	_, identity, _ := strings.Cut(printed, "/")
	m.address = nodeAt(guarded.Addr4) + "/" + identity
	token, log, exit := runToEnd(t, "rendezvous", "token", "--admit-token-secret", tokenSecret, "--game", "potato/*")
	if exit != 0 {
		t.Fatal(log)
	}
	m.token = token // with its new line, as a game that has not trimmed it would give it

	site := http.NewServeMux()
	site.Handle("/", http.FileServer(http.Dir("testdata/potato")))
	site.Handle("/tandem/", http.StripPrefix("/tandem/", http.FileServer(http.Dir(webPackage(t)))))
	m.openSite(site)
	return m
}

// poorHome adds a machine behind a NAT, whose line is slow and loses packets.
func (m *meeting) poorHome() *lab.Host {
	home := m.behind(lab.PortRestricted)
	home.Degrade(20*time.Millisecond, 0.02)
	return home
}

// openSite starts the browser on the game's page, which asks /code for each room, and posts its lines to /say.
func (m *meeting) openSite(site *http.ServeMux) {
	said, say, err := os.Pipe()
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(func() { _ = errors.Join(said.Close(), say.Close()) })
	m.codes, m.said, m.lines = make(chan string, 1), said, bufio.NewScanner(said)
	site.HandleFunc("/say", func(_ http.ResponseWriter, request *http.Request) { _, _ = io.Copy(say, request.Body) })
	site.HandleFunc("/code", func(w http.ResponseWriter, request *http.Request) {
		select {
		case code := <-m.codes:
			_, _ = io.WriteString(w, code)
		case <-request.Context().Done():
		}
	})
	home, query := m.poorHome(), url.Values{"rendezvous": {m.address}, "credential": {m.token}}
	m.browser = startBrowser(m.t, home, "chromium", serveOn(m.t, home, site, false)+"/?"+query.Encode())
}

// play has two games start a match and a third join it. It then kills the host, and has the others play to the end.
func (m *meeting) play(hosting, starting, joiningLate string) {
	host := m.enter(hosting, "")
	code := host.says("code")
	early := m.enter(starting, code)
	early.next("passed")
	late := m.enter(joiningLate, code)
	late.says("transfer")
	for range 3 {
		late.next("passed")
	}

	host.kill()
	survivors := []*contestant{early, late}
	for _, c := range survivors {
		c.says("host_changed")
		c.says("absent 0")
		c.next("passed")
	}
	native := survivors[slices.IndexFunc(survivors, func(c *contestant) bool { return c.language != "browser" })]
	if err := native.Process.Signal(os.Interrupt); err != nil {
		m.t.Fatal(err)
	}
	if a, b := early.says("result"), late.says("result"); a != b {
		m.t.Errorf("%s has ended in the state %s, and %s in %s", early.language, a, late.language, b)
	}
	for _, c := range survivors {
		if slices.ContainsFunc(c.lines, func(line string) bool { return strings.HasPrefix(line, "desync") }) {
			m.t.Errorf("%s has been told of a desync", c.language)
		}
	}
}

// enter has a game join a room, or without a code open one.
func (m *meeting) enter(language, code string) *contestant {
	if language == "browser" {
		return m.enterByPage(code)
	}
	command := []string{"env", "TANDEM_RENDEZVOUS=" + m.address, "TANDEM_CREDENTIAL=" + m.token, m.programs[language]}
	e := startExample(m.t, m.poorHome(), command, strings.Fields(code)...)
	return &contestant{e, language, func() { _ = e.Process.Kill() }}
}

func (m *meeting) enterByPage(code string) *contestant {
	_ = m.said.SetReadDeadline(time.Now().Add(exampleLimit))
	m.codes <- code
	c := &contestant{&example{Cmd: m.browser.cmd, t: m.t, stdout: m.lines}, "browser", m.browser.kill}
	m.t.Cleanup(func() {
		if m.t.Failed() {
			m.t.Logf("the page said %q", c.lines)
		}
	})
	c.next("code")
	c.lines = c.lines[len(c.lines)-1:] // the others are of its last room
	return c
}

// next waits for a line that begins with the word, and comes after all that have been read.
func (c *contestant) next(word string) {
	c.t.Helper()
	for c.readLine() {
		if strings.HasPrefix(c.lines[len(c.lines)-1], word+" ") {
			return
		}
	}
	c.t.Fatalf("%s did not say %q again", c.language, word)
}
