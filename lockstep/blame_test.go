package lockstep_test

import (
	"bytes"
	"testing"

	"github.com/tandem/tandem/internal/delta"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/lockstep"
)

// A player can give the host and a guest two versions of one input. The guest then misreads the host's next.
func TestAHostIsNotBlamedForAPlayersTwoFaces(t *testing.T) {
	finals := func(first int, before []byte, inputs ...[]byte) []byte {
		var w wire.BitWriter
		w.Uint(0, 2)
		w.Bits(0, 16)
		w.Bits(0b110, 3) // no header; a run, of finals
		w.Bool(before == nil)
		w.Uint(2, 0)
		w.Int(first, 2)
		w.Uint(len(inputs), 3)
		for _, input := range inputs {
			delta.Write(&w, before, input)
			before = input
		}
		w.Bool(false)
		return w.Finish()
	}
	ours, hosts, next := bytes.Repeat([]byte{1}, 200), []byte{1}, []byte{2}
	for _, packet := range [][]byte{finals(1, hosts, next), finals(0, nil, hosts, next)} {
		s, err := lockstep.New(lockstep.Config{Rules: usual, Seats: []int{0, 1, 2}, Self: 1, Send: func(int, []byte) {}})
		if err != nil {
			t.Fatal(err)
		}
		for _, packet := range [][]byte{finals(0, nil, ours), packet} {
			if err := s.Receive(0, 0, packet); err != nil {
				t.Errorf("%x: %v", packet, err)
			}
		}
	}
}
