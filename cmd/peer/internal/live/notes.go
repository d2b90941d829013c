package live

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/tandem/tandem/cmd/peer/internal/arena"
	"github.com/tandem/tandem/p2p"
)

const (
	maxNotes = 4
	// Beside a seat, a note may be about these.
	aboutRoom, aboutStage = -1, -2
)

// notes puts the latest events into words. Several players may share it.
type notes struct {
	mu    sync.Mutex
	lines []string
	names [arena.MaxPlayers]string // by seat, since the lobby forgets a player before it has left
	said  map[int]string           // by what it is about: each player reports the same event
}

func (n *notes) follow(room *p2p.Room, events []p2p.Event) {
	if len(events) == 0 {
		return
	}
	players := room.Lobby().Players
	n.mu.Lock()
	defer n.mu.Unlock()
	seats := map[int]int{}
	for _, p := range players {
		n.names[p.Seat], seats[p.Peer] = p.Name, p.Seat
	}
	for _, e := range events {
		seat, seated := seats[e.Peer]
		if e.Seat >= 0 {
			seat, seated = e.Seat, true
		}
		name := fmt.Sprint("Peer ", e.Peer)
		if seated {
			name = cmp.Or(n.names[seat], fmt.Sprint("Player ", seat+1))
		}
		switch e.Type {
		case p2p.Joined:
			n.add(e.Seat, name+" joined")
		case p2p.Absent:
			n.add(e.Seat, name+" fell silent")
		case p2p.Returned:
			n.add(e.Seat, name+" is back")
		case p2p.Left:
			n.add(e.Seat, name+" left")
		case p2p.HostChanged:
			n.add(aboutRoom, name+" hosts now")
		case p2p.Split:
			n.add(aboutRoom, "The match went on without a majority")
		case p2p.Desync:
			n.add(aboutRoom, fmt.Sprintf("%s is out of sync since frame %d", name, e.Frame))
		default:
		}
	}
}

func (n *notes) say(line string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.add(aboutStage, line)
}

func (n *notes) add(about int, line string) {
	if n.said == nil {
		n.said = map[int]string{}
	}
	if n.said[about] != line {
		n.said[about] = line
		n.lines = append(n.lines[max(0, len(n.lines)+1-maxNotes):], line)
	}
}

func (n *notes) latest() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.lines)
}
