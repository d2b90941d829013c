//go:build linux && !race

package integration

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tandem/tandem/integration/internal/lab"
	"github.com/tandem/tandem/internal/need"
)

func runIn(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), need.Tool(t, "bash", "apt install bash"), "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// awaitTitle waits for the title of Chromium's page to match, and returns its address.
func (b *browser) awaitTitle(pattern string) (url string) {
	b.t.Helper()
	var targets []struct{ Type, Title, URL string }
	for deadline, ticks := time.Now().Add(patience), time.Tick(100*time.Millisecond); time.Now().Before(deadline); <-ticks {
		if !listening(b.on, devToolsPort) {
			continue
		}
		b.devTools("GET", "/json/list", &targets)
		for _, target := range targets {
			if target.Type == "page" && regexp.MustCompile(pattern).MatchString(target.Title) {
				return target.URL
			}
		}
	}
	b.t.Fatalf("no title is like %s: %+v", pattern, targets)
	return ""
}

func listening(on *lab.Host, port string) bool {
	return on.Do(func() error {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err == nil {
			err = conn.Close()
		}
		return err
	}) == nil
}

func TestTheBrowserTutorialPlaysUnderVite(t *testing.T) {
	w := newBrowserWorld(t)
	text, err := os.ReadFile("../docs/browser-tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	project := t.TempDir()
	runIn(t, project, strings.ReplaceAll(regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(string(text))[1], "/tmp/tandem-web", webPackage(t)))
	for _, file := range regexp.MustCompile("(?s)Save this as `(.*?)`:\\s+```\\w+\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		if err := os.WriteFile(filepath.Join(project, file[1]), []byte(file[2]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	const typed = `import { start } from "tandem-netcode";
		const peer = await start();
		export const code: string = (await peer.call("host", { game: "g/1", players: 2, data: new Uint8Array(1) })).code;
		// @ts-expect-error: a code is text
		await peer.call("join", { game: "g/1", code: 1 });`
	if err := os.WriteFile(filepath.Join(project, "typed.mts"), []byte(typed), 0o600); err != nil {
		t.Fatal(err)
	}
	runIn(t, project, "npx vite build && npm install --silent typescript@5 && npx tsc --noEmit --strict --module nodenext --target es2022 typed.mts")

	// The host gets the page from the server for development, and the guest from the build.
	for _, args := range [][]string{{"--port", "5173"}, {"preview", "--port", "4173"}} {
		vite := exec.Command(need.Tool(t, "setsid", "apt install util-linux"), append([]string{"node_modules/.bin/vite"}, append(args, "--host")...)...)
		vite.Dir, vite.Stderr = project, t.Output()
		if err := w.node.Start(vite); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			_ = syscall.Kill(-vite.Process.Pid, syscall.SIGKILL)
			_ = vite.Wait()
		})
		w.until("Vite to start", func() bool { return listening(w.node, args[len(args)-1]) })
	}
	host := startBrowser(t, w.behind(lab.PortRestricted), "chromium", "http://"+w.node.Addr4.String()+":5173/")
	host.awaitTitle("friend")
	// An edit makes Vite reload the page, which ends a room of one.
	runIn(t, project, "sed -i s/friend/rival/ main.js")
	link := host.awaitTitle("rival")
	guest := startBrowser(t, w.behind(lab.PortRestricted), "chromium", strings.Replace(link, ":5173", ":4173", 1))
	guest.awaitTitle(`^0 to [3-9]`)
	host.awaitTitle(`^0 to ([3-9]|\d\d)`)
}

func TestThePackageWorksFromAScriptTag(t *testing.T) {
	w := newBrowserWorld(t)
	var got struct {
		Code, Missing string
		Progress      []float64
	}
	w.openPage(w.behind(lab.PortRestricted), params{}).run(&got, `const script = document.createElement("script"), progress = [];
		await new Promise(onload => document.head.append(Object.assign(script, {src: "tandem/tandem.global.js", onload})));
		const missing = await Tandem.start({wasm: "none.wasm"}).catch(error => error.message);
		const second = await Tandem.start({rendezvous: arg, identity: "second", onProgress: (loaded, total) => progress.push(loaded / total)});
		return {missing, progress, code: (await second.call("host", {game: "tag/1", players: 2})).code}`, w.address)
	if n := len(got.Progress); got.Code == "" || !strings.Contains(got.Missing, "404") || n < 3 || got.Progress[0] != 0 || got.Progress[n-1] != 1 {
		t.Errorf("%+v", got)
	}
}

func TestVolleyPlaysInAPageThatIsThenHidden(t *testing.T) {
	w := newBrowserWorld(t)
	site := t.TempDir()
	runIn(t, "../examples/volley", `cp web/{index.html,volley.js} "$(go env GOROOT)/lib/wasm/wasm_exec.js" `+site+`; GOOS=js GOARCH=wasm go build -o `+site+`/volley.wasm .`)
	page := w.openPage(w.behind(lab.PortRestricted), params{})
	page.routes.Handle("/volley/", http.StripPrefix("/volley/", http.FileServer(http.Dir(site))))
	page.run(nil, `const frame = Object.assign(document.createElement("iframe"), {src: "volley/?auto&mute&rendezvous=" + arg});
		document.body.append(frame);
		globalThis.said = () => frame.contentDocument.getElementById("status")?.textContent ?? "";
		globalThis.drawn = () => frame.contentDocument.querySelector("canvas")?.width > 0;
		globalThis.match = {get events() { return said(); }}`, w.address)
	page.await(`said().startsWith("the score is") && drawn()`)
	page.browser.cover()
	page.await("document.hidden")
	page.run(nil, `globalThis.before = said()`)
	page.await(`said().startsWith("the score is") && said() !== before`)
}
