package arena

import "math/rand/v2"

// Bot plays a seat. It is a player and no part of the simulation: it may look
// at a predicted state, and is not rolled back.
type Bot struct {
	seat   int
	random *rand.Rand
	pad    Pad
	wait   int // frames until it looks again
}

// NewBot makes the player of one of a game's seats.
func NewBot(seat int, seed uint64) *Bot {
	return &Bot{seat: seat, random: rand.New(rand.NewPCG(seed, uint64(seat)))}
}

// Play returns what the bot holds for the next frame. Like a person, it reacts
// only a few times a second, and its aim wobbles.
func (b *Bot) Play(g *Game) Pad {
	b.wait--
	if b.wait > 0 {
		return b.pad
	}
	b.wait = 3 + b.random.IntN(7)

	aim, action := g.tactic(b.seat, b.random.IntN)
	aim = aim.resized(fullTilt).plus(Vector{b.random.Int32N(41) - 20, b.random.Int32N(41) - 20})
	// A button that is still down must come up before it can act again.
	b.pad = Pad{Buttons: action &^ b.pad.Buttons, X: int8(aim.X), Y: int8(aim.Y)}
	return b.pad
}

// tactic is a bot's choice for a seat. Roll gives a number below n.
func (g *Game) tactic(own int, roll func(n int) int) (aim Vector, action uint16) {
	me := &g.Fighters[own]
	home := me.At.times(-1, 1)
	if !me.At.within(g.Radius() - 2*Unit) {
		return home, Dash
	}
	found := false
	for seat := range g.Fighters {
		other := &g.Fighters[seat]
		if gap := other.At.minus(me.At); seat != own && other.Away == 0 && (!found || gap.dot(gap) < aim.dot(aim)) {
			aim, found = gap, true
		}
	}
	switch {
	case !found:
		return home, 0
	case aim.within(shoveReach):
		return aim, Shove
	case !aim.within(8*Unit) && roll(3) == 0:
		return aim, Dash
	case roll(3) == 0:
		return aim, Shoot
	}
	return aim, 0
}
