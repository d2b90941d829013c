//go:build linux && !race

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tandem/tandem/integration/internal/lab"
)

// benchPages puts two pages at two homes. The second one's line adds this much to the round trip, and loses that much each way.
func benchPages(b *testing.B, guest params, longer time.Duration, loss float64) (_, _ *page) {
	internet := lab.New(b)
	node := internet.Host(lab.IPv4)
	startNodeOn(b, node)
	guest["rendezvous"] = nodeAt(node.Addr4)
	near := openPage(b, internet.Router(lab.Config{}).Host(), "chromium", params{"rendezvous": guest["rendezvous"]})
	far := openPage(b, internet.Router(lab.Config{}).Host(), "chromium", guest)
	far.on.Degrade(longer/2, loss)
	return near, far
}

// BenchmarkBrowserRoundTrip sends packets of 1,100 bytes at 60 Hz, over a round trip of 100 ms that loses 5% each way.
// It times them from game to game and back, so each waits for a tick at both ends.
func BenchmarkBrowserRoundTrip(b *testing.B) {
	for _, route := range []string{"native", "browser", "relay"} {
		b.Run(route, func(b *testing.B) {
			longer := 100*time.Millisecond - 4*lab.Delay
			if route == "relay" {
				longer -= 4 * lab.Delay
			}
			echo, ping := benchPages(b, params{"relayOnly": route == "relay"}, longer, 0.05)
			var room struct{ Code string }
			rules := params{"game": "echo/1", "players": 2, "min_players": 1, "rollback": false}
			if route == "native" {
				var node string
				echo.run(&node, "return options.rendezvous")
				native := startSidecarOn(b, echo.on, "--rendezvous", node)
				echo.browser.kill()
				if err := native.call("host", rules, &room); err != nil {
					b.Fatal(err)
				}
				go echoMessages(native)
			} else {
				echo.run(&room, `const room = await peer.call("host", arg); games.echo(peer); return room`, rules)
			}
			var got struct {
				Sent  int
				Trips []float64
				Path  string
			}
			ping.run(&got, `await peer.call("join", {game: "echo/1", code: arg});
				await games.ping(peer, 6000);
				return {...await games.ping(peer, 15000), path: (await peer.call("stats")).peers[0].path}`, room.Code)
			slices.Sort(got.Trips)
			b.Log("by the path", got.Path)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(got.Trips[len(got.Trips)/2], "median-ms")
			b.ReportMetric(got.Trips[len(got.Trips)*95/100], "p95-ms")
			b.ReportMetric(100*float64(len(got.Trips))/float64(got.Sent), "%-back")
		})
	}
}

// echoMessages is games.echo for a side-car. It ends with that.
func echoMessages(s *sidecar) {
	for {
		var tick struct {
			NextUS int `json:"next_us"`
			World  struct{ Messages []struct{ Data string } }
		}
		if s.call("advance", nil, &tick) != nil {
			return
		}
		for _, m := range tick.World.Messages {
			_ = s.call("send", params{"data": m.Data, "channel": "unreliable"}, nil)
		}
		_ = s.call("flush", nil, nil)
		time.Sleep(time.Duration(tick.NextUS) * time.Microsecond)
	}
}

// BenchmarkBrowserFrame gives all the processor time of a page's main thread, for each frame of a duel over 80 ms.
func BenchmarkBrowserFrame(b *testing.B) {
	host, guest := benchPages(b, params{}, 40*time.Millisecond, 0)
	var code string
	host.run(&code, `const {code} = await peer.call("host", {game: "tally/1", players: 2}); globalThis.match = games.play(peer); return code`)
	guest.run(nil, `await peer.call("join", {game: "tally/1", code: arg}); globalThis.match = games.play(peer)`, code)
	perFrame := func(body string) float64 {
		var frames float64
		before := guest.browser.mainThreadTime()
		guest.run(&frames, body)
		return (guest.browser.mainThreadTime() - before).Seconds() * 1000 / frames
	}
	const tenSeconds = `const first = match.tick.frame; await new Promise(wake => setTimeout(wake, 10000)); return match.tick.frame - first`
	perFrame(tenSeconds) // in which the browser compiles what is hot
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(perFrame(tenSeconds), "ms/frame")
	guest.run(nil, `match.stop = true; await match.done; await peer.close()`)
	b.ReportMetric(perFrame(`for (let i = 0; i < 180; i++) await new Promise(requestAnimationFrame); return 180`), "ms/empty-frame")
}

// mainThreadTime sums up the first threads of Chromium's renderers.
func (b *browser) mainThreadTime() (total time.Duration) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range processes {
		pid, _ := strconv.Atoi(filepath.Base(dir))
		if group, _ := syscall.Getpgid(pid); group != b.cmd.Process.Pid {
			continue
		}
		if command, _ := os.ReadFile(dir + "/cmdline"); strings.Contains(string(command), "--type=renderer") {
			var onCPU int64
			stat, _ := os.ReadFile(dir + "/schedstat")
			_, _ = fmt.Sscan(string(stat), &onCPU)
			total += time.Duration(onCPU)
		}
	}
	return total
}
