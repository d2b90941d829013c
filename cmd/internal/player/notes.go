package player

import (
	"fmt"
	"slices"
	"sync"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/p2p"
)

const (
	maxNotes = 50
	// Beside a seat, a note may be about these.
	aboutRoom, aboutHost, aboutStage = -1, -2, -3
)

// Notes puts the latest events into words. Several players may share it. The zero value is empty.
type Notes struct {
	mu     sync.Mutex
	lines  []string
	names  [arena.MaxPlayers]string // by seat, since the lobby forgets a player before it has left
	said   map[int]string           // by what it is about: each player reports the same event
	joined [arena.MaxPlayers]int    // by seat, 1 + the last peer that is known to have taken it
}

// meet notes who was there before a room's own peer. A newcomer gets a Joined event for each of them, which is no news.
func (n *Notes) meet(room *p2p.Room) {
	self, players := room.Peer(), room.Lobby().Players
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range players {
		if p.Peer < self {
			n.joined[p.Seat] = p.Peer + 1
		}
	}
}

func (n *Notes) follow(room *p2p.Room, events []p2p.Event) {
	if len(events) == 0 {
		return
	}
	players := room.Lobby().Players
	n.mu.Lock()
	defer n.mu.Unlock()
	seats := map[int]int{}
	for _, p := range players {
		n.names[p.Seat] = p.Name
		seats[p.Peer] = p.Seat
	}
	for _, e := range events {
		seat, seated := seats[e.Peer]
		if e.Seat >= 0 {
			seat, seated = e.Seat, true
		}
		name := seatless
		if seated {
			name = view.Isolate(view.Name(n.names[seat], seat))
		}
		switch e.Type {
		case p2p.Joined:
			if seated && n.joined[seat] != e.Peer+1 {
				n.joined[seat] = e.Peer + 1
				n.add(seat, name+" joined")
			}
		case p2p.Absent:
			n.add(e.Seat, name+" fell silent")
		case p2p.Returned:
			n.add(e.Seat, name+" is back")
		case p2p.Left:
			n.add(e.Seat, name+" left")
		case p2p.HostChanged:
			n.add(aboutHost, name+" hosts now")
		case p2p.Split:
			n.add(aboutRoom, "The match went on without a majority")
		case p2p.Desync:
			n.add(aboutRoom, fmt.Sprintf("%s is out of sync since frame %d", name, e.Frame))
		default:
		}
	}
}

// Say adds a line that no event gives.
func (n *Notes) Say(line string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.add(aboutStage, line)
}

func (n *Notes) add(about int, line string) {
	if n.said == nil {
		n.said = map[int]string{}
	}
	if n.said[about] != line {
		n.said[about] = line
		n.lines = append(n.lines[max(0, len(n.lines)+1-maxNotes):], line)
	}
}

// Latest lists the notes, oldest first.
func (n *Notes) Latest() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.lines)
}
