package arena

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrState means that Load was given something that Save did not write.
var ErrState = errors.New("damaged arena state")

// Game is the whole state of a match. Its fields are there to be drawn.
type Game struct {
	Fighters []Fighter // by seat
}

// Fighter is one seat's piece. Timers count frames down to zero.
type Fighter struct {
	At, Velocity Vector
	Facing       Vector // of length Unit
	Shot         Shot
	Score        int32
	Damage       int32 // percent that is added to each knock
	Away         int32 // timer: off the floor, after a fall or while the seat is empty
	Shield       int32 // timer: cannot be hit, having just returned
	Sliding      int32 // timer: dashing or knocked, so neither steering nor held by the rim
	DashWait     int32 // timer
	ShoveWait    int32 // timer

	held     int32 // last frame's buttons: only a new press acts
	attacker int32 // seat + 1 of whoever would score a fall; 0 for nobody
}

// Shot is a fighter's projectile; each has one in the air at most.
type Shot struct {
	At, Velocity Vector
	Life         int32 // timer
}

const fighterWords = 20

// words is the layout of a saved fighter: these, as little-endian int32.
func (f *Fighter) words() [fighterWords]*int32 {
	return [...]*int32{
		&f.At.X, &f.At.Y, &f.Velocity.X, &f.Velocity.Y, &f.Facing.X, &f.Facing.Y,
		&f.Shot.At.X, &f.Shot.At.Y, &f.Shot.Velocity.X, &f.Shot.Velocity.Y, &f.Shot.Life,
		&f.Score, &f.Damage, &f.Away, &f.Shield, &f.Sliding, &f.DashWait, &f.ShoveWait,
		&f.held, &f.attacker,
	}
}

// Save appends the state to buf.
func (g *Game) Save(buf []byte) []byte {
	for i := range g.Fighters {
		for _, word := range g.Fighters[i].words() {
			buf = binary.LittleEndian.AppendUint32(buf, uint32(*word))
		}
	}
	return buf
}

// Load goes back to a saved state. If it fails, the game is unchanged.
func (g *Game) Load(state []byte) error {
	if want := 4 * fighterWords * len(g.Fighters); len(state) != want {
		return fmt.Errorf("%w: %d bytes, where %d players take %d", ErrState, len(state), len(g.Fighters), want)
	}
	for i := range g.Fighters {
		for _, word := range g.Fighters[i].words() {
			*word = int32(binary.LittleEndian.Uint32(state))
			state = state[4:]
		}
	}
	return nil
}
