package live

import (
	"context"
	"flag"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/cmd/peer/internal/web"
	"github.com/tandem/tandem/internal/need"
)

var screenshots = flag.String("screenshots", "", "write pictures of the page to this `folder`")

var quiet = slog.New(slog.DiscardHandler)

// patience is for a machine that is busy with other tests.
const patience = 40 * time.Second

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start, ticks := time.Now(), time.Tick(20*time.Millisecond); !holds(); <-ticks {
		if time.Since(start) > patience {
			t.Fatalf("waited in vain for: %s", what)
		}
	}
}

// tab is a page in Chromium. Anything in its console fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, source view.Source) tab {
	t.Helper()
	program := need.Tool(t, "chromium", "bash .ci/lab-tools")
	server, err := web.Listen(source, quiet)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)

	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.StartTimeout(patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err != nil {
				return
			}
			t.Errorf("the console says: %v", message)
		}
	}()
	t.Cleanup(func() { closeTab(); <-read })
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(1360, 840), chromedp.Navigate(server.URL()))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

const helpers = `const all = s => [...document.querySelectorAll(s)], text = s => all(s).map(e => e.textContent).join("|"),
	readings = plot => all(plot + " .chip").map(e => Number(e.textContent.split(" ").at(-1)));`

func (b tab) run(script string) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void]("{" + helpers + script + "}"))
}

// until waits for an expression to be true in the page.
func (b tab) until(expression string) {
	b.t.Helper()
	eventually(b.t, expression, func() bool {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("{"+helpers+"Boolean("+expression+")}"))
		if err != nil {
			b.t.Fatalf("%s: %v", expression, err)
		}
		return holds
	})
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.until(`all("` + selector + `:not(:disabled)").length`)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// holding keeps a key down until a condition holds.
func (b tab) holding(code string, holds func() bool) {
	b.t.Helper()
	key := func(kind input.DispatchKeyEventType) {
		if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: kind, Code: code}); err != nil {
			b.t.Fatal(err)
		}
	}
	key(input.DispatchKeyEventTypeKeyDown)
	eventually(b.t, "the effect of "+code, holds)
	key(input.DispatchKeyEventTypeKeyUp)
}

func (b tab) photograph(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	if err == nil {
		err = os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644)
	}
	if err != nil {
		b.t.Fatal(err)
	}
}
