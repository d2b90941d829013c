package replay

import (
	"testing"

	"github.com/tandem/tandem/lockstep"
)

func TestAPastIsBounded(t *testing.T) {
	large := make([]byte, maxPast/3)
	for name, c := range map[string]struct {
		state []byte
		first int // that a clip has
	}{"by its length": {[]byte{}, 9360}, "by memory": {large, 9900}} {
		var p Past
		p.Begin(&Start{State: c.state})
		const end, keep = 10_000, 600
		for frame := 1; frame <= end; frame++ {
			p.Step(&lockstep.Step{Frame: frame - 1, Inputs: [][]byte{{1}, nil}})
			p.Scene(Scene{Frame: frame, Whole: frame%50 == 0, Data: []byte{0, 0}})
			if frame%60 == 0 {
				p.Add(&Start{Frame: frame, State: c.state})
			}
			p.Trim(frame-keep, frame)
		}
		if first := p.starts[0].Frame; first != c.first || len(p.steps) != end-first || len(p.scenes) > end-first+50 || p.size() > maxPast {
			t.Errorf("%s: from frame %d there are %d steps, %d scenes and %d bytes", name, first, len(p.steps), len(p.scenes), p.size())
		}
	}
}
