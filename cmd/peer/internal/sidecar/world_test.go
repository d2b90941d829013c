package sidecar

import (
	"fmt"
	"strings"
	"testing"
)

// alone is a host whose match has started, with one ship.
func alone(t *testing.T) (c *client, ship name) {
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
