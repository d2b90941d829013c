package rpc

import (
	"fmt"
	"strings"
	"testing"
)

func TestARoundInTheLobbyAndTheNext(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.host(`"players":2,"min_players":1,"start":"ready","name":"Red","data":"AQ=="`)
	const empty = `{"phase":"lobby","match":0,"host":0,"settings":"","seed":null,"players":[` +
		`{"seat":0,"peer":0,"name":"Red","data":"AQ==","ready":false,"loaded":false,"rtt_ms":0,"path":"none"}],"spectators":0}`
	if got := c.call("lobby", "{}"); got != empty {
		t.Errorf("the lobby is %s", got)
	}

	for round := range 2 {
		c.call("set_player", `{"name":"Blue"}`)
		c.call("set_settings", `{"settings":"Ag=="}`)
		c.call("ready", `{"ready":false}`)
		if result, _ := c.advance(`""`); strings.Contains(result, `"loading"`) {
			t.Fatalf("before it was ready, it got %s", result)
		}
		c.call("ready", "{}")
		c.advanceUntil(`""`, `{"type":"loading"}`)
		room := parse[lobbyResult](t, c.call("lobby", "{}"))
		if room.Phase != "loading" || room.Match != round || room.Seed == nil {
			t.Fatalf("the lobby is %+v", room)
		}

		c.call("loaded", "{}")
		first := c.advanceUntil(`""`, `"requests":[{`)
		for _, want := range []string{
			fmt.Sprintf(`"setup":{"seed":%q,"settings":"Ag=="}`, *room.Seed),
			`"changes":[{"type":"joined","seat":0,"peer":0,"name":"Blue","data":""}]`,
		} {
			if !strings.Contains(first, want) {
				t.Errorf("the first requests lack %s: %s", want, first)
			}
		}
		if next := c.advanceUntil(`""`, `"requests":[{`); !strings.Contains(next, `"setup":null`) {
			t.Errorf("the setup came again: %s", next)
		}

		c.call("hold", "{}")
		c.advanceUntil(`""`, `"status":"paused"`)
		c.call("resume", "{}")
		c.advanceUntil(`""`, `"status":"playing"`)
		c.call("finish", `{"frame":1}`)
		c.advanceUntil(`""`, `{"type":"finished","frame":1}`)
	}
}

func TestAnAddedPlayerNeedsAnInputOnceItIsInSeats(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.host(`"players":2,"min_players":1`)
	c.advanceUntil(`""`, `"do":"step"`)
	c.call("add_player", `{"name":"Green","data":"Aw=="}`)
	c.refused(message("1", "advance", c.advanceParams(`"",""`)), invalidParams, `"inputs" has 2 entries`)
	c.advanceUntil(`""`, `"seats":[0,1]`)
	c.refused(message("1", "advance", c.advanceParams(`""`)), invalidParams, `"inputs" has 1 entries`)
	c.advanceUntil(`"","BA=="`, `"inputs":["","BA=="]`)

	c.refused(message("1", "add_player", "{}"), "room_full", "2 seats")
	c.refused(message("1", "set_player", "{}"), invalidParams, "which are [0 1]")
	if room := parse[lobbyResult](t, c.call("lobby", "{}")); room.Players[1].Name != "Green" {
		t.Errorf("the lobby is %+v", room)
	}
}

func TestTheInputDelayChangesInMidMatch(t *testing.T) {
	t.Parallel()
	c := start(t)
	c.host(`"players":1,"input_delay":1,"min_input_delay":3`)
	for _, step := range []struct {
		value string
		want  int
	}{{"5", 5}, {"0", 0}, {`"auto"`, 3}} {
		c.advanceUntil(`""`, `"do":"step"`)
		c.call("set_input_delay", `{"input_delay":`+step.value+"}")
		c.advanceUntil(`""`, `"do":"step"`)
		if got := parse[statsResult](t, c.call("stats", "{}")).InputDelay; got != step.want {
			t.Errorf("after %s the delay is %d", step.value, got)
		}
	}
}

func TestBadCallsInTheLobby(t *testing.T) {
	t.Parallel()
	host, watcher := start(t), start(t)
	watcher.refused(message("1", "lobby", "{}"), outOfOrder, "host or join first")
	watcher.call("join", fmt.Sprintf(`{"game":"test/1","code":%q,"spectate":true}`, host.host(`"players":2,"start":"ready"`)))
	for _, bad := range []struct {
		by             *client
		method, params string
		why            reason
		words          string
	}{
		{host, "loaded", "", outOfOrder, "nothing to load"},
		{host, "hold", "", outOfOrder, "no match"},
		{host, "finish", "", invalidParams, `"frame" is missing`},
		{host, "finish", `"frame":-1`, invalidParams, "frame -1"},
		{host, "set_player", `"seat":1`, invalidParams, "seat 1"},
		{host, "set_player", `"name":"` + strings.Repeat("n", 65) + `"`, invalidParams, "name"},
		{host, "add_player", `"data":"!"`, invalidParams, `"data": illegal base64`},
		{host, "set_settings", "", invalidParams, `"settings" is missing`},
		{host, "set_input_delay", "", invalidParams, `"input_delay" is missing`},
		{host, "set_input_delay", `"input_delay":61`, invalidParams, "61"},
		{watcher, "set_settings", `"settings":""`, "not_host", "host"},
		{watcher, "add_player", "", outOfOrder, "spectator"},
	} {
		bad.by.refused(message("1", bad.method, "{"+bad.params+"}"), bad.why, bad.words)
	}
	if stats := parse[statsResult](t, host.call("stats", "{}")); stats.Spectators != 1 || len(stats.Peers) != 0 {
		t.Errorf("the statistics are %+v", stats)
	}
}
