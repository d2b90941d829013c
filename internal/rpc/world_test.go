package rpc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tandem/tandem/p2p"
)

// alone is a host whose match has started, with one ship.
func alone(t *testing.T) (c *client, ship entityID) {
	c = start(t)
	c.host(`"players":1,"rollback":false,` + shipSchema)
	c.advanceUntil("", `"status":"playing"`)
	return c, parse[entityParam](t, c.call("spawn", `{"components":{"ship":{"x":3,"hull":7}}}`)).Entity
}

func TestAnEnginesSpellingsAreUnderstood(t *testing.T) {
	c := start(t)
	for _, params := range []string{
		`"replication":[],"local_players":[[]]`,
		`"replication":{"send_rate":null}`,
		`"schema":[{"name":"a","fields":[{"name":"b","kind":"list","max_len":8.0,"of":{"kind":"string","max_len":4.0}}]}]`,
	} {
		c.host(`"players":2,` + params)
		c.call("leave", "[]")
	}
	c, ship := alone(t)
	c.call("spawn", `{"components":[],"terms":[]}`)
	before := c.call("get", "{}")
	for _, components := range []string{`[]`, `{"ship":[]}`, `{"ship":{"hull":null},"flag":null}`} {
		c.call("set", fmt.Sprintf(`{"entities":[{"entity":%d,"components":%s}]}`, ship, components))
		if after := c.call("get", "{}"); after != before {
			t.Errorf("%s has turned %s into %s", components, before, after)
		}
	}
	c.refused(message("1", "spawn", `{"terms":{"polcy":"free"}}`), invalidParams, `"polcy"; "terms" takes policy, orphan`)
	c.refused(message("1", "spawn", `{"components":[1]}`), invalidParams, "expected an object")
	c.refused(message("1", "spawn", `{"key":4294967295}`), invalidParams, "beyond ±2147483647")
	if got := c.call("stats", "[]"); !strings.Contains(got, `"world"`) {
		t.Errorf("got %s", got)
	}
}

func TestWhatIsWrongWithAnEntityIsNamed(t *testing.T) {
	c, ship := alone(t)
	c.refused(message("1", "despawn", `{"entity":77}`), "no_entity", ": 77")
	c.refused(message("1", "request", fmt.Sprintf(`{"entities":[%d]}`, ship)), "no_terms", fmt.Sprint(ship))
	c.refused(message("1", "set", `{"entities":[{}]}`), invalidParams, `"entity" is missing`)
	c.refused(message("1", "set", `{"entities":[{"entity":77}]}`), "no_entity", "77")
	c.refused(message("1", "spawn", fmt.Sprintf(`{"parent":%d,"terms":{}}`, ship)), invalidParams, `no "terms"`)
}

// predicting returns a guest in the midst of a step, in which it predicts the host's ship.
func predicting(t *testing.T) (tr *tour, guest *client, ship uint64) {
	tr = &tour{T: t, heard: map[*client]string{}, called: map[string]bool{}, clients: []*client{start(t), start(t)}}
	host, guest := tr.clients[0], tr.clients[1]
	tr.do(guest, "join", `"game":"test/1","code":%q,%s`, host.host(`"players":2,"rollback":false,`+shipSchema), shipSchema)
	ship = tr.spawn(host, `"components":{"ship":{}},"controller":1`)
	tr.sees(guest, `"entity":%d`, ship)
	tr.do(guest, "set_mode", `"entity":%d,"mode":"predicted"`, ship)
	tr.until("a predicted step", func() bool { return strings.Contains(guest.call("step", "{}"), fmt.Sprint(ship)) })
	return tr, guest, ship
}

func TestFlushClosesAStepAndACorrectionIsReplayed(t *testing.T) {
	t.Parallel()
	tr, guest, ship := predicting(t)
	guest.call("flush", "{}")
	guest.refused(message("1", "spawn", fmt.Sprintf(`{"by":%d,"key":1}`, ship)), outOfOrder, "call step first")
	x := 0
	tr.until("a replay", func() bool {
		x++ // which the guest cannot foresee
		tr.do(tr.clients[0], "set", `"entities":[{"entity":%d,"components":{"ship":{"x":%d}}}]`, ship, x%1000)
		return strings.Contains(guest.call("step", "{}"), `"replay":true`)
	})
}

func TestGetLooksIntoThePast(t *testing.T) {
	t.Parallel()
	tr, guest, ship := predicting(t)
	tr.do(guest, "set_mode", `"entity":%d,"mode":"interpolated"`, ship)
	then := parse[getResult](t, guest.call("get", "{}")).Entities[0].Tick
	tr.do(tr.clients[0], "set", `"entities":[{"entity":%d,"components":{"ship":{"hull":5}}}]`, ship)
	tr.sees(guest, `"hull":5`)
	if got := tr.do(guest, "get", `"at":%d`, then-1); !strings.Contains(got, `"hull":0`) {
		t.Errorf("before tick %d it was %s", then, got)
	}
}

func TestARefusalInAPredictedStepChangesNothing(t *testing.T) {
	t.Parallel()
	tr, guest, ship := predicting(t)
	before, shot := guest.call("get", "{}"), fmt.Sprintf(`"by":%d,"key":1,`, ship)
	for _, origin := range []string{"", shot} {
		guest.refused(message("1", "spawn", `{`+origin+`"components":{"ship":{"hull":101}}}`), "bad_value", `"hull"`)
	}
	guest.refused(message("1", "spawn", `{"controller":2147483647}`), invalidParams, "peer")
	own := tr.spawn(guest, `"controller":0`)
	if got := guest.call("get", fmt.Sprintf(`{"entities":[%d]}`, own)); !strings.Contains(got, `"controller":0`) {
		t.Errorf("our own entity is %s", got)
	}
	tr.do(guest, "despawn", `"entity":%d`, own)
	if after := guest.call("get", "{}"); after != before {
		t.Errorf("%s has become %s", before, after)
	}
	fired := tr.spawn(guest, shot+`"components":{"ship":{}}`)
	for strings.Contains(guest.call("step", "{}"), `"tick"`) {
	}
	if got := guest.call("get", "{}"); !strings.Contains(got, fmt.Sprint(fired)) {
		t.Errorf("the corrected shot is not in %s", got)
	}
}

func TestARollbackGameOpensNoWorld(t *testing.T) {
	room, err := p2p.Local(p2p.Options{}, p2p.Rules{})
	if err != nil {
		t.Fatal(err)
	}
	defer room.Close()
	st := &stay{room: room}
	if err := st.plan([][]byte{{1}}, nil, nil, nil); err != nil || st.world != nil {
		t.Errorf("the world is %v, and the error %v", st.world, err)
	}
}
