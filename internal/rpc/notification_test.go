package rpc

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// notify sends a call without an id. If that were answered, the client's next call would fail the test.
func (c *client) notify(method, params string) {
	c.t.Helper()
	c.send(fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params))
}

// awaitEntry asks for statistics until no entry is under way, and returns that answer.
func (c *client) awaitEntry() received {
	c.t.Helper()
	ticks := time.NewTicker(5 * time.Millisecond)
	defer ticks.Stop()
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); <-ticks.C {
		c.send(message("1", "stats", "{}"))
		r := c.receive()
		if r.Error == nil || !strings.Contains(r.Error.Message, "not in a room yet") {
			return r
		}
	}
	c.t.Fatal("the entry is still under way")
	return received{}
}

// failures returns the call_failed events of one advance.
func (c *client) failures(inputs string) (failures []failedCall) {
	c.t.Helper()
	result, _ := c.advance(inputs)
	for _, e := range parse[struct{ Events []failedCall }](c.t, result).Events {
		if e.Type == "call_failed" {
			failures = append(failures, e)
		}
	}
	return failures
}

type failedCall struct {
	Type, Method, Text string
	Reason             reason
}

func TestNotificationsEnterARoomAndActInIt(t *testing.T) {
	t.Parallel()
	type place struct {
		Code string
		Peer int
	}
	host, guest := start(t), start(t)
	host.notify("host", `{"game":"test/1","players":2,"start":"ready"}`)
	hosted := parse[place](t, string(host.awaitEntry().Result))
	guest.notify("join", joinParamsFor(hosted.Code))
	joined := parse[place](t, string(guest.awaitEntry().Result))
	if hosted.Peer != 0 || joined.Peer != 1 {
		t.Errorf("the statistics name the peers %d and %d", hosted.Peer, joined.Peer)
	}
	guest.notify("send", `{"data":"AQID"}`)
	host.advanceUntil(`""`, `"data":"AQID"`, guest)
	guest.notify("ready", "{}")
	host.notify("ready", "{}")
	host.advanceUntil(`""`, `{"type":"loading"}`, guest)
}

func TestAnEntitySpawnedByANotificationCanBeFound(t *testing.T) {
	c, _ := alone(t)
	c.notify("spawn", `{"components":{"ship":{"hull":42}}}`)
	if got := c.call("get", "{}"); !strings.Contains(got, `"hull":42`) {
		t.Errorf("get gave %s", got)
	}
}

func TestANotificationThatWouldLoseWorkIsRefused(t *testing.T) {
	c, ship := alone(t)
	c.call("due", "{}")
	for _, method := range []string{"advance", "due", "step"} {
		c.notify(method, "{}")
		got := c.failures("")
		if len(got) != 1 || got[0].Method != method || got[0].Reason != invalidRequest || !strings.Contains(got[0].Text, `"id"`) {
			t.Errorf("%s was followed by %+v", method, got)
		}
	}
	c.advanceUntil("", `"ticks":1,`)
	c.notify("due", "{}")
	if got := c.call("due", "{}"); !strings.Contains(got, fmt.Sprint(ship)) {
		t.Errorf("the ticks that were due have gone: %s", got)
	}
}

func TestAFailedNotificationIsAnEventOfItsOwnRoom(t *testing.T) {
	c, _ := alone(t)
	c.notify("despawn", `{"entity":77}`)
	c.notify("dspawn", "{}")
	c.notify("hello", "{}")
	c.refused(message("1", "advance", `{"inputs":["",""]}`), invalidParams, "inputs")
	got := c.failures("")
	if len(got) != 2 || got[0].Method != "despawn" || got[0].Reason != "no_entity" || got[1].Reason != unknownMethod {
		t.Errorf("the failures are %+v", got)
	}
	if got := c.failures(""); len(got) > 0 {
		t.Errorf("these came again: %+v", got)
	}

	for range 100 {
		c.notify("despawn", `{"entity":77}`)
	}
	got = c.failures("")
	if len(got) != 65 || got[64].Reason != busy || !strings.HasPrefix(got[64].Text, "36 more") {
		t.Errorf("100 failures gave %d events: %+v", len(got), got)
	}

	c.notify("despawn", `{"entity":77}`)
	c.call("leave", "{}")
	c.notify("ready", "{}")
	c.host(`"players":1`)
	if got := c.failures(`""`); len(got) > 0 {
		t.Errorf("the next room has the failures %+v", got)
	}
}

func TestAFailedEntryByNotificationIsExplained(t *testing.T) {
	c := start(t)
	for params, why := range map[string]string{
		`{"game":"test/1"}`: "invalid_params",
		fmt.Sprintf(`{"game":"test/1","file":%q}`, filepath.Join(t.TempDir(), "none")): "no_file",
	} {
		c.notify("replay", params)
		c.notify("ready", "{}")
		e := c.awaitEntry().Error
		if e == nil || e.Data.Reason != outOfOrder || !strings.Contains(e.Message, "replay without an id failed with "+why) {
			t.Errorf("after %s, stats gave %v", params, e)
		}
	}
	c.host(`"players":1`)
	c.call("leave", "{}")
	c.refused(message("1", "stats", "{}"), outOfOrder, "not in a room; call host or join first")
}

func TestABatchOfNotificationsIsRefusedAloud(t *testing.T) {
	c := start(t)
	c.refused(`[{"jsonrpc":"2.0","method":"host","params":{"game":"test/1","players":1}}]`, invalidRequest, "separate lines")
	c.refused(message("1", "stats", "{}"), outOfOrder, "host or join first")
}
