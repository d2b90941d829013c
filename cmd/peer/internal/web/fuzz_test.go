package web

import (
	"slices"
	"strings"
	"testing"
)

func FuzzOrder(f *testing.F) {
	f.Add(`{"do":"pad","peer":1,"pad":{"x":-1,"shove":true}}`)
	f.Add(`{"do":"network","rtt_ms":80,"loss":0.05}`)
	f.Add(`{"do":"network","loss":1}`)
	f.Fuzz(func(t *testing.T, text string) {
		within := func(v *float64, most float64) bool { return v == nil || *v >= 0 && *v <= most }
		o, err := readOrder(strings.NewReader(text))
		known := slices.Contains([]string{DoPad, DoNetwork, DoCut, DoMend, DoKill, DoAdd}, o.Do)
		if err == nil && (!known || !within(o.RTTMS, maxRTTMS) || !within(o.Loss, maxLoss)) {
			t.Errorf("took %s", text)
		}
	})
}
