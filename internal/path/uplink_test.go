package path

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/simnet"
)

func TestPayloadsThatDoNotWaitStarveNoneThatDo(t *testing.T) {
	const world, size = Channel(1), 600
	w, a, b := homes(t, 1, fair)
	w.Filter(func(_, _ *simnet.Machine, _ []byte) bool { return false }) // so that the window stays full
	sent, room := 0, map[Channel]int{}
	for tick := range 60 {
		for _, ch := range []Channel{world, Bulk} {
			if given := a.Room(w.Now(), b.self, ch); tick >= 20 {
				room[ch] += given
			}
		}
		a.SendPaced(w.Now(), b.self, world, make([]byte, size))
		if tick >= 20 {
			sent += size + PacedOverhead
		}
		w.Run(time.Second / 60)
	}
	for _, ch := range []Channel{world, Bulk} {
		if room[ch] < sent/5 || room[ch] > sent/2 {
			t.Errorf("channel %d had room for %d bytes while %d went past it", ch, room[ch], sent)
		}
	}
}
