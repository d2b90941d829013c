package rpc

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
)

func TestBadLinesAreRefusedAndServiceGoesOn(t *testing.T) {
	c := start(t)
	for _, bad := range []struct {
		line      string
		why       reason
		words, id string
		code      int
	}{
		{`{"jsonrpc":"2.0","id":1,`, badJSON, "not JSON", "null", -32700},
		{strings.Repeat("x", 3*maxTextBytes), lineTooLong, "2 MiB apart from states", "null", -32600},
		{"[" + message("1", "hello", "{}") + "]", invalidRequest, "batch", "null", -32600},
		{message("[]", "hello", "{}"), invalidRequest, `"id"`, "null", -32600},
		{`{"id":"a","method":"hello"}`, invalidRequest, `"jsonrpc"`, `"a"`, -32600},
		{`{"jsonrpc":"2.0","method":7,"id":2}`, invalidRequest, `"method" must be a string`, "2", -32600},
		{message("3", "helo", "{}"), unknownMethod, `"helo"`, "3", -32601},
		{message("4", "hello", "[1]"), invalidParams, "by name", "4", -32602},
		{message("5", "advance", "{}"), outOfOrder, "host or join first", "5", -32000},
		{message("6", "stats", "{}"), outOfOrder, "host or join first", "6", -32000},
		{message("7", "leave", "{}"), outOfOrder, "not in a room", "7", -32000},
	} {
		if r := c.refused(bad.line, bad.why, bad.words); string(r.ID) != bad.id || r.Error == nil || r.Error.Code != bad.code {
			t.Errorf("%.60s: id %s, error %+v", bad.line, r.ID, r.Error)
		}
	}

	c.send(`{"jsonrpc":"2.0","method":"advance"}`) // it gets no answer
	c.refused(message("8", "stats", "[]"), outOfOrder, "host or join first")
	if got := c.call("hello", "null"); !strings.HasPrefix(got, `{"version":"test","features":["rollback"`) {
		t.Errorf("hello gave %s", got)
	}
}

func TestARefusedAdvanceCanBeSentAgain(t *testing.T) {
	c := start(t)
	c.host(`"players":2,"local_seats":2,"input_delay":1`)
	const inputs = `"AQ==",""`
	c.advanceUntil(inputs, `"do":"step","frame":0,"inputs":["",""]`)
	if len(c.owed) == 0 {
		t.Fatal("the first step came with no save")
	}
	good := c.advanceParams(inputs)
	lastSum := strings.LastIndex(good, "Ab")
	for params, words := range map[string]string{
		c.advanceParams(`""`):                                    `"inputs" has 1 entries`,
		c.advanceParams(`"",null`):                               `"inputs"[1] is null`,
		c.advanceParams(`"",7`):                                  `"inputs": expected a string`,
		c.advanceParams(`"","!"`):                                `"inputs"[1]: illegal base64`,
		c.advanceParams(`"","` + strings.Repeat("A", 344) + `"`): "258 bytes",
		`{"inputs":["",""]}`:                                     "one entry for each save",
		strings.ReplaceAll(good, `"frame":`, `"frame":9`):        "one entry for each save",
		good[:lastSum] + "0x" + good[lastSum:]:                   "1 to 16 hex digits",
		strings.Replace(good, `"states":[`, `"states":[{}`, 1):   "one entry for each share",
	} {
		c.refused(message("1", "advance", params), invalidParams, words)
	}
	c.advanceUntil(inputs, `"do":"step","frame":1,"inputs":["AQ==",""]`)
}

func TestOneRoomAfterAnother(t *testing.T) {
	a, b := start(t), start(t)
	code := a.host(`"players":2`)
	if got := a.call("stats", "{}"); !strings.Contains(got, `"peers":[]`) {
		t.Errorf("alone, the statistics are %s", got)
	}
	if got := b.call("join", joinParamsFor(code)); !strings.Contains(got, `"peer":1,"seats":[1]`) {
		t.Errorf("join gave %s", got)
	}
	b.refused(message("1", "join", joinParamsFor(code)), outOfOrder, "call leave first")

	// The next call need not wait for leave's answer.
	a.send(message(`"leave"`, "leave", "{}"))
	a.send(message(`"host"`, "host", `{"game":"test/1","players":2}`))
	left, hosted := a.receive(), a.receive()
	if string(left.Result) != "{}" || hosted.Error != nil {
		t.Fatalf("leave gave %s, %v; host gave %v", left.Result, left.Error, hosted.Error)
	}

	b.call("leave", "{}")
	b.call("join", joinParamsFor(parse[enterResult](t, string(hosted.Result)).Code))
}

func TestASlowJoinDelaysNothingAndCanBeEnded(t *testing.T) {
	for name, c := range map[string]struct{ line, result string }{
		"cancel":       {message("2", "cancel", `{"id":"\u006a"}`), `{"cancelled":true}`},
		"notification": {`{"jsonrpc":"2.0","method":"cancel","params":{"id":"j"}}`, ""},
		"leave":        {message("2", "leave", "{}"), "{}"},
	} {
		t.Run(name, func(t *testing.T) {
			game := start(t)
			game.send(slowJoin(t, `"j"`))
			game.call("hello", "{}")
			game.refused(message("1", "advance", "{}"), outOfOrder, "wait for the answer to join")
			game.refused(slowJoin(t, "1"), outOfOrder, "a join is under way")
			if got := game.call("cancel", `{"id":"other"}`); got != `{"cancelled":false}` {
				t.Errorf("cancelling another call gave %s", got)
			}

			game.send(c.line)
			answers := map[string]received{}
			for range 1 + min(len(c.result), 1) {
				r := game.receive()
				answers[string(r.ID)] = r
			}
			if e := answers[`"j"`].Error; e == nil || e.Data.Reason != cancelled || string(answers["2"].Result) != c.result {
				t.Errorf("the join gave %v, and its ending %s", e, answers["2"].Result)
			}
			game.host(`"players":1`)
		})
	}
}

func TestClosingEndsAJoin(t *testing.T) {
	c := start(t)
	c.send(slowJoin(t, "1"))
	c.exit()
	if e := c.receive().Error; e == nil || e.Data.Reason != cancelled {
		t.Errorf("the join gave %v", e)
	}
}

func TestRoomsBeingLeftAreBounded(t *testing.T) {
	var out bytes.Buffer
	s := connTo(t.Context(), t, &out)
	stuck := make(chan struct{})
	s.peer.stays.allOver = stuck
	for range maxStays + 1 {
		s.Handle([]byte(message("1", "host", `{"game":"test/1","players":1}`)))
		s.Handle([]byte(`{"jsonrpc":"2.0","method":"leave"}`))
	}
	close(stuck)
	s.peer.Wait(time.Minute)
	if text := out.String(); strings.Count(text, `"reason":"busy"`) != 1 || strings.Count(text, `"reason":"cancelled"`) != maxStays {
		t.Errorf("the answers are\n%s", text)
	}
}

// fixtures offers the replay package's test files under their bare names, and nothing else.
type fixtures struct{ p2p.Files }

func (fixtures) Open(name string) (fs.File, error) { return os.DirFS("../replay/testdata").Open(name) }

func TestAReplayComesFromTheGivenFiles(t *testing.T) {
	c := startWith(t, p2p.Options{Files: fixtures{}})
	c.call("replay", `{"game":"adder/1","file":"v1.replay"}`)
	c.call("advance", "{}")
	c.call("loaded", "{}")
	if got := c.call("advance", "{}"); !strings.Contains(got, `{"do":"load","frame":0,"state":"AAAAAAAAAAc="}`) {
		t.Errorf("it begins with %s", got)
	}
}

// FuzzLine stops short of the network: its context is done, so no room opens.
func FuzzLine(f *testing.F) {
	f.Add(message("1", "host", `{"game":"g","players":2,"input_delay":"auto","min_players":2}`))
	f.Add(message(`"a"`, "join", `{"game":"g","code":"c"}`) + "\n" + message("2", "cancel", `{"id":"a"}`))
	f.Add(message("1", "host", `{"game":"g","players":2,"settings":"AA==","local_players":[{"name":"A","data":"AQ=="}]}`))
	f.Add(message("1", "replay", `{"game":"g","file":"f","speed":2}`))
	f.Add(message("null", "advance", `{"inputs":["AA=="],"checksums":[{"frame":1,"checksum":"ff"}],"states":[]}`))
	f.Add(message("1", "advance", `{"states":[{"frame":1,"state":"`+strings.Repeat("AAAA", longLineBytes/4)+`"}]}`))
	f.Fuzz(func(t *testing.T, text string) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		var out bytes.Buffer
		s := connTo(ctx, t, &out)
		due := 0
		for line := range bytes.Lines([]byte(text)) {
			s.Handle(line)
			c, err := decodeCall(line)
			if err != nil || c.ID != nil {
				due++
			}
			if p := (advanceParams{}); c.decode(&p) == nil {
				_, _ = p.inputs(1)
				_, _ = p.sums([]int{1})
				_, _ = p.states([]int{1}, c.states)
			}
		}
		s.peer.Wait(time.Minute)
		for line := range strings.Lines(out.String()) {
			if r := parse[received](t, line); r.ID == nil || (r.Error == nil) == (r.Result == nil) {
				t.Errorf("the answer %q is not JSON-RPC", line)
			}
			due--
		}
		if due != 0 {
			t.Errorf("%d answers too few", due)
		}
	})
}

// BenchmarkAdvanceJSON is this package's share of a call that rolls two
// players back by 8 frames.
func BenchmarkAdvanceJSON(b *testing.B) {
	requests := []p2p.Request{{Do: p2p.DoLoad}}
	for frame := range 9 {
		step := p2p.Step{Frame: frame, Inputs: [][]byte{{1, 2, 3, 4}, {5, 6, 7, 8}}, Replay: true}
		requests = append(requests, p2p.Request{Do: p2p.DoStep, Step: step}, p2p.Request{Do: p2p.DoSave, Step: step})
	}
	sums := strings.Repeat(`,{"frame":1000,"checksum":"9f2c41d07be3a655"}`, 9)[1:]
	line := []byte(message("1", "advance", `{"inputs":["AQIDBA=="],"checksums":[`+sums+`]}`))
	s, result := connTo(b.Context(), b, io.Discard), new(advanceResult)
	b.ReportAllocs()
	for b.Loop() {
		c, err := decodeCall(line)
		if err != nil || c.decode(&advanceParams{}) != nil {
			b.Fatal("refused")
		}
		result.fill(&Frame{Tick: p2p.Tick{Status: p2p.Playing}, Requests: requests}, nil)
		s.write(c.ID, result, nil)
	}
}
