package replica

import "testing"

func TestControlsRedoOnlyForALateInputThatDiffers(t *testing.T) {
	b, l := testBasics()
	ct, press := &controls{basics: b}, [][]byte{{1}}
	b.clock.tick, b.clock.stepped = 5, 5
	ct.takeInput(&l.inputs, 1, 0, press, false)
	want(t, "that it is late", ct.takeInput(&l.inputs, 2, 0, press, true), true)
	want(t, "the tick to redo, after the same input", l.inputs.redo, 0)
	ct.takeInput(&l.inputs, 3, 0, [][]byte{{2}}, true)
	want(t, "and after another", l.inputs.redo, 3)
}
