//go:build linux && !race

package integration

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/tandem/tandem/integration/internal/lab"
	"github.com/tandem/tandem/internal/need"
)

var linkPictures = flag.String("link-screenshots", "", "write pictures of the link's page to this `folder`")

// buildLink builds the command, and with it the page, once.
var buildLink = sync.OnceValue(func() error {
	link := filepath.Join(binDir, "link")
	for _, args := range [][]string{{"go", "build", "-o", link, "../cmd/link"}, {link, "--out", filepath.Join(binDir, "page")}} {
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", args, err, out)
		}
	}
	return nil
})

func newLinkLab(t *testing.T) *lab.Lab {
	t.Helper()
	needsTheMachine(t)
	l := lab.New(t)
	if err := buildLink(); err != nil {
		t.Fatal(err)
	}
	return l
}

// printedBy starts a program, and returns the first thing that it prints of this pattern.
func printedBy(t *testing.T, on *lab.Host, cmd *exec.Cmd, pattern string) string {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = on.Start(cmd)
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines, wanted := bufio.NewScanner(stdout), regexp.MustCompile(pattern); lines.Scan(); {
		if found := wanted.FindString(lines.Text()); found != "" {
			return found
		}
	}
	t.Fatalf("%v printed no %s", cmd.Args, pattern)
	return ""
}

// arenaTab is the link's page, in Chromium on a host of the lab.
type arenaTab struct {
	t   *testing.T
	ctx context.Context
}

// newArenaTab drives the browser through pipes, which reach into a namespace as no port does.
func newArenaTab(t *testing.T, on *lab.Host) arenaTab {
	t.Helper()
	chromium, nsenter := lab.Tool(t, "chromium"), need.Tool(t, "nsenter", "apt install util-linux")
	anchor := exec.CommandContext(t.Context(), "sleep", fmt.Sprint(processLimit.Seconds()))
	if err := on.Start(anchor); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = anchor.Wait() })
	ctx, cancel := context.WithTimeout(context.Background(), processLimit)
	t.Cleanup(cancel)
	ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.ModifyCmdFunc(func(cmd *exec.Cmd) {
			cmd.Path, cmd.Args = nsenter, append([]string{nsenter, "--target", fmt.Sprint(anchor.Process.Pid), "--net"}, cmd.Args...)
			cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		}))...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	return arenaTab{t, ctx}
}

func (b arenaTab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b arenaTab) open(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
}

// value is empty while a page is being replaced.
func (b arenaTab) value(expression string) string {
	const helpers = `const all = s => [...document.querySelectorAll(s)], text = s => all(s).map(e => e.textContent).join("|");`
	value, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("{"+helpers+"String("+expression+")}"))
	return value
}

func (b arenaTab) until(expression string) {
	b.t.Helper()
	for start, ticks := time.Now(), time.Tick(50*time.Millisecond); b.value(expression) != "true"; <-ticks {
		if time.Since(start) > patience {
			b.t.Fatalf("waited in vain for %s, on this page:\n%s", expression, b.value("document.body.innerText"))
		}
	}
}

func (b arenaTab) photograph(name string) {
	b.t.Helper()
	if *linkPictures == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(*linkPictures, name+".png"), picture, 0o644)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}

const (
	arenaPlays = `all(".frame[data-status=playing]").length == 1`
	// watchFighter keeps the page's own fighter, as last drawn, in window.own.
	watchFighter = `(draw => arenaPage.screens = json => {
		const [screen] = JSON.parse(json);
		window.own = { seat: screen.seat, ...screen.fighters[screen.seat] };
		draw(json);
	})(arenaPage.screens)`
)

func TestAFriendOnTheLANPlaysFromTheLink(t *testing.T) {
	home := newLinkLab(t).Router(lab.Config{})
	server, friend := home.Host(), home.Host()
	cmd := program(t, "link", "--seats", "2")
	cmd.Dir, cmd.Env = "..", os.Environ() // it needs the clone, and Go's caches
	link := printedBy(t, server, cmd, `http://\S+`)

	native := program(t, "peer", "play", link, "--name", "Ada", "--log-level", "warn")
	printedBy(t, server, native, `http://\S+`)
	b := newArenaTab(t, friend)
	b.do(chromedp.EmulateViewport(390, 750, chromedp.EmulateTouch))
	b.open(strings.Replace(link, "#", "?name=Bo#", 1))
	b.until(arenaPlays + ` && /^Ada \d+\|Bo \d+$/.test(text(".scores .chip")) && !isSecureContext`)
	b.until(fmt.Sprintf(`text("#code") == %q && text("#notice") == ""`, link))
	b.do(chromedp.Click(chromedp.CSS("#copy")))
	b.until(`text("#copy") == "Copied"`)

	b.value(watchFighter)
	var x, y float64
	if _, err := fmt.Sscan(b.value(`(box => [box.x + 10, box.y + box.height / 2].join(" "))(all("#stick")[0].getBoundingClientRect())`), &x, &y); err != nil {
		t.Fatal(err)
	}
	touch := func(event input.DispatchTouchEventParams) {
		if _, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, event); err != nil {
			t.Fatal(err)
		}
	}
	touch(input.DispatchTouchEventParams{Type: "touchStart", TouchPoints: []*input.TouchPoint{{X: x, Y: y}}})
	b.until(`own.facing[0] < -1000 && own.at[0] < -4096`)
	b.photograph("link-phone")
	touch(input.DispatchTouchEventParams{Type: "touchEnd", TouchPoints: []*input.TouchPoint{}})
	b.value(`document.body.dispatchEvent(new KeyboardEvent("keydown", { code: "KeyD", bubbles: true }))`)
	b.until(`own.facing[0] > 1000 && own.at[0] > 0`)
	// By now the checksums of wasm and of this machine's processor have been compared.
	b.until(`Number(text(".frame").split(" ")[1]) > 360 && !text("#notes").includes("out of sync")`)

	b.do(chromedp.Reload())
	b.until(`!window.own && ` + arenaPlays + ` && /^Ada \d+\|Bo \d+$/.test(text(".scores .chip"))`)

	ctx, closeTab := chromedp.NewContext(b.ctx)
	defer closeTab()
	late := arenaTab{t, ctx}
	late.open(link)
	late.until(`text("#notice").includes("room is full") && text("#remedy") == "Try again"`)
	site, invitation, _ := strings.Cut(link, "#")
	late.open(site + "#" + invitation[:7])
	late.until(`text("#notice").includes("link is wrong or cut short")`)
	late.open(site + "#K7QX-M2PA-9TRD" + invitation[14:])
	late.until(`text("#notice").includes("room has ended") && text("#remedy") == "Start a new game"`)
}

func TestAPageFromANodeHostsARoom(t *testing.T) {
	l := newLinkLab(t)
	node, home, elsewhere := l.Host(lab.IPv4), l.Router(lab.Config{}).Host(), l.Router(lab.Config{}).Host()
	site := printedBy(t, node, program(t, "rendezvous", "--page", filepath.Join(binDir, "page"), "--public-address", nodeAt(node.Addr4)), `http://\S+`)
	b := newArenaTab(t, home)
	b.do(chromedp.EmulateViewport(1360, 840))
	b.open(site)
	b.until(arenaPlays + ` && text("#code") == location.href && location.hash != ""`)
	first := b.value("location.href")
	b.do(chromedp.Reload()) // which ends a room of one
	b.until(arenaPlays + fmt.Sprintf(` && text("#code") == location.href && location.href != %q`, first))
	link := b.value("location.href")
	for _, name := range []string{"Ada", "Cy"} {
		printedBy(t, elsewhere, program(t, "peer", "play", link, "--name", name, "--log-level", "warn"), `http://\S+`)
	}
	const allThree = arenaPlays + ` && /^Player 1 \d+\|Ada \d+\|Cy \d+\|Bot \d+$/.test(text(".scores .chip"))`
	b.until(allThree)
	b.photograph("link-desktop")
	b.value(`window.old = true`)
	b.do(chromedp.Reload())
	b.until(`!window.old && ` + allThree)

	healNode, healPeers := l.Cut(home.Site, node.Site), l.Cut(home.Site, elsewhere.Site)
	b.until(`text("#notice").includes("Check your network")`)
	b.until(`all("#remedy:not([hidden])").length == 1 && text("#remedy") == "Join again"`)
	b.photograph("link-lost")
	healNode()
	healPeers()
	b.value(`window.old = true`)
	b.do(chromedp.Click(chromedp.CSS("#remedy")))
	b.until(`!window.old && ` + allThree)
}

func TestThePageLinksNeitherAServerNorTheNode(t *testing.T) {
	cmd := exec.Command("go", "list", "-deps", "../cmd/link/wasm")
	cmd.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	linked, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"net/http", module + "internal/rendezvous"} {
		if strings.Contains(string(linked), "\n"+heavy+"\n") {
			t.Errorf("the page's wasm links %s", heavy)
		}
	}
}
