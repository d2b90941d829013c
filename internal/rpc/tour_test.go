package rpc

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/rendezvous"
)

const shipSchema = `"schema":[{"name":"ship","fields":[` +
	`{"name":"x","kind":"float","min":-1000,"max":1000,"precision":0.5},{"name":"hull","kind":"int","max":100},{"name":"horn","kind":"events"}]},` +
	`{"name":"flag","fields":[{"name":"on","kind":"bool"}]},` +
	`{"name":"spot","fields":[{"name":"at","kind":"vec2","max":100,"precision":1,"position":true}]}]`

// tour is some side-cars, which between them must call every method.
type tour struct {
	*testing.T
	clients []*client
	inputs  string
	heard   map[*client]string // all that advance has said
	called  map[string]bool
}

// do makes a call, after seeing it refused without each parameter that the document requires.
func (tr *tour) do(c *client, name, format string, args ...any) string {
	tr.Helper()
	params := strings.Join(strings.Fields(fmt.Sprintf("{"+format+"}", args...)), " ")
	for _, p := range published().method(name).Params {
		if p.Required && !tr.called[name] {
			without := maps.Clone(parse[object](tr.T, params))
			delete(without, p.Name)
			text, _ := json.Marshal(without)
			c.refused(message("1", name, string(text)), invalidParams, "")
		}
	}
	tr.called[name] = true
	return c.call(name, params)
}

func (tr *tour) until(what string, done func() bool) {
	tr.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		for _, c := range tr.clients {
			result, _ := c.advance(tr.inputs)
			tr.heard[c] += result
		}
		if tr.called["advance"] = true; time.Now().After(deadline) {
			tr.Fatalf("never saw %s", what)
		}
	}
}

func (tr *tour) hears(c *client, format string, args ...any) {
	tr.Helper()
	text := fmt.Sprintf(format, args...)
	tr.until(text, func() bool { return strings.Contains(tr.heard[c], text) })
	tr.heard[c] = ""
}

func (tr *tour) sees(c *client, format string, args ...any) {
	tr.Helper()
	text := fmt.Sprintf(format, args...)
	tr.until(text, func() bool { return strings.Contains(tr.do(c, "get", ""), text) })
}

func TestEveryMethodDoesItsJob(t *testing.T) {
	t.Parallel()
	tr := &tour{T: t, heard: map[*client]string{}, called: map[string]bool{}}
	tr.finding()
	tr.rollback()
	host, guest := tr.entities()
	tr.ownership(host, guest)
	tr.prediction(host, guest)
	tr.replays()
	if missed := slices.DeleteFunc(methodNames(), func(name string) bool { return tr.called[name] }); len(missed) > 0 {
		t.Errorf("nothing has called %v", missed)
	}
}

func (tr *tour) finding() {
	node, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: "127.0.0.1:0"})
	if err != nil {
		tr.Fatal(err)
	}
	defer node.Close()
	a, b := startAt(tr.T, node.Addr().String()), startAt(tr.T, node.Addr().String())
	code := a.host(`"players":2,"public":true,"title":"Ours","tags":["x"],"password":"p"`)
	want := fmt.Sprintf(`{"rooms":[{"code":%q,"title":"Ours","tags":["x"],"players":1,"seats":2,"playing":false,"password":true}],"next":""}`, code)
	if got := tr.do(b, "rooms", `"game":"test/1","tags":["x"]`); got != want {
		tr.Errorf("got %s", got)
	}
	b.refused(message("1", "join", joinParamsFor(code)), "wrong_password", "none was given")
	tr.do(b, "join", `"game":"test/1","code":%q,"password":"p"`, code)
	a.call("leave", "{}")
	b.call("leave", "{}")

	a.send(message("2", "quick_match", `{"game":"test/1","players":2,"confirm":true}`))
	entered := make(chan string, 1)
	go func() { entered <- b.call("quick_match", `{"game":"test/1","players":2}`) }()
	tr.until("an offer", func() bool { return strings.Contains(a.call("offer", "{}"), `"number":1`) })
	a.refused(message("1", "answer_offer", `{"number":2,"accept":true}`), outOfOrder, "not open")
	tr.do(a, "offer", "")
	tr.do(a, "answer_offer", `"number":1,"accept":true`)
	if ours, theirs := string(a.receive().Result), <-entered; len(ours) < 24 || ours[:24] != theirs[:24] {
		tr.Errorf("one is in %s, and the other in %s", ours, theirs)
	}
	tr.called["quick_match"] = true
	a.call("leave", "{}")
	b.call("leave", "{}")
}

func (tr *tour) rollback() {
	host, guest, file := start(tr.T), start(tr.T), filepath.Join(tr.TempDir(), "match")
	if got := parse[document](tr.T, tr.do(host, "rpc.discover", "")); len(got.Methods) != len(methodNames()) || !strings.Contains(tr.do(host, "hello", ""), "discover") {
		tr.Errorf("the document has %d methods", len(got.Methods))
	}
	tr.do(host, "cancel", `"id":7`)
	code := parse[enterResult](tr.T, tr.do(host, "host", `"game":"test/1","players":3,"min_players":2,"start":"ready","vet":true,"record":%q`, file)).Code
	tr.clients, tr.inputs = []*client{host}, `""`
	for joiner, answer := range []string{"refuse", "admit"} {
		guest.send(message("1", "join", joinParamsFor(code)))
		tr.hears(host, `"type":"knocked"`)
		tr.do(host, answer, `"joiner":%d`, joiner+1)
		if r := guest.receive(); (r.Error == nil) != (answer == "admit") {
			tr.Fatalf("after %s the joiner got %+v", answer, r.Error)
		}
	}
	tr.clients = append(tr.clients, guest)
	tr.do(host, "set_credential", `"credential":"fresh"`)
	tr.do(host, "suspend", "")
	if woken := tr.do(host, "wake", ""); !strings.Contains(woken, `"rejoined":false`) {
		tr.Errorf("alone in its room, it wakes with %s", woken)
	}
	tr.do(host, "network_changed", "")
	tr.do(host, "set_settings", `"settings":"AQ=="`)
	tr.do(guest, "set_player", `"name":"B","ready":true`)
	tr.do(host, "ready", "")
	for _, c := range tr.clients {
		tr.hears(c, `"type":"loading"`)
		tr.do(c, "loaded", "")
	}
	tr.hears(guest, `"settings":"AQ=="`)
	var stepped struct{ From, Frame int }
	for stepped.From == stepped.Frame {
		time.Sleep(5 * time.Millisecond)
		host.advance(tr.inputs)
		result, _ := guest.advance(tr.inputs)
		stepped = parse[struct{ From, Frame int }](tr.T, result)
	}
	guest.refused(message("1", "effects", `{"emitted":[{"frame":9999,"effect":"bang"}]}`), invalidParams, `"frame"`)
	heard := tr.do(guest, "effects", `"emitted":[{"frame":%d,"effect":"bang"}]`, stepped.Frame-1)
	tr.until("the effect's end", func() bool {
		heard += tr.do(guest, "effects", "")
		return strings.Count(heard, "bang") == 2 && strings.Count(heard, "predicted") == 1
	})
	guest.refused(message("1", "send_command", `{}`), invalidParams, "size of a command")
	tr.do(guest, "send_command", `"data":"YnV5"`)
	tr.hears(host, `"commands":[{"seat":1,"data":"YnV5"}]`)
	tr.do(guest, "set_input_delay", `"input_delay":3`)
	tr.do(guest, "send", `"data":"Z2c=","to":"host"`)
	tr.hears(host, `"messages":[{"from":1,"channel":"ordered","about":0,"data":"Z2c="}]`)
	if stats, lobby := tr.do(guest, "stats", ""), tr.do(host, "lobby", ""); !strings.Contains(stats, `"input_delay":3`) || !strings.Contains(lobby, `"name":"B"`) {
		tr.Errorf("%s\n%s", stats, lobby)
	}
	for _, order := range [][3]string{{"hold", "", "held"}, {"resume", "", "resumed"}, {"new_code", "", "code_changed"}, {"finish", `"frame":0`, "finished"}, {"hand_over", `"peer":1`, "host_changed"}} {
		tr.do(host, order[0], "%s", order[1])
		tr.hears(guest, `"type":%q`, order[2])
	}
	tr.do(guest, "remove", `"peer":0`)
	tr.hears(host, `"type":"dismissed"`)
	tr.do(guest, "add_player", "")
	tr.clients = tr.clients[1:]
	tr.hears(guest, `"seats":[1,0]`)
	tr.do(host, "leave", "")
	tr.do(host, "replay", `"game":"test/1","file":%q`, file)
}

// replays records a ship that moves, looks back at it, and seeks in the file.
func (tr *tour) replays() {
	c, file := start(tr.T), filepath.Join(tr.TempDir(), "match")
	tr.do(c, "host", `"game":"test/1","players":1,"rollback":false,"record":%q,"look_back_ms":5000,%s`, file, shipSchema)
	tr.clients, tr.inputs = []*client{c}, ""
	tr.hears(c, `"status":"playing"`)
	e, frame := tr.spawn(c, `"components":{"ship":{}}`), 0
	for frame < 40 {
		time.Sleep(5 * time.Millisecond)
		result, _ := c.advance("")
		frame = parse[struct{ Frame int }](tr.T, result).Frame
		tr.do(c, "set", `"entities":[{"entity":%d,"components":{"ship":{"x":%d}}}]`, e, frame)
	}
	ship := fmt.Sprintf(`"x":%d}`, frame)
	c.refused(message("1", "seek", `{"frame":1}`), outOfOrder, "live")
	c.refused(message("1", "look_back.get", "{}"), outOfOrder, "call look_back first")
	c.refused(message("1", "look_back.hello", "{}"), unknownMethod, "")
	if got := tr.do(c, "look_back", `"length_ms":100`); !strings.Contains(got, fmt.Sprintf(`"first_frame":%d,"last_frame":%d`, frame-6, frame)) {
		tr.Errorf("at frame %d the look-back is %s", frame, got)
	}
	c.call("look_back.set_speed", `{"speed":10}`)
	tr.do(c, "despawn", `"entity":%d`, e)
	tr.until("the look-back's end", func() bool { return strings.Contains(c.call("look_back.advance", "{}"), "replay_ended") })
	if past, live := c.call("look_back.get", "{}"), tr.do(c, "get", ""); !strings.Contains(past, ship) || strings.Contains(live, ship) {
		tr.Errorf("the look-back has %s, and the room %s", past, live)
	}
	c.call("look_back.leave", "{}")
	tr.hears(c, `"status":"playing"`)
	tr.do(c, "leave", "")

	c.refused(message("1", "replay", fmt.Sprintf(`{"game":"test/1","file":%q}`, file)), "mismatch", `"ship"`)
	tr.do(c, "replay", `"game":"test/1","file":%q,%s`, file, shipSchema)
	first := parse[recordedResult](tr.T, tr.do(c, "recorded", "")).Matches[0].First
	tr.do(c, "set_speed", `"speed":0.5`)
	tr.do(c, "hold", "")
	tr.do(c, "seek", `"frame":%d`, frame)
	tr.sees(c, "%s", ship)
	tr.do(c, "seek", `"match":0,"frame":%d`, first)
	tr.hears(c, `"status":"paused","input_frame":null,"frame":%d,`, first)
	tr.do(c, "single_step", "")
	tr.hears(c, `"status":"paused","input_frame":null,"frame":%d,`, first+1)
}

func (tr *tour) spawn(c *client, params string) uint64 {
	return uint64(parse[entityParam](tr.T, tr.do(c, "spawn", "%s", params)).Entity)
}

func (tr *tour) entities() (host, guest *client) {
	host, guest = start(tr.T), start(tr.T)
	code := parse[enterResult](tr.T, tr.do(host, "host", `"game":"test/1","players":2,"rollback":false,%s`, shipSchema)).Code
	guest.refused(message("1", "join", joinParamsFor(code)), "mismatch", `"ship"`)
	tr.do(guest, "join", `"game":"test/1","code":%q,"replication":{"smoothing_ms":0},%s`, code, shipSchema)
	tr.clients, tr.inputs = []*client{host, guest}, ""
	tr.hears(guest, `"status":"playing"`)

	e := tr.spawn(host, `"components":{"ship":{"x":1,"hull":9},"flag":[]}`)
	tr.hears(guest, `"changes":[{"type":"spawned","entity":%d}]`, e)
	tr.do(host, "set", `"entities":[{"entity":%d.0,"components":{"ship":{"x":2}}}]`, e)
	tr.do(host, "unset", `"entity":%d,"component":"flag"`, e)
	tr.do(host, "flush", "")
	tr.sees(guest, `"components":{"ship":{"hull":9,"x":2}}`)
	tr.do(host, "emit", `"entity":%d,"component":"ship","field":"horn","data":"AQ=="`, e)
	tr.hears(guest, `"field":"horn","data":"AQ==","missed":0`)
	tr.hears(guest, `"drawn_events":[{"entity":%d`, e)
	tr.do(host, "teleport", `"entity":%d`, e)
	guest.refused(message("1", "teleport", fmt.Sprintf(`{"entity":%d}`, e)), "not_owner", "peer 0")
	tr.do(host, "set_singleton", `"component":"flag","value":{"on":true}`)
	tr.sees(guest, `"singletons":{"flag":{"on":true}}`)

	before := tr.do(host, "get", `"entities":[%d]`, e)
	set := func(components string) string {
		return fmt.Sprintf(`{"entities":[{"entity":%d,"components":{"flag":{},"ship":{"x":5}}},{"entity":%d,"components":%s}]}`, e, e, components)
	}
	host.refused(message("1", "set", set(`{"ship":{"hull":101}}`)), "bad_value", `"hull"`)
	host.refused(message("1", "set", set(`{"boat":{}}`)), invalidParams, `"boat"`)
	host.refused(message("1", "spawn", `{"components":{"ship":{"y":1}}}`), "bad_value", `"y"`)
	host.refused(message("1", "despawn", `{"entity":5}`), "no_entity", "")
	host.refused(message("1", "despawn", `{"entity":"5"}`), invalidParams, "an entity's number")
	guest.refused(message("1", "set", set(`{}`)), "not_owner", "peer 0")
	guest.refused(message("1", "request", fmt.Sprintf(`{"entities":[%d]}`, e)), "no_terms", "")
	if after := tr.do(host, "get", ""); after != before {
		tr.Errorf("refused calls have turned %s into %s", before, after)
	}
	tr.do(host, "set", `"entities":[{"entity":%d,"components":{"spot":{"at":[50,0]}}}]`, e)
	guest.refused(message("1", "set_interest", `{"range":10}`), invalidParams, `"center"`)
	tr.do(guest, "set_interest", `"center":[0,0],"range":10,"near":5,"far_every_ms":200`)
	tr.hears(guest, `"type":"despawned"`)
	tr.do(guest, "set_interest", "")
	tr.sees(guest, `"at":[50,0]`)
	tr.do(host, "configure", `"entity":%d,"deny":[1]`, e)
	tr.hears(guest, `"type":"despawned"`)
	tr.do(host, "despawn", `"entity":%d`, e)
	tr.sees(host, `"entities":[]`)
	return host, guest
}

func (tr *tour) ownership(host, guest *client) {
	asked := tr.spawn(host, `"components":{"ship":{}},"terms":{"policy":"on_request","elect":true}`)
	crate, avatar := tr.spawn(host, `"terms":{"policy":"free"}`), tr.spawn(guest, "")
	tr.sees(guest, `"entity":%d`, crate)
	for _, answer := range [][2]string{{"decline", `"reason":"refused"`}, {"grant", `"state":"transferred"`}} {
		tr.do(guest, "request", `"entities":[%d]`, asked)
		tr.hears(host, `"state":"requested","from":0,"to":1`)
		tr.do(host, answer[0], `"entity":%d`, asked)
		tr.hears(guest, "%s", answer[1])
	}
	tr.until("a tick that is due", func() bool {
		return strings.Contains(tr.do(guest, "due", ""), fmt.Sprintf(`{"entity":%d,"ticks"`, asked))
	})
	tr.do(guest, "set_election", `"dwell_ms":1,"scores":[{"entity":%d,"peer":0,"score":1}]`, asked)
	tr.sees(host, `"entity":%d,"owner":0`, asked)

	tr.do(guest, "touch", `"contacts":[[%d,%d]]`, avatar, crate)
	tr.hears(guest, `"entity":%d,"state":"transferred","from":0,"to":1`, crate)
	tr.do(guest, "lock", `"entity":%d`, crate)
	tr.sees(host, `"locked":true`)
	tr.do(guest, "release", `"entities":[%d]`, crate)
	tr.hears(host, `"entity":%d,"state":"transferred","from":1,"to":0`, crate)
	tr.do(host, "give", `"peer":1,"entities":[%d]`, crate)
	tr.sees(guest, `"entity":%d,"owner":1`, crate)
}

// prediction has the guest's input move a ship, which fires once.
func (tr *tour) prediction(host, guest *client) {
	e := tr.spawn(host, `"components":{"ship":{}}`)
	tr.do(host, "set_controller", `"entity":%d,"peer":1`, e)
	tr.sees(guest, `"entity":%d,"owner":0,"controller":1`, e)
	tr.do(guest, "set_mode", `"entity":%d,"mode":"predicted"`, e)
	guest.refused(message("1", "spawn", fmt.Sprintf(`{"by":%d,"key":1}`, e)), outOfOrder, "call step first")
	tr.inputs = `"Ag=="`
	x := map[*client]float64{}
	tr.until("the shot matched", func() bool {
		for _, c := range tr.clients {
			for set := ""; ; {
				step := parse[stepResult](tr.T, tr.do(c, "step", `"set":[%s]`, set)).Step
				if set = ""; step == nil {
					break
				}
				if i := slices.IndexFunc(step.Entities, func(s stepEntity) bool { return uint64(s.Entity) == e && len(s.Input) > 0 }); i >= 0 {
					x[c] = min(step.Entities[i].Components["ship"]["x"].(float64)+float64(step.Entities[i].Input[0]), 1000)
					if set = fmt.Sprintf(`{"entity":%d,"components":{"ship":{"x":%v}}}`, e, x[c]); int(x[c])%40 == 0 {
						tr.spawn(c, fmt.Sprintf(`"by":%d,"key":%v,"components":{"flag":{}}`, e, x[c]))
					}
				}
			}
		}
		return strings.Contains(tr.heard[guest], `"type":"matched"`)
	})
	if x[guest] <= x[host] {
		tr.Errorf("the guest is at %v, and the host at %v", x[guest], x[host])
	}
	guest.advance(tr.inputs)
	tr.do(guest, "step", "") // one that is left open must not outlive the side-car
}
