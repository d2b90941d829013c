package uplink

import (
	"testing"
	"time"
)

func TestReliefOutlastsAFloodButNotALongerRoute(t *testing.T) {
	for _, flooded := range []bool{false, true} {
		var r relief
		var now time.Duration
		for i := 0; now < 40*time.Second; i++ {
			now += sampleEvery
			r.take(now, signs{queued: true, flooded: flooded && i%4 != 3})
		}
		if relieved := now < r.until; relieved != flooded {
			t.Errorf("after 40 s of a long queue, flooded is %v and relieved is %v", flooded, relieved)
		}
	}
}
