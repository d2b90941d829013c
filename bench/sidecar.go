package main

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

const (
	rollbackDepth = 8
	// The side-car and cat take turns, so that the machine is as busy for both.
	sidecarRounds, sidecarCalls = 20, 1000
	pacedCalls                  = 1800
	sidecarRules                = `"game":"bench/1","players":2,"input_delay":0,"window":16`
)

// caller is a game that does nothing but call its side-car.
type caller struct {
	*child
	calls int
	owed  []string
	last  struct{ call, answer []byte }
}

func (c *caller) call(method, params string, result any) (time.Duration, error) {
	c.calls++
	c.last.call = fmt.Appendf(c.last.call[:0], `{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`+"\n", c.calls, method, params)
	line, took, err := c.ask(c.last.call)
	answer := struct {
		Result any
		Error  *struct{ Message string }
	}{Result: result}
	c.last.answer = append(c.last.answer[:0], line...)
	if err == nil {
		err = json.Unmarshal(line, &answer)
	}
	if err == nil && answer.Error != nil {
		err = errors.New(answer.Error.Message)
	}
	return took, err
}

type advanceTiming struct {
	took, next time.Duration
	depth      int // frames replayed
}

func (c *caller) advance() (t advanceTiming, err error) {
	var tick struct {
		NextUS   int `json:"next_us"`
		Requests []struct {
			Do     string
			Frame  int
			Replay bool
		}
	}
	input := base64.StdEncoding.EncodeToString([]byte{byte(c.calls), 0, 0, 0})
	t.took, err = c.call("advance", fmt.Sprintf(`"inputs":[%q],"checksums":[%s],"states":[]`, input, strings.Join(c.owed, ",")), &tick)
	c.owed = c.owed[:0]
	t.next = time.Duration(tick.NextUS) * time.Microsecond
	for _, r := range tick.Requests {
		if r.Do == "save" {
			c.owed = append(c.owed, fmt.Sprintf(`{"frame":%d,"checksum":"9f2c41d07be3a655"}`, r.Frame))
		} else if r.Replay {
			t.depth++
		}
	}
	return t, err
}

// backToBack returns the medians of an advance, and of cat with as many bytes through the pipes.
func backToBack(simulated string) (advance, echo float64, err error) {
	game := &caller{}
	game.child, err = startChild(simulated)
	if err != nil {
		return 0, 0, err
	}
	defer game.stop()
	cat, err := startChild("cat")
	if err != nil {
		return 0, 0, err
	}
	defer cat.stop()
	_, err = game.call("host", sidecarRules, nil)
	var advances, echoes []time.Duration
	for range sidecarRounds {
		for i := 0; i < sidecarCalls && err == nil; i++ {
			var t advanceTiming
			t, err = game.advance()
			if t.depth >= rollbackDepth {
				advances = append(advances, t.took)
			}
		}
		both := slices.Concat(game.last.call[:len(game.last.call)-1], game.last.answer[:max(0, len(game.last.answer)-1)])
		line := append(both[:len(both)/2], '\n')
		for i := 0; i < sidecarCalls && err == nil; i++ {
			var took time.Duration
			_, took, err = cat.ask(line)
			echoes = append(echoes, took)
			_ = json.Unmarshal(game.last.answer, new(any)) // a game's pause between two calls
		}
	}
	if err == nil && len(advances) < sidecarRounds*sidecarCalls/2 {
		err = fmt.Errorf("only %d calls rolled %d frames back", len(advances), rollbackDepth)
	}
	if err != nil {
		return 0, 0, err
	}
	return quantile(advances, 0.5), quantile(echoes, 0.5), nil
}

// paced plays two real side-cars against each other on loopback.
func paced(peer string) (figures []figure, err error) {
	var games [2]caller
	for i := range games {
		games[i].child, err = startChild(peer, "serve", "--stdio", "--listen", "127.0.0.1:0", "--emulate-rtt", "130ms", "--log-level", "error")
		if err != nil {
			return nil, err
		}
		defer games[i].stop()
	}
	var room struct{ Code string }
	_, err = games[0].call("host", sidecarRules, &room)
	if err != nil {
		return nil, err
	}
	time.Sleep(2 * time.Second)
	idle, err := residentMiB(games[0].Process.Pid)
	if err == nil {
		_, err = games[1].call("join", fmt.Sprintf(`"game":"bench/1","code":%q`, room.Code), nil)
	}
	var times []time.Duration
	var due [2]time.Time
	depth := 0
	for calls := 0; len(times) < pacedCalls && err == nil; calls++ {
		i := 0
		if due[1].Before(due[0]) {
			i = 1
		}
		time.Sleep(time.Until(due[i]))
		start := time.Now()
		var t advanceTiming
		t, err = games[i].advance()
		if t.depth > 0 {
			times = append(times, t.took)
			depth += t.depth
		}
		due[i] = start.Add(t.next)
		if calls > 4*pacedCalls {
			err = errors.New("the match does not roll back")
		}
	}
	playing, memoryErr := residentMiB(games[0].Process.Pid)
	err = errors.Join(err, memoryErr)
	if err != nil {
		return nil, err
	}
	return []figure{
		{"paced_depth", "At 60 Hz: mean frames rolled back", "%.1f", float64(depth) / pacedCalls},
		{"paced_median_us", "At 60 Hz: median", "%.0f µs", quantile(times, 0.5)},
		{"paced_p99_us", "At 60 Hz: 99th percentile", "%.0f µs", quantile(times, 0.99)},
		{"idle_mib", "Resident, idle in a room", "%.1f MiB", idle},
		{"playing_mib", "Resident, in play", "%.1f MiB", playing},
	}, nil
}

func sidecarCommand() *cobra.Command {
	return reporting(&cobra.Command{
		Use:   "sidecar",
		Short: "What a call of advance costs a game, over stdio and in the library (Linux)",
	}, func(context.Context) ([]figure, error) {
		folder, err := os.MkdirTemp("", "bench")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(folder)
		simulated, err1 := build(folder, "cmd/peer/internal/sidecar/simulated")
		peer, err2 := build(folder, "cmd/peer")
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		advance, echo, err := backToBack(simulated)
		if err != nil {
			return nil, err
		}
		library, err := inLibrary(folder)
		if err != nil {
			return nil, err
		}
		figures, err := paced(peer)
		if err != nil {
			return nil, err
		}
		return append([]figure{
			{"advance_us", "An advance that rolls 8 frames back", "%.1f µs", advance},
			{"cat_us", "The same bytes through cat", "%.1f µs", echo},
			{"ratio_to_cat", "Ratio", "%.2f", advance / echo},
			{"library_us", "The same advance through libtandem", "%.1f µs", library},
		}, figures...), nil
	})
}
