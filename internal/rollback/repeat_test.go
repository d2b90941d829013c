package rollback

import (
	"testing"
	"time"
)

func TestOnlyABurstOfLossIsRememberedForLong(t *testing.T) {
	const unnumbered = 99
	for name, c := range map[string]struct {
		serials     []uint32
		soon, later int
	}{
		"one lost":            {[]uint32{62, 0}, 0, 0},
		"two lost":            {[]uint32{62, 1}, 2, 0},
		"five lost":           {[]uint32{0, 6}, 5, 5},
		"a faster route":      {[]uint32{0, 6, 1}, 5, 0},
		"a spell as the mesh": {[]uint32{0, unnumbered, 30}, 0, 0},
	} {
		var l losses
		for _, serial := range c.serials {
			l.note(0, serial, serial != unnumbered)
		}
		soon := l.burst
		l.note(10*time.Second, l.serial+1, true)
		if soon != c.soon || l.burst != c.later {
			t.Errorf("%s: the burst is %d, and %d ten seconds later", name, soon, l.burst)
		}
	}
}
