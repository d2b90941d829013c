package web

import (
	"slices"
	"strings"
	"testing"

	"github.com/tandem/tandem/cmd/internal/view"
)

func FuzzOrder(f *testing.F) {
	f.Add(`{"do":"pad","peer":1,"pad":{"x":-1,"shove":true}}`)
	f.Add(`{"do":"network","rtt_ms":80,"loss":0.05}`)
	f.Add(`{"do":"network","loss":1}`)
	f.Fuzz(func(t *testing.T, text string) {
		within := func(v *float64, most float64) bool { return v == nil || *v >= 0 && *v <= most }
		o, err := readOrder(strings.NewReader(text), limitsOf(view.Overview{}))
		known := slices.Contains([]string{view.DoPad, view.DoNetwork, view.DoCut, view.DoMend, view.DoKill, view.DoAdd}, o.Do)
		if err == nil && (!known || !within(o.RTTMS, view.UsualMaxRTTMS) || !within(o.Loss, view.UsualMaxLoss)) {
			t.Errorf("took %s", text)
		}
	})
}
