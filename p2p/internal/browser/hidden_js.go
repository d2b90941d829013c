package browser

import (
	"log/slog"
	"syscall/js"
)

// tickerSource ticks every 4 ms, which is as fine as a page's own timers, while the last message to it was true.
const tickerSource = `let timer;
onmessage = ({data: on}) => { clearInterval(timer); if (on) timer = setInterval(() => postMessage(0), 4); };`

// hiddenTimer keeps Go's timers on time in a hidden tab. Go relies on setTimeout, which a browser then slows to once a
// second, but it leaves a worker's timers alone. Any event makes Go run the timers that are due.
type hiddenTimer struct {
	worker js.Value
	events listeners
}

func startHiddenTimer(logger *slog.Logger) *hiddenTimer {
	t := new(hiddenTimer)
	urls, document := global.Get("URL"), global.Get("document")
	url := urls.Call("createObjectURL", global.Get("Blob").New([]any{tickerSource}, map[string]any{"type": "text/javascript"}))
	defer urls.Call("revokeObjectURL", url)
	warn := func(js.Value) {
		logger.Warn("the page's Content-Security-Policy lacks worker-src blob:, so it will fall behind its match while it is hidden")
	}
	if try(func() { t.worker = global.Get("Worker").New(url) }) != nil {
		warn(js.Null())
		return t
	}
	follow := func(js.Value) { t.worker.Call("postMessage", document.Get("hidden")) }
	t.events.add(t.worker, "error", warn)
	t.events.add(t.worker, "message", func(js.Value) {})
	t.events.add(document, "visibilitychange", follow)
	follow(js.Null())
	return t
}

func (t *hiddenTimer) stop() {
	t.events.remove()
	if t.worker.Truthy() {
		t.worker.Call("terminate")
	}
}
