package rpc

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheHostsOrders(t *testing.T) {
	t.Parallel()
	a, b, c := start(t), start(t), start(t)
	a.refused(message("1", "new_code", "{}"), outOfOrder, "host or join first")
	code := a.host(`"players":3,"absent_after_ms":5000`)
	b.call("join", joinParamsFor(code))
	c.call("join", joinParamsFor(code))
	// Beyond the window, so that all three have played a frame that is final.
	a.advanceUntil(`""`, `"do":"step","frame":10,`, b, c)
	b.refused(message("1", "remove", `{"peer":0}`), "not_host", "host")
	a.refused(message("1", "remove", "{}"), invalidParams, `"peer" is missing`)
	a.refused(message("1", "hand_over", `{"peer":-1}`), invalidParams, `"peer" is -1`)
	a.refused(message("1", "hand_over", `{"peer":7}`), invalidParams, "peer 7")

	a.call("remove", `{"peer":2,"text":"cheating"}`)
	c.advanceUntil(`""`, `{"type":"dismissed","reason":"removed","text":"cheating"}`)
	c.advanceUntil(`""`, `"status":"ended"`)
	a.advanceUntil(`""`, `"changes":[{"type":"left","seat":2,"peer":2}]`, b)

	a.call("hand_over", "{}")
	b.advanceUntil(`""`, `{"type":"host_changed","peer":1}`, a)
	b.call("new_code", "{}")
	told := b.advanceUntil(`""`, `"code_changed"`, a)
	stats := parse[statsResult](t, b.call("stats", "{}"))
	if stats.Code == code || !strings.Contains(told, fmt.Sprintf(`"code":%q`, stats.Code)) || stats.Host != 1 {
		t.Errorf("from the code %s to %+v, told in %s", code, stats, told)
	}
	// One that was told "ended" need not call leave.
	c.call("join", joinParamsFor(start(t).host(`"players":2`)))
}

func TestAHeadlessHostVetsAndServes(t *testing.T) {
	t.Parallel()
	host, guest := start(t), start(t)
	room := parse[enterResult](t, host.call("host", `{"game":"test/1","players":1,"local_seats":0,"vet":true,"topology":"host","input_delay":3,"merge":"or"}`))
	if room.Seats == nil || len(room.Seats) > 0 {
		t.Errorf("the host's seats are %#v", room.Seats)
	}
	knock := func() (joiner int) {
		guest.send(message("1", "join", joinParamsFor(room.Code)))
		events := parse[struct{ Events []Event }](t, host.advanceUntil("", `"knocked"`)).Events
		for _, e := range events {
			if e.Joiner != nil && len(e.Identity) == 32 {
				return *e.Joiner
			}
		}
		t.Fatalf("the events are %+v", events)
		return 0
	}
	host.refused(message("1", "admit", "{}"), invalidParams, `"joiner" is missing`)
	host.refused(message("1", "refuse", `{"joiner":9}`), invalidParams, "nobody by that number")

	host.call("refuse", fmt.Sprintf(`{"joiner":%d,"text":"friends only"}`, knock()))
	if e := guest.receive().Error; e == nil || e.Data.Reason != "refused" || !strings.Contains(e.Message, "friends only") {
		t.Fatalf("the join gave %v", e)
	}
	host.call("admit", fmt.Sprintf(`{"joiner":%d}`, knock()))
	if e := guest.receive().Error; e != nil {
		t.Fatal(e)
	}
	host.advanceUntil("", `"do":"step","frame":5,"inputs":[""]`, guest)
	if stats := parse[statsResult](t, guest.call("stats", "{}")); stats.Topology != "host" || stats.InputDelay != 3 || !stats.Peers[0].Present {
		t.Errorf("the statistics are %+v", stats)
	}
}

func TestAHeadlessMemberJoins(t *testing.T) {
	t.Parallel()
	host, simulator := start(t), start(t)
	join := fmt.Sprintf(`{"game":"test/1","code":%q,"local_seats":0}`, host.host(`"players":2,"headless":1`))
	if room := parse[enterResult](t, simulator.call("join", join)); room.Seats == nil || len(room.Seats) > 0 {
		t.Errorf("its seats are %#v", room.Seats)
	}
	if stats := parse[statsResult](t, host.call("stats", "{}")); len(stats.Peers) != 1 || !stats.Peers[0].Present {
		t.Errorf("the statistics are %+v", stats)
	}
	start(t).refused(message("1", "join", join), "room_full", "rule Headless allows 1")
}
