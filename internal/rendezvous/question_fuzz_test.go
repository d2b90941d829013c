package rendezvous

import (
	"encoding/json"
	"testing"
)

func FuzzAnswer(f *testing.F) {
	n := must(listen(NodeConfig{Listen: loopback.String()}, defaultLimits))
	f.Cleanup(func() { _ = n.Close() })
	n.Join(silentCluster{})
	for _, q := range []question{
		{Locate: 7}, {Claim: 7, Node: "other:1", Settled: true}, {List: &Query{Tags: []string{"duel"}, After: 7, Limit: 5}, Game: "g"},
		{List: &Query{Limit: -1}}, {List: &Query{Limit: 1 << 30}},
	} {
		f.Add(must(json.Marshal(q)))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var r response
		if answer := n.Answer(text); answer != nil && (json.Unmarshal(answer, &r) != nil || r.Here || r.Moving || len(r.Page.Rooms) > 0) {
			t.Errorf("a node without rooms answered %s", answer)
		}
	})
}
