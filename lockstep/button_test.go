package lockstep_test

import (
	"fmt"
	"testing"

	"github.com/tandem/tandem/lockstep"
)

func ExampleButton() {
	var fire lockstep.Button       // on the player's machine
	var state lockstep.ButtonState // in the game's state
	step := func() {
		state.Update([]byte{byte(fire)}, 0)
		fmt.Println(state.Pressed(), state.Held())
	}
	step()
	fire.Set(true)
	step()
	step() // the same input again
	fire.Set(false)
	fire.Tap() // between two steps
	step()
	step()
	// Output:
	// false false
	// true true
	// false true
	// true true
	// false false
}

func TestButtonCountsFromAnyValue(t *testing.T) {
	for first := range 256 {
		for _, taps := range []int{0, 1, 2, 111} {
			button, state, presses := lockstep.Button(first), lockstep.ButtonState(0), 0
			read := func(b lockstep.Button) {
				state.Update([]byte{9, byte(b)}, 1)
				if state.Pressed() {
					presses++
				}
			}
			read(button)
			for range taps {
				button.Tap()
			}
			for range 300 {
				read(button)
			}
			read(button - 6) // an older input
			read(button)
			state.Update([]byte{9}, 1)
			held := state.Held()
			read(button + 30)
			if presses != taps || held {
				t.Fatalf("from %d, %d taps made %d presses; held without an input: %v", first, taps, presses, held)
			}
		}
	}
}
