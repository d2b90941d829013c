package rpc

import (
	"encoding/base64"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tandem/tandem/p2p"
)

func noise(size int) string {
	state := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(state)
	return `"` + base64.StdEncoding.EncodeToString(state) + `"`
}

// askedToShare returns a host whose last answer asked for the state that the guest needs.
func askedToShare(t *testing.T, state string) (host, guest *client) {
	host, guest = start(t), start(t)
	host.state = state
	code := host.host(`"players":2,"timeout_ms":60000,"absent_after_ms":60000`)
	guest.call("join", joinParamsFor(code))
	host.advanceUntil(`""`, `"do":"step","frame":5`, guest)
	guest.call("leave", "{}")
	host.advanceUntil(`""`, `{"type":"left","seat":1,"peer":1}`)
	guest.owed = nil
	guest.send(message("1", "join", joinParamsFor(code)))
	host.advanceUntil(`""`, `"do":"share"`)
	if e := guest.receive().Error; e != nil {
		t.Fatal(e)
	}
	return host, guest
}

func TestAStateCrossesBothPipes(t *testing.T) {
	large := noise(2*maxTextBytes + 1)
	for name, c := range map[string]struct{ shared, loaded string }{
		"empty":   {`""`, `""`},
		"small":   {`"AA\/+"`, `"AA/+"`},
		"large":   {" " + large, large},
		"escaped": {strings.NewReplacer("/", `\/`, "+", `\u002B`).Replace(large), large},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host, guest := askedToShare(t, c.shared)
			good := host.advanceParams(`""`)
			with := func(state string) string { return strings.Replace(good, `"state":`+c.shared, `"state":`+state, 1) }
			for params, words := range map[string]string{
				good[:strings.Index(good, `,"states"`)] + "}":                           "one entry for each share",
				strings.Replace(good, `"states":[{"frame":`, `"states":[{"frame":9`, 1): "one entry for each share",
				with("null"):                           "not a string",
				with(`"!` + large[1:]):                 "illegal base64",
				strings.Replace(good, `[""]`, "[]", 1): `"inputs" has 0 entries`,
			} {
				host.refused(message("1", "advance", params), invalidParams, words)
			}
			guest.advanceUntil(`""`, `"status":"catching_up"`)
			guest.advanceUntil(`""`, `"state":`+c.loaded+"}", host)
			guest.advanceUntil(`""`, `"status":"playing"`, host)
		})
	}
}

// It runs alone, as it would starve the matches of other tests.
func TestAStateAboveTheLimitFailsOnlyItsTransfer(t *testing.T) {
	host, guest := askedToShare(t, `"`+strings.Repeat("AAAA", 64<<20/3+1)+`"`)
	host.advanceUntil(`""`, `"type":"transfer_failed","peer":2,"reason":"state_too_large"`)
	if got := guest.advanceUntil(`""`, `"status":"ended"`, host); !strings.Contains(got, "at most 64 MiB") {
		t.Errorf("the guest was told %s", got)
	}
	host.advanceUntil(`""`, `"status":"playing"`)
}

func TestAFieldCalledStateSurvivesALongLine(t *testing.T) {
	for _, value := range []string{`"idle"`, `"a \" b"`} {
		params := `{"entities":[` + strings.Repeat(`{"entity":1,"components":{"ai":{"state":`+value+`}}},`, 2000) + `{}]}`
		if c, err := decodeCall([]byte(message("1", "set", params))); err != nil || string(c.Params) != params {
			t.Errorf("%s became %.80s: %v", value, c.Params, err)
		}
	}
}

func TestAStateIsNotWrittenIntoANotice(t *testing.T) {
	var out strings.Builder
	s, result := connTo(t.Context(), t, &out), new(advanceResult)
	result.fill(&Frame{Tick: p2p.Tick{}, Requests: []p2p.Request{{Do: p2p.DoLoad, State: []byte{1}}}}, nil)
	result.World = &worldUpdate{Notices: []notice{{State: "transferred"}}}
	s.write([]byte("1"), result, nil)
	if got := out.String(); !strings.Contains(got, `"state":"transferred"`) || !strings.Contains(got, `"frame":0,"state":"AQ=="`) {
		t.Errorf("got %s", got)
	}
}

// BenchmarkLargestState is this package's share of passing 64 MiB each way.
func BenchmarkLargestState(b *testing.B) {
	const size = 64 << 20
	b.Run("share", func(b *testing.B) {
		text := []byte(message("1", "advance", `{"states":[{"frame":1,"state":`+noise(size)+`}]}`))
		b.ReportAllocs()
		for b.Loop() {
			var p advanceParams
			c, callErr := decodeCall(text)
			paramsErr := c.decode(&p)
			_, stateErr := p.states([]int{1}, c.states)
			if err := errors.Join(callErr, paramsErr, stateErr); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("load", func(b *testing.B) {
		s, result, requests := connTo(b.Context(), b, io.Discard), new(advanceResult), []p2p.Request{{Do: p2p.DoLoad, State: make([]byte, size)}}
		b.ReportAllocs()
		for b.Loop() {
			result.fill(&Frame{Tick: p2p.Tick{}, Requests: requests}, nil)
			s.write([]byte("1"), result, nil)
		}
	})
}
