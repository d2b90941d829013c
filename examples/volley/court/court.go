// Package court is the simulation of volley: two blobs, a net and a ball. It knows nothing of windows, so the
// tests and the bot can run it.
package court

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/tandem/tandem/lockstep/fixed"
	"github.com/tandem/tandem/p2p"
)

// Name is for p2p.Options.Game. Change it with the rules below, which stored replays depend on.
const Name = "volley/1"

// Lengths are in pixels, with the floor at a Y of 0 and Y upwards. Times are in frames.
const (
	Width      = 800
	NetHeight  = 64
	BlobRadius = 44
	BallRadius = 12
	ToWin      = 5
	// Break is the time between a point and the next serve.
	Break = 170

	firstServe, sayFor = 45, 150

	blobSpeed, jumpSpeed, blobGravity = 6 * fixed.One, 11 * fixed.One, fixed.One * 6 / 10
	ballGravity, leastBounce, maxBall = fixed.One / 4, 10 * fixed.One, 13 * fixed.One
)

// Pad is one player's buttons.
type Pad struct{ Left, Right, Jump p2p.Button }

// Input is for Room.Advance.
func (p Pad) Input() []byte { return []byte{byte(p.Left), byte(p.Right), byte(p.Jump)} }

// Body is something that moves. It keeps its last position for drawing between ticks.
type Body struct{ At, Before, Speed fixed.Vec2 }

// Blob is a player.
type Blob struct {
	Body
	Left, Right, Jump p2p.ButtonState
	Score             int32
	// Says is the player's last command, which is shown for so many more frames.
	Says    [24]byte
	SaysFor int32
}

// State is all that Step reads and writes, but for the random numbers.
type State struct {
	Blobs [2]Blob
	Ball  Body
	// Serves counts them. The next comes in so many frames, unless that is 0.
	Serves, ServeIn, Server int32
	// Rally is the frames since the last serve.
	Rally int32
}

// Kind is a kind of Effect.
type Kind uint8

// The kinds.
const (
	Jump Kind = iota
	Hit
	Point
)

// Effect is something to be heard, which a seat has done.
type Effect struct {
	Kind Kind
	Seat int
}

// Game is a p2p.Game.
type Game struct {
	State
	random  rand.PCG
	Effects p2p.Effects[Effect]
}

// Save implements p2p.Game.
func (g *Game) Save(buf []byte) []byte {
	buf, _ = binary.Append(buf, binary.LittleEndian, &g.State) // neither can fail
	buf, _ = g.random.AppendBinary(buf)
	return buf
}

// Load implements p2p.Game.
func (g *Game) Load(state []byte) error {
	n, err := binary.Decode(state, binary.LittleEndian, &g.State)
	if err != nil {
		return err
	}
	return g.random.UnmarshalBinary(state[n:])
}

// Step implements p2p.Game.
func (g *Game) Step(step p2p.Step) {
	if step.Frame == 0 {
		g.State = State{ServeIn: firstServe}
		g.random.Seed(step.Seed, 0)
		for seat := range g.Blobs {
			g.Blobs[seat].At.X = home(seat)
		}
	}
	for _, c := range step.Commands {
		b := &g.Blobs[c.Seat]
		b.Says, b.SaysFor = [len(b.Says)]byte{}, sayFor
		copy(b.Says[:], c.Data)
	}
	for seat := range g.Blobs {
		g.moveBlob(step, seat)
	}
	g.Ball.Before = g.Ball.At
	if g.ServeIn > 0 {
		g.awaitServe()
	} else {
		g.moveBall(step)
	}
}

// Winner returns the seat that has won, or -1.
func (s *State) Winner() int {
	for seat, b := range s.Blobs {
		if b.Score >= ToWin {
			return seat
		}
	}
	return -1
}

func home(seat int) fixed.Num { return fixed.Int(Width/4 + seat*Width/2) }

func (g *Game) moveBlob(step p2p.Step, seat int) {
	b, input := &g.Blobs[seat], step.Inputs[seat]
	b.Left.Update(input, 0)
	b.Right.Update(input, 1)
	b.Jump.Update(input, 2)
	b.Before, b.Speed.X, b.SaysFor = b.At, 0, max(b.SaysFor-1, 0)
	if b.Left.Held() {
		b.Speed.X -= blobSpeed
	}
	if b.Right.Held() {
		b.Speed.X += blobSpeed
	}
	if b.Jump.Pressed() && b.At.Y == 0 {
		b.Speed.Y = jumpSpeed
		g.Effects.Emit(step, Effect{Jump, seat})
	}
	b.At = b.At.Add(b.Speed)
	b.Speed.Y -= blobGravity
	if b.At.Y <= 0 {
		b.At.Y, b.Speed.Y = 0, 0
	}
	reach := fixed.Int(Width/4 - BlobRadius - 4)
	b.At.X = max(home(seat)-reach, min(b.At.X, home(seat)+reach))
}

func (g *Game) awaitServe() {
	if g.ServeIn > 1 || g.Winner() < 0 {
		g.ServeIn--
	}
	if g.ServeIn == 0 {
		at := fixed.Vec2{X: home(int(g.Server)) + fixed.Int(rand.New(&g.random).IntN(121)-60), Y: fixed.Int(300)}
		g.Ball, g.Serves, g.Rally = Body{At: at, Before: at}, g.Serves+1, 0
	}
}

func (g *Game) moveBall(step p2p.Step) {
	const radius, net = BallRadius * fixed.One, Width / 2 * fixed.One
	ball := &g.Ball
	g.Rally++
	ball.Speed.Y -= ballGravity
	ball.At = ball.At.Add(ball.Speed)
	for seat, b := range g.Blobs {
		if ball.bounce(b.At, BlobRadius*fixed.One, leastBounce) {
			g.Effects.Emit(step, Effect{Hit, seat})
		}
	}
	ball.bounce(fixed.Vec2{X: net, Y: min(ball.At.Y, NetHeight*fixed.One)}, 4*fixed.One, 0)
	if x := max(radius, min(ball.At.X, 2*net-radius)); x != ball.At.X {
		ball.At.X, ball.Speed.X = x, -ball.Speed.X
	}
	if ball.At.Y > radius {
		return
	}
	ball.At.Y, g.ServeIn, g.Server = radius, Break, 0
	if ball.At.X < net {
		g.Server = 1
	}
	g.Blobs[g.Server].Score++
	g.Effects.Emit(step, Effect{Point, int(g.Server)})
}

// bounce reflects the ball off a circle, so that it leaves with at least some speed, and reports whether it has.
func (ball *Body) bounce(centre fixed.Vec2, radius, least fixed.Num) bool {
	away, touching := ball.At.Sub(centre), radius+BallRadius*fixed.One
	normal := away.Unit()
	approach := -ball.Speed.Dot(normal)
	if away.Len() >= touching || approach <= -least {
		return false
	}
	ball.At = centre.Add(normal.Scale(touching))
	ball.Speed = ball.Speed.Add(normal.Scale(approach + max(approach, least)))
	if ball.Speed.Len() > maxBall {
		ball.Speed = ball.Speed.Unit().Scale(maxBall)
	}
	return true
}
