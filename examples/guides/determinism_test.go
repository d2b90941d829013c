package guides

import (
	"testing"

	"github.com/tandem/tandem/lockstep/gametest"
	"github.com/tandem/tandem/p2p"
)

var script = gametest.Script{
	New:   func() p2p.Game { return &tug{} },
	Input: func(frame, seat int) []byte { return []byte{byte(frame / (7 + seat))} },
}

func TestTugIsDeterministic(t *testing.T) {
	if err := gametest.SelfTest(script); err != nil {
		t.Fatal(err)
	}
}
