package lockstep

// Button is one byte of an input: how often a button has gone down or up, modulo 256. It is odd while the button
// is down. A count says the same however often an input is repeated, and makes up for inputs that are dropped.
//
// The player's machine keeps one for each button, outside the game's state, and puts it into every input as
// byte(button). A [ButtonState] reads it.
type Button uint8

// Set says whether the button is down. Call it for each key event, or each time that the keys are polled.
func (b *Button) Set(down bool) {
	if down != (*b&1 != 0) {
		*b++
	}
}

// Tap presses the button and lets it go.
func (b *Button) Tap() {
	b.Set(false)
	*b += 2
}

// ButtonState turns a [Button] back into presses. It is part of the game's state, or a field of an entity, so save
// it as the number that it is. The zero value is ready.
type ButtonState uint16

const (
	// pressCounts is how many counts of presses a Button can tell apart. The low bits of a ButtonState hold
	// the count that it has reported so far.
	pressCounts = 128
	// A count that is up to staleCounts behind comes from an older input, as a guess may.
	staleCounts = 16

	buttonKnown   ButtonState = 1 << 7
	buttonHeld    ButtonState = 1 << 8
	buttonPressed ButtonState = 1 << 9
)

// Update reads the Button in input[index]. Call it once in every step, even if the input is nil.
//
// Presses count from a player's first input on. An input that lacks the byte lets the button go, and the next
// one is a first again. So nothing counts that was pressed in the lobby, during an absence or by the seat's last player.
func (s *ButtonState) Update(input []byte, index int) {
	if index >= len(input) {
		*s = 0
		return
	}
	edges := ButtonState(input[index])
	count, reported := (edges+1)/2%pressCounts, *s%pressCounts
	switch waiting := (count - reported) % pressCounts; {
	case *s&buttonKnown == 0:
		*s = count
	case waiting > 0 && waiting < pressCounts-staleCounts:
		*s = (reported+1)%pressCounts | buttonPressed | buttonHeld
	default:
		*s = reported
	}
	*s |= buttonKnown | edges%2*buttonHeld
}

// Pressed is true in exactly one step for each press. Presses that arrive together, up to 111, get a step each.
func (s ButtonState) Pressed() bool { return s&buttonPressed != 0 }

// Held reports whether the button is down. Even the shortest press is held for one step.
func (s ButtonState) Held() bool { return s&buttonHeld != 0 }
