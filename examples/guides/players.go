package guides

import (
	"fmt"

	"github.com/tandem/tandem/p2p"
)

// party remembers which seats have a character.
type party struct{ InPlay [4]byte }

// Step learns of each change of a seat in the same frame on every machine, so it may act on it.
func (g *party) Step(step p2p.Step) {
	for _, change := range step.Changes {
		switch change.Kind {
		case p2p.SeatJoined, p2p.SeatReturned:
			g.InPlay[change.Seat] = 1
		case p2p.SeatAbsent, p2p.SeatLeft:
			g.InPlay[change.Seat] = 0
		}
	}
}

// announce follows each call of Advance. Events come at different times on each machine, and are only for the screen.
func announce(tick p2p.Tick, show func(string)) {
	for _, event := range tick.Events {
		switch event.Type {
		case p2p.Absent:
			show(fmt.Sprintf("Seat %d has lost its connection.", event.Seat))
		case p2p.Left:
			show(fmt.Sprintf("Seat %d has left: %s.", event.Seat, event.Reason))
		case p2p.HostChanged:
			show(fmt.Sprintf("Peer %d is the host now.", event.Peer))
		}
	}
}

func (g *party) Save(buf []byte) []byte  { return append(buf, g.InPlay[:]...) }
func (g *party) Load(state []byte) error { copy(g.InPlay[:], state); return nil }
