package arena

import "github.com/tandem/tandem/p2p"

const (
	// Name is what peers compare when one joins. Raise it with any change of rule.
	Name = "arena/2"
	// MaxPlayers is the number of starting places.
	MaxPlayers = 16
	// TickRate is the frames a second for which the rules are tuned.
	TickRate = 60
)

// Lengths, and speeds a frame.
const (
	thrust     = Unit / 40 // against friction, a top speed of 10 units a second
	dashSpeed  = Unit * 6 / 10
	shoveReach = Unit * 7 / 2
	shoveKnock = Unit / 2
	shotSpeed  = Unit / 2
	shotReach  = Unit * 5 / 4
	shotKnock  = Unit / 5
)

// Durations in frames, and damage in percent.
const (
	dashFrames   = 8
	dashWait     = 45
	shoveWait    = 24
	shotLife     = 40
	knockFrames  = 14
	awayFrames   = 60
	shieldFrames = 60

	shoveDamage = 18
	shotDamage  = 9
	maxDamage   = 300
)

// New is the state before frame 0. It brings players within 1 to MaxPlayers.
func New(players int) *Game {
	g := &Game{Fighters: make([]Fighter, min(max(players, 1), MaxPlayers))}
	for seat := range g.Fighters {
		g.spawn(seat)
	}
	return g
}

// Radius is that of the floor, which grows with the number of seats.
func (g *Game) Radius() int64 { return int64(11+len(g.Fighters)/2) * Unit }

// Step simulates one frame. A seat without input is off the floor. A player who is
// only absent keeps its score, and one who has left takes it along.
func (g *Game) Step(step p2p.Step) {
	for _, change := range step.Changes {
		if change.Kind == p2p.SeatLeft {
			g.vacate(change.Seat)
		}
	}
	var pressed [MaxPlayers]int32
	for seat := range g.Fighters {
		f := &g.Fighters[seat]
		switch {
		case seat >= len(step.Inputs) || step.Inputs[seat] == nil:
			f.Away = 1
		case f.Away > 1:
			f.Away--
		case f.Away == 1:
			g.spawn(seat)
		default:
			pressed[seat] = f.steer(readPad(step.Inputs[seat]))
		}
	}
	// Nobody moves until all have attacked, so a trade of blows favours no seat.
	for seat := range g.Fighters {
		g.attack(seat, pressed[seat])
		g.fly(seat)
	}
	g.collide()
	for seat := range g.Fighters {
		g.move(&g.Fighters[seat])
	}
}

// vacate leaves nothing to the seat's next player: no score, and no hit that may yet become one.
func (g *Game) vacate(seat int) {
	for i := range g.Fighters {
		if f := &g.Fighters[i]; i == seat {
			*f = Fighter{Away: 1}
		} else if int(f.attacker) == seat+1 {
			f.attacker = 0
		}
	}
}

// spawn puts a fighter on its own place on a ring, facing the centre.
func (g *Game) spawn(seat int) {
	quarter := [...]Vector{{-1024, 0}, {-946, 392}, {-724, 724}, {-392, 946}} // a sixteenth of a turn apart
	place := seat * MaxPlayers / len(g.Fighters)
	out := quarter[place%len(quarter)]
	for range place / len(quarter) {
		out = Vector{out.Y, -out.X}
	}
	f := &g.Fighters[seat]
	*f = Fighter{At: out.times(g.Radius()*2/3, Unit), Facing: out.times(-1, 1), Score: f.Score, Shield: shieldFrames}
}

// steer returns the buttons that are newly pressed.
func (f *Fighter) steer(pad Pad) int32 {
	pressed := int32(pad.Buttons) &^ f.held
	f.held = int32(pad.Buttons)
	if f.Sliding > 0 {
		return 0
	}
	if stick := pad.stick(); stick != (Vector{}) {
		f.Facing = stick.resized(Unit)
		f.Velocity = f.Velocity.plus(stick.times(thrust, Unit))
	}
	if pressed&Dash != 0 && f.DashWait == 0 {
		f.Velocity = f.Facing.times(dashSpeed, Unit)
		f.Sliding, f.DashWait = dashFrames, dashWait
	}
	return pressed
}

func (g *Game) attack(seat int, pressed int32) {
	f := &g.Fighters[seat]
	if pressed&Shoot != 0 && f.Shot.Life == 0 {
		f.Shot = Shot{At: f.At.plus(f.Facing), Velocity: f.Facing.times(shotSpeed, Unit), Life: shotLife}
	}
	if pressed&Shove == 0 || f.ShoveWait > 0 {
		return
	}
	f.ShoveWait = shoveWait
	for i := range g.Fighters {
		other := &g.Fighters[i]
		if gap := other.At.minus(f.At); other.exposed() && gap.within(shoveReach) && gap.dot(f.Facing) > 0 {
			other.knock(seat, gap.resized(shoveKnock), shoveDamage)
		}
	}
}

func (g *Game) fly(seat int) {
	shot := &g.Fighters[seat].Shot
	if shot.Life <= 0 {
		return
	}
	shot.Life--
	shot.At = shot.At.plus(shot.Velocity)
	for i := range g.Fighters {
		if other := &g.Fighters[i]; i != seat && other.exposed() && other.At.minus(shot.At).within(shotReach) {
			other.knock(seat, shot.Velocity.resized(shotKnock), shotDamage)
			*shot = Shot{}
			return
		}
	}
}

func (f *Fighter) exposed() bool { return f.Away == 0 && f.Shield == 0 }

func (f *Fighter) knock(by int, push Vector, damage int32) {
	f.Damage = min(f.Damage+damage, maxDamage)
	f.Velocity = f.Velocity.plus(push.times(100+int64(f.Damage), 100))
	f.Sliding, f.attacker = knockFrames, int32(by)+1
}

// collide makes overlapping fighters spring apart.
func (g *Game) collide() {
	for i := range g.Fighters {
		for j := range i {
			a, b := &g.Fighters[i], &g.Fighters[j]
			if gap := a.At.minus(b.At); a.Away == 0 && b.Away == 0 && gap.within(2*Unit) {
				push := gap.resized((2*Unit - gap.length()) / 8)
				a.Velocity, b.Velocity = a.Velocity.plus(push), b.Velocity.minus(push)
			}
		}
	}
}

func (g *Game) move(f *Fighter) {
	if f.Away != 0 {
		return
	}
	f.At = f.At.plus(f.Velocity)
	f.Velocity = f.Velocity.times(7, 8)
	switch {
	case f.At.within(g.Radius()):
	case f.Sliding == 0:
		f.At = f.At.resized(g.Radius() - 1)
	default:
		f.Away = awayFrames
		if seat := int(f.attacker) - 1; seat >= 0 && seat < len(g.Fighters) {
			g.Fighters[seat].Score++
		}
	}
	for _, timer := range [...]*int32{&f.Shield, &f.Sliding, &f.DashWait, &f.ShoveWait} {
		*timer = max(*timer-1, 0)
	}
}
