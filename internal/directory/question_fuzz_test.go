package directory

import (
	"encoding/json"
	"testing"

	"github.com/tandem/tandem/internal/signalling"
)

func FuzzAnswer(f *testing.F) {
	n := clustered()
	for _, q := range []question{
		{Locate: 7}, {Claim: 7, Node: "other:1", Settled: true}, {List: &signalling.Query{Tags: []string{"duel"}, After: 7, Limit: 5}, Game: "g"},
		{List: &signalling.Query{Limit: -1}}, {List: &signalling.Query{Limit: 1 << 30}},
	} {
		f.Add(marshal(q))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var r response
		if answer := n.Answer(0, text); answer != nil && (json.Unmarshal(answer, &r) != nil || r.Here || r.Moving || len(r.Page.Rooms) > 0) {
			t.Errorf("a node without rooms answered %s", answer)
		}
	})
}
