package fixed_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/lockstep/fixed"
)

// walk is a game whose random numbers are part of its state.
type walk struct {
	at     fixed.Vec2
	random rand.PCG
}

func (w *walk) Step(step lockstep.Step) {
	if step.Frame == 0 {
		w.random.Seed(step.Seed, 0)
	}
	// Keep to the generator's integers: NormFloat64 and ExpFloat64 compute with floats.
	heading := fixed.Num(rand.New(&w.random).Int64N(int64(2 * fixed.Pi)))
	w.at = w.at.Add(fixed.Vec2{X: fixed.One}.Rotate(heading))
}

func (w *walk) Save(buf []byte) []byte {
	buf, _ = binary.Append(buf, binary.LittleEndian, w.at) // neither can fail
	buf, _ = w.random.AppendBinary(buf)
	return buf
}

func (w *walk) Load(state []byte) error {
	n, err := binary.Decode(state, binary.LittleEndian, &w.at)
	if err != nil {
		return err
	}
	return w.random.UnmarshalBinary(state[n:])
}

func Example_random() {
	var first, second walk
	first.Step(lockstep.Step{Frame: 0, Seed: 7})
	if err := second.Load(first.Save(nil)); err != nil {
		fmt.Println(err)
	}
	first.Step(lockstep.Step{Frame: 1})
	second.Step(lockstep.Step{Frame: 1})
	fmt.Printf("%.4f %v\n", first.at.Len().Float(), first.at == second.at)
	// Output: 1.9910 true
}
