package sidecar

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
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
		{strings.Repeat("x", 3*maxTextBytes), lineTooLong, "1 MiB apart from states", "null", -32600},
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

	// None of these gets an answer, and the host is not carried out.
	c.send("\r\n \n" + `{"jsonrpc":"2.0","method":"host","params":{"game":"test/1","players":1}}`)
	c.refused("\ufeff"+message("8", "stats", "[]")+"\r", outOfOrder, "host or join first")
	if got := c.call("hello", "null"); !strings.HasPrefix(got, `{"version":"test","features":["rollback"`) {
		t.Errorf("hello gave %s", got)
	}
}

func TestBadParametersAreNamed(t *testing.T) {
	c := start(t)
	for _, bad := range []struct {
		method, params string
		why            reason
		words          string
	}{
		{"host", `"game":""`, invalidParams, `"game" is missing`},
		{"host", `"players":null`, invalidParams, `"players" is missing`},
		{"host", `"playres":2`, invalidParams, `unknown parameter "playres"; host takes game, players,`},
		{"host", `"players":"2"`, invalidParams, `"players": expected a whole number, got "2"`},
		{"host", `"tick_rate":59.94`, invalidParams, `"tick_rate": expected a whole number`},
		{"host", `"timeout_ms":1e18`, invalidParams, `"timeout_ms"`},
		{"host", `"save_confirmed_only":1`, invalidParams, `"save_confirmed_only": expected true or false`},
		{"host", `"players":0`, invalidParams, `"players" is 0`},
		{"host", `"players":17`, invalidParams, "17"},
		{"host", `"window":-1`, invalidParams, `"window" is -1`},
		{"host", `"input_delay":-1`, invalidParams, `"input_delay" is -1`},
		{"host", `"input_delay":"fast"`, invalidParams, `"auto" or a whole number`},
		{"host", `"topology":"ring"`, invalidParams, `"topology" is "ring"`},
		{"host", `"min_players":3`, invalidParams, `"min_players" is 3`},
		{"host", `"min_players":1`, unsupported, `"min_players"`},
		{"host", `"start":"ready"`, unsupported, `"start"`},
		{"host", `"on_silence":"panic"`, invalidParams, `"on_silence" is "panic"`},
		{"host", `"absent_after_ms":10`, invalidParams, "absent"},
		{"host", `"local_seats":-1`, invalidParams, `"local_seats" is -1`},
		{"join", `"merge":"and"`, invalidParams, `"merge" is "and"`},
		{"host", `"password":"secret"`, unsupported, `"password"`},
		{"join", `"spectate":true`, unsupported, `"spectate"`},
		{"join", `"local_seats":0`, unsupported, `"local_seats"`},
		{"join", `"code":""`, invalidParams, `"code" is missing`},
		{"join", `"code":"K7QX"`, "bad_code", "code"},
	} {
		// Of two members with one name, the later wins.
		good := map[string]string{"host": `"players":2`, "join": `"code":"K7QX-M2PA-9TRD"`}[bad.method]
		c.refused(message("1", bad.method, `{"game":"test/1",`+good+","+bad.params+"}"), bad.why, bad.words)
	}
	c.refused(message("1", "cancel", "{}"), invalidParams, `"id"`)
}

func TestRulesReachTheLibrary(t *testing.T) {
	for params, want := range map[string]p2p.Rules{
		`{"players":2,"input_delay":"auto","start":"seated","min_players":2,"topology":"mesh","on_silence":"wait"}`: {Players: 2, Topology: p2p.Mesh, OnSilence: p2p.Wait},
		`{"players":2,"topology":"host","on_silence":"continue","vet":true}`:                                        {Players: 2, Topology: p2p.Served, OnSilence: p2p.Continue, Vet: true},

		`{"players":3.0,"window":0,"input_delay":0}`:        {Players: 3, Window: p2p.None, InputDelay: p2p.None},
		`{"players":1,"tick_rate":30,"input_delay":null}`:   {Players: 1, TickRate: 30},
		`{"players":1,"window":4,"input_delay":5}`:          {Players: 1, Window: 4, InputDelay: 5},
		`{"players":1,"timeout_ms":1500}`:                   {Players: 1, Timeout: 1500 * time.Millisecond},
		`{"players":1,"save_confirmed_only":true}`:          {Players: 1, SaveConfirmedOnly: true},
		`{"players":1,"absent_after_ms":300,"window":null}`: {Players: 1, AbsentAfter: 300 * time.Millisecond},
	} {
		if got, err := parse[hostParams](t, params).rules(); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", params, got, err)
		}
	}
}

func TestMergeReachesTheLibrary(t *testing.T) {
	for word, merges := range map[string]bool{"": false, "drop": false, "or": true} {
		if options, err := memberOptions(p2p.Options{}, "test/1", nil, "", word); err != nil || (options.Merge != nil) != merges {
			t.Errorf("%q: merging is %v, %v", word, !merges, err)
		}
	}
}

func TestEventsHaveTheFieldsOfTheirType(t *testing.T) {
	for want, e := range map[string]p2p.Event{
		`{"type":"knocked","joiner":1,"identity":"AQID"}`:             {Type: p2p.Knocked, Peer: -1, Joiner: 1, Identity: []byte{1, 2, 3}},
		`{"type":"host_changed","peer":0}`:                            {Type: p2p.HostChanged},
		`{"type":"topology","topology":"host"}`:                       {Type: p2p.TopologyChanged, Peer: -1, Topology: p2p.Served},
		`{"type":"split"}`:                                            {Type: p2p.Split, Peer: -1},
		`{"type":"code_changed","code":"NEW"}`:                        {Type: p2p.CodeChanged, Peer: -1},
		`{"type":"transfer","peer":0,"done":0,"total":9}`:             {Type: p2p.Transfer, Total: 9},
		`{"type":"transfer_failed","peer":0,"reason":"r","text":"t"}`: {Type: p2p.TransferFailed, Reason: "r", Text: "t"},
		`{"type":"dismissed","reason":"timeout","text":""}`:           {Type: p2p.Dismissed, Peer: -1, Reason: "timeout"},
	} {
		e.Seat, e.Frame = -1, -1
		if got, err := json.Marshal(newEvent(e, func() string { return "NEW" })); err != nil || string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestAdvanceOnTheWire(t *testing.T) {
	var a advanced
	check := func(want string) {
		t.Helper()
		if got, err := json.Marshal(&a); err != nil || string(got) != strings.Join(strings.Fields(want), "") {
			t.Errorf("got %s, %v", got, err)
		}
	}
	a.fill(p2p.Tick{Status: p2p.Waiting, InputFrame: -1}, nil, nil)
	check(`{"status":"waiting","input_frame":null,"frame":0,"confirmed":0,"keep_from":0,"next_us":0,"events":[],"requests":[]}`)

	a.fill(p2p.Tick{Status: p2p.Playing, Frame: 3, Confirmed: 2, KeepFrom: 1, Next: time.Second / 60, Events: []p2p.Event{
		{Type: p2p.Left, Frame: -1, Reason: "quit"},
		{Type: p2p.PathChanged, Peer: 1, Seat: -1, Frame: -1, Path: p2p.Direct},
	}}, []p2p.Request{
		{Do: p2p.DoLoad, Step: p2p.Step{Frame: 1}},
		{Do: p2p.DoStep, Step: p2p.Step{Frame: 1, Inputs: [][]byte{{0, 1, 2}, {}, nil}, Replay: true, Changes: []p2p.Change{{Seat: 2, Peer: 3, Kind: p2p.SeatAbsent}}}},
		{Do: p2p.DoSave, Step: p2p.Step{Frame: 2}},
		{Do: p2p.DoStep, Step: p2p.Step{Frame: 2, Inputs: [][]byte{{}, {}, {}}, Predicted: 0b110}},
		{Do: p2p.DoShare, Step: p2p.Step{Frame: 1}},
	}, nil)
	check(`{"status":"playing","input_frame":0,"frame":3,"confirmed":2,"keep_from":1,"next_us":16667,
		"events":[{"type":"left","peer":0,"seat":0,"reason":"quit","text":""},{"type":"path","peer":1,"path":"direct","reason":""}],
		"requests":[{"do":"load","frame":1},
			{"do":"step","frame":1,"inputs":["AAEC","",null],"replay":true,"predicted":[],"changes":[{"type":"absent","seat":2,"peer":3}]},
			{"do":"save","frame":2},
			{"do":"step","frame":2,"inputs":["","",""],"replay":false,"predicted":[1,2],"changes":[]},
			{"do":"share","frame":1}]}`)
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
	b.call("join", joinParamsFor(parse[entered](t, string(hosted.Result)).Code))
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

func TestClosingTheCallsEndsAJoin(t *testing.T) {
	c := start(t)
	c.send(slowJoin(t, "1"))
	if err := c.exit(); err != nil {
		t.Fatal(err)
	}
	if e := c.receive().Error; e == nil || e.Data.Reason != cancelled {
		t.Errorf("the join gave %v", e)
	}
}

func TestRoomsBeingLeftAreBounded(t *testing.T) {
	var out bytes.Buffer
	s := newServer(&out, Config{}, func(error) {})
	stuck := make(chan struct{})
	s.vacated = stuck
	for range maxStays + 1 {
		s.handle(t.Context(), []byte(message("1", "host", `{"game":"test/1","players":1}`)))
		s.handle(t.Context(), []byte(`{"jsonrpc":"2.0","method":"leave"}`))
	}
	close(stuck)
	s.awaitStays()
	if text := out.String(); strings.Count(text, `"reason":"busy"`) != 1 || strings.Count(text, `"reason":"cancelled"`) != maxStays {
		t.Errorf("the answers are\n%s", text)
	}
}

func TestAGameThatIsGoneEndsTheService(t *testing.T) {
	answers, out := io.Pipe()
	answers.Close()
	if err := Serve(t.Context(), strings.NewReader(message("1", "hello", "{}")), out, Config{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

// FuzzLine stops short of the network: its context is done, so no room opens.
func FuzzLine(f *testing.F) {
	f.Add(message("1", "host", `{"game":"g","players":2,"input_delay":"auto","min_players":2}`))
	f.Add(message(`"a"`, "join", `{"game":"g","code":"c"}`) + "\n" + message("2", "cancel", `{"id":"a"}`))
	f.Add(message("null", "advance", `{"inputs":["AA=="],"checksums":[{"frame":1,"checksum":"ff"}],"states":[]}`))
	f.Add(message("1", "advance", `{"states":[{"frame":1,"state":"`+strings.Repeat("AAAA", pieceBytes/4)+`"}]}`))
	f.Fuzz(func(t *testing.T, text string) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		var out bytes.Buffer
		s := newServer(&out, Config{}, func(err error) { t.Error(err) })
		due := 0
		for line := range bytes.Lines([]byte(text)) {
			s.handle(ctx, line)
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
		s.awaitStays()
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

// BenchmarkAdvanceJSON is the side-car's own share of a call that rolls two
// players back by 8 frames.
func BenchmarkAdvanceJSON(b *testing.B) {
	requests := []p2p.Request{{Do: p2p.DoLoad}}
	for frame := range 9 {
		step := p2p.Step{Frame: frame, Inputs: [][]byte{{1, 2, 3, 4}, {5, 6, 7, 8}}, Replay: true}
		requests = append(requests, p2p.Request{Do: p2p.DoStep, Step: step}, p2p.Request{Do: p2p.DoSave, Step: step})
	}
	sums := strings.Repeat(`,{"frame":1000,"checksum":"9f2c41d07be3a655"}`, 9)[1:]
	line := []byte(message("1", "advance", `{"inputs":["AQIDBA=="],"checksums":[`+sums+`]}`))
	s := newServer(io.Discard, Config{}, nil)
	b.ReportAllocs()
	for b.Loop() {
		c, err := decodeCall(line)
		if err != nil || c.decode(&advanceParams{}) != nil {
			b.Fatal("refused")
		}
		s.result.fill(p2p.Tick{Status: p2p.Playing}, requests, nil)
		s.reply(c, &s.result, nil)
	}
}
