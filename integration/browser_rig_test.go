//go:build linux && !race

package integration

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tandem/tandem/integration/internal/lab"
	"github.com/tandem/tandem/internal/need"
)

// buildPackage fills a folder with the npm package, once. Its size is checked by .ci/web, so here it is packed in haste.
var buildPackage = sync.OnceValues(func() (string, error) {
	if err := build(); err != nil {
		return "", err
	}
	// go test must see that the result depends on these.
	_ = filepath.WalkDir("../sdk/js/src", func(path string, _ fs.DirEntry, _ error) error { _, err := os.Stat(path); return err })
	folder := filepath.Join(binDir, "web")
	cmd := exec.Command("../scripts/web", folder)
	cmd.Env = append(os.Environ(), "XZ_OPT=-0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("scripts/web: %w\n%s", err, out)
	}
	return folder, nil
})

func webPackage(t testing.TB) string {
	t.Helper()
	need.Tool(t, "bash", "apt install bash")
	for _, tool := range []string{"npm", "node", "xz"} {
		lab.Tool(t, tool)
	}
	folder, err := buildPackage()
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

// needsTheMachine skips a test with browsers in a plain go test ./..., which runs other packages beside it. A browser
// takes a core, and a starved player is dropped from its match. Nor may such a test be parallel.
func needsTheMachine(t *testing.T) {
	t.Helper()
	if flag.Lookup("test.run").Value.String() == "" && !need.Required() {
		t.Skip("it needs the machine to itself; name it with -run, or run LAB_REQUIRED=1 go test -timeout 30m ./integration")
	}
}

// newBrowserWorld is newWorld for a test with browsers.
func newBrowserWorld(t *testing.T) *world {
	t.Helper()
	needsTheMachine(t)
	w := newSerialWorld(t, lab.IPv4)
	webPackage(t)
	return w
}

// browser is Chromium or Firefox on a host of the lab.
type browser struct {
	t   testing.TB
	on  *lab.Host
	cmd *exec.Cmd
}

const devToolsPort = "9222"

// startBrowser opens a page. A host runs one browser at most.
func startBrowser(t testing.TB, on *lab.Host, name, url string) *browser {
	t.Helper()
	home := t.TempDir()
	args := []string{"--headless", "--no-remote", "--profile", home, url}
	if name == "chromium" {
		args = []string{
			"--headless", "--disable-gpu", "--enable-unsafe-swiftshader", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
			"--no-proxy-server", "--ignore-certificate-errors", "--user-data-dir=" + home, "--remote-debugging-port=" + devToolsPort, url,
		}
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox")
		}
	}
	// setsid makes a group of the browser's many processes.
	b := &browser{t, on, exec.Command(need.Tool(t, "setsid", "apt install util-linux"), append([]string{lab.Tool(t, name)}, args...)...)}
	b.cmd.Env = append(os.Environ(), "HOME="+home)
	if err := on.Start(b.cmd); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.kill)
	return b
}

func (b *browser) kill() {
	if b.cmd.ProcessState == nil {
		_ = syscall.Kill(-b.cmd.Process.Pid, syscall.SIGKILL)
		_ = b.cmd.Wait()
		for range 100 { // its profile cannot be removed until all have gone
			if syscall.Kill(-b.cmd.Process.Pid, 0) != nil {
				break
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

// devTools makes a request of Chromium's, such as PUT /json/new.
func (b *browser) devTools(method, path string, result any) {
	b.t.Helper()
	client := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(_ context.Context, network, address string) (conn net.Conn, err error) {
		err = b.on.Do(func() error { conn, err = net.Dial(network, address); return err })
		return conn, err
	}}}
	request, _ := http.NewRequest(method, "http://127.0.0.1:"+devToolsPort+path, nil)
	response, err := client.Do(request)
	if err == nil {
		defer response.Body.Close()
		if result != nil {
			err = json.NewDecoder(response.Body).Decode(result)
		}
	}
	if err != nil {
		b.t.Fatal(err)
	}
}

// cover opens another tab, which hides the first. It returns the first one's ID.
func (b *browser) cover() string {
	b.t.Helper()
	var targets []struct{ ID, Type string }
	b.devTools("GET", "/json/list", &targets)
	b.devTools("PUT", "/json/new?about:blank", nil)
	for _, target := range targets {
		if target.Type == "page" {
			return target.ID
		}
	}
	b.t.Fatalf("there is no page among %v", targets)
	return ""
}

// page is testdata/browser/remote.html in a browser. It fetches lines of JSON-RPC as the side-car reads them.
type page struct {
	t       testing.TB
	browser *browser
	routes  *http.ServeMux
	*player
}

// remote is the server's side of that page.
type remote struct {
	calls   chan []byte
	answers *io.PipeWriter
}

func (r remote) Write(line []byte) (int, error) {
	select {
	case r.calls <- append([]byte(nil), line...):
		return len(line), nil
	case <-time.After(2 * patience):
		return 0, os.ErrDeadlineExceeded
	}
}

func (r remote) Close() error { return nil }

func (r remote) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if answer, _ := io.ReadAll(request.Body); len(answer) > 0 {
		_, _ = r.answers.Write(answer)
	}
	if request.URL.Query().Has("last") {
		return
	}
	select {
	case line := <-r.calls:
		_, _ = w.Write(line)
	case <-request.Context().Done():
	}
}

// serveOn serves HTTP on a host's loopback, and returns the address.
func serveOn(t testing.TB, on *lab.Host, handler http.Handler, https bool) string {
	t.Helper()
	server := &httptest.Server{Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	if err := on.Do(func() (err error) { server.Listener, err = net.Listen("tcp", "127.0.0.1:0"); return err }); err != nil {
		t.Fatal(err)
	}
	if https {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// openPage starts a browser, and in it a peer with these options. Chromium gets the page by https.
func openPage(t testing.TB, on *lab.Host, name string, options params) *page {
	t.Helper()
	answers, toTest := io.Pipe()
	r := remote{make(chan []byte), toTest}
	routes := http.NewServeMux()
	routes.Handle("/", http.FileServer(http.Dir("testdata/browser")))
	routes.Handle("/tandem/", http.StripPrefix("/tandem/", http.FileServer(http.Dir(webPackage(t)))))
	routes.Handle("/next", r)
	routes.HandleFunc("/log", func(_ http.ResponseWriter, request *http.Request) { _, _ = io.Copy(t.Output(), request.Body) })
	p := &page{t: t, routes: routes, browser: startBrowser(t, on, name, serveOn(t, on, routes, name == "chromium")+"/remote.html")}
	hung := time.AfterFunc(processLimit, func() { toTest.CloseWithError(os.ErrDeadlineExceeded) })
	t.Cleanup(func() {
		hung.Stop()
		toTest.Close()
	})
	p.player = &player{newSidecar(nil, r, answers), on}
	p.run(nil, `globalThis.options = arg; globalThis.peer = await tandem.start({...arg, log})`, options)
	return p
}

func (w *world) openPage(on *lab.Host, options params) *page {
	w.t.Helper()
	if options["rendezvous"] == nil {
		options["rendezvous"] = w.address
	}
	return openPage(w.t, on, "chromium", options)
}

// run runs the body of an async function, which sees its argument as arg.
func (p *page) run(result any, body string, arg ...any) {
	p.t.Helper()
	if err := p.call("run", params{"body": body, "arg": append(arg, nil)[0]}, result); err != nil {
		p.t.Fatalf("%s: %v", body, err)
	}
}

// holds reports whether an expression is true.
func (p *page) holds(expression string) (holds bool) {
	p.t.Helper()
	p.run(&holds, "return Boolean("+expression+")")
	return holds
}
