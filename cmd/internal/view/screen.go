package view

import (
	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/p2p"
)

// Screen is what one player sees of the arena, guesses included. Lengths are in arena.Unit.
type Screen struct {
	Peer     int        `json:"peer"`
	Seat     int        `json:"seat"`
	Status   p2p.Status `json:"status"`
	Frame    int        `json:"frame"`
	Radius   int64      `json:"radius"`
	Fighters []Fighter  `json:"fighters"` // by seat
}

// Fighter is as much of an arena.Fighter as is drawn.
type Fighter struct {
	At      [2]int32 `json:"at,omitzero"`
	Facing  [2]int32 `json:"facing,omitzero"`
	Trail   [2]int32 `json:"trail,omitzero"` // its velocity, while it slides
	Shot    [4]int32 `json:"shot,omitzero"`  // position and velocity
	Score   int32    `json:"score,omitzero"`
	Damage  int32    `json:"damage,omitzero"`
	Shoving int32    `json:"shoving,omitzero"` // frames until it can again
	Away    bool     `json:"away,omitzero"`
	Shield  bool     `json:"shield,omitzero"`
}

// Draw copies what a page needs out of the game, on the game's goroutine.
func Draw(peer, seat int, tick p2p.Tick, game *arena.Game) Screen {
	s := Screen{Peer: peer, Seat: seat, Status: tick.Status, Frame: tick.Frame, Radius: game.Radius(), Fighters: make([]Fighter, len(game.Fighters))}
	for i, f := range game.Fighters {
		drawn := Fighter{Score: f.Score, Away: true}
		if f.Away == 0 {
			drawn = Fighter{
				At: [2]int32{f.At.X, f.At.Y}, Facing: [2]int32{f.Facing.X, f.Facing.Y},
				Score: f.Score, Damage: f.Damage, Shoving: f.ShoveWait, Shield: f.Shield > 0,
			}
		}
		if f.Sliding > 0 {
			drawn.Trail = [2]int32{f.Velocity.X, f.Velocity.Y}
		}
		if shot := f.Shot; shot.Life > 0 {
			drawn.Shot = [4]int32{shot.At.X, shot.At.Y, shot.Velocity.X, shot.Velocity.Y}
		}
		s.Fighters[i] = drawn
	}
	return s
}
