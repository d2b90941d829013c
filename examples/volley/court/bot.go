package court

import "github.com/tandem/tandem/lockstep/fixed"

// stamina is the frames of a rally after which a bot stops running. Two bots could otherwise keep the ball up for minutes.
const stamina = 15 * 60

// Bot sets a pad as a middling player would: it runs to where the ball will come down, and sometimes jumps at it.
func Bot(s *State, seat int, pad *Pad) {
	blob, ball, target := s.Blobs[seat], s.Ball, home(seat)
	for range 120 {
		if ball.At.Y < BlobRadius*fixed.One && ball.Speed.Y < 0 {
			break
		}
		ball.Speed.Y -= ballGravity
		ball.At = ball.At.Add(ball.Speed)
	}
	if ours := ball.At.X < Width/2*fixed.One == (seat == 0); ours && s.ServeIn == 0 && s.Rally < stamina {
		target = ball.At.X + fixed.Int(14*(2*seat-1)) // behind it, to send it over the net
	}
	miss := target - blob.At.X - 3*blob.Speed.X // its last inputs have yet to take effect
	pad.Left.Set(miss < -blobSpeed)
	pad.Right.Set(miss > blobSpeed)
	pad.Jump.Set(s.Serves%2 == 0 && s.ServeIn == 0 && s.Ball.Speed.Y < 0 && s.Ball.At.Sub(blob.At).Len() < 150*fixed.One)
}
