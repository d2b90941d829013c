package codec

import (
	"encoding/json"
	"testing"

	"github.com/tandem/tandem/internal/wire"
)

// FuzzSpec compiles a component as the side-car and a replay give it, and sends a value of it.
func FuzzSpec(f *testing.F) {
	f.Add(`[{"name":"a","kind":"int","min":-5,"max":90,"wrap":true},{"name":"b","kind":"entity"}]`, `{"a":7,"b":"12"}`)
	f.Add(`[{"name":"a","kind":"vec3","min":-9,"max":9,"precision":0.01,"smooth":true},{"name":"b","kind":"rotation","bits":9,"smooth":true}]`,
		`{"a":[1,2,3],"b":[0,1,0,1]}`)
	f.Add(`[{"name":"a","kind":"list","of":{"kind":"string","max_len":4}},{"name":"b","kind":"bytes"},{"name":"c","kind":"events"}]`, `{"a":["x"],"b":"AQ=="}`)
	f.Add(`[{"name":"a","kind":"float","min":0,"max":6.28,"precision":0.1,"wrap":true},{"name":"b","kind":"bool"}]`, `{"a":-100,"b":true}`)
	f.Fuzz(func(t *testing.T, fields, value string) {
		spec, given := Spec{Name: "c"}, map[string]any{}
		if json.Unmarshal([]byte(fields), &spec.Fields) != nil || json.Unmarshal([]byte(value), &given) != nil {
			return
		}
		l, err := Compile(spec)
		if err != nil {
			return
		}
		zero := func() Sample {
			v := Value{Ints: make([]int32, l.Ints()), Blobs: make([]string, l.Blobs())}
			l.Zero(v)
			return Sample{Tick: 2, Value: v}
		}
		sent := zero()
		if binder, err := Bind[map[string]any](l); err != nil || binder.Store(sent.Value, &given, Every) != nil {
			return
		}
		shape := NewShape([]*Layout{l})
		for _, past := range [][]Sample{nil, {{Tick: 1, Value: zero().Value}}} {
			var w wire.BitWriter
			shape.Encode(&w, Every, sent, past)
			r, got := wire.ReadBits(w.Finish()), zero()
			shape.Decode(&r, Every, &got, past)
			if r.Failed() || l.Differ(sent.Value, got.Value) != 0 {
				t.Errorf("with %d baselines, %+v arrives as %+v", len(past), sent.Value, got.Value)
			}
		}
	})
}
