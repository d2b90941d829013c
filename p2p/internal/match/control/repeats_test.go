package control_test

import (
	"testing"
	"time"

	"github.com/tandem/tandem/p2p/internal/match/control"
	"github.com/tandem/tandem/p2p/internal/match/parttest"
)

func TestAFloodThinsRepeatsButHoldsNoNewsBack(t *testing.T) {
	f := parttest.New(t, 1, 3)
	for flooded, want := range map[bool]int{false: 90, true: 50} {
		for i := range 30 {
			now := time.Duration(i) * control.Interval
			f.Out.ThinRepeats(now, flooded)
			f.Out.Send(now, 2, control.Message{Try: 1})
			f.Out.SendRaft(now, 3, []byte{1})
			f.Out.Send(now, 2, control.Message{Try: 2 + i})
		}
		if got := len(f.Take()); got != want {
			t.Errorf("%d messages were sent, want %d; flooded: %v", got, want, flooded)
		}
	}
}
