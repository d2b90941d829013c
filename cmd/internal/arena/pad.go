package arena

import "encoding/binary"

// The buttons of each action, placed so that a recorded GameCube pad plays.
const (
	Shove = 0x0100 | 0x0010                   // A, Z
	Shoot = 0x0200                            // B
	Dash  = 0x0400 | 0x0800 | 0x0020 | 0x0040 // X, Y, R, L
)

// Pad is one frame of a player's input. As bytes:
//
//	0-1  buttons, little-endian
//	2    stick x, signed
//	3    stick y, signed
type Pad struct {
	Buttons uint16
	X, Y    int8
}

// Append adds the pad's bytes to buf.
func (p Pad) Append(buf []byte) []byte {
	return append(binary.LittleEndian.AppendUint16(buf, p.Buttons), byte(p.X), byte(p.Y))
}

// readPad takes missing bytes as zero and ignores extra ones.
func readPad(input []byte) Pad {
	var b [4]byte
	copy(b[:], input)
	return Pad{Buttons: binary.LittleEndian.Uint16(b[:]), X: int8(b[2]), Y: int8(b[3])}
}

const (
	deadZone = 16 // a worn stick rests this far off centre
	fullTilt = 80 // what every stick can reach, on the diagonals too
)

// stick is the tilt, from zero to a length of Unit.
func (p Pad) stick() Vector {
	v := Vector{int32(p.X), int32(p.Y)}
	if v.within(deadZone) {
		return Vector{}
	}
	return v.times(Unit, max(v.length(), fullTilt))
}
