package lockstep_test

import (
	"testing"
	"time"

	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/lockstep"
)

// The largest inputs leave the least room in a packet, which the table checks.
func TestCommandsBesideLargeInputs(t *testing.T) {
	tb := newTable(t, 1, emulate.Conditions{Delay: 40 * ms, Jitter: 10 * ms, Loss: 0.1}, lockstep.Config{Rules: usual, Seats: []int{0, 1, 1, 2}, InputDelay: 2})
	for _, p := range tb.players {
		p.input = func(seat int) []byte {
			input := make([]byte, lockstep.MaxInput)
			for i := range input {
				input[i] = byte(p.calls*7 + i + seat)
			}
			return input
		}
	}
	for i := range 100 {
		p := tb.players[i%3]
		if err := p.game.SendCommand(p.SendCommand, p.seats[i%len(p.seats)], []int{8, 127, 127, 128, 5000}[i%5]); err != nil {
			t.Fatal(err)
		}
		tb.Run(90 * ms)
	}
	tb.Run(5 * time.Second)
	for _, p := range tb.players {
		for _, sender := range tb.players {
			if n := p.game.Lacks(sender.game); n > 0 {
				t.Errorf("peer %d lacks %d commands of peer %d", p.config.Self, n, sender.config.Self)
			}
		}
	}
}
