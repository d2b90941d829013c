package view

import (
	"slices"

	"github.com/tandem/tandem/p2p"
)

// Mode says which parts of the page there are.
type Mode string

// The modes of the page.
const (
	Play  Mode = "play"  // one screen
	Demo  Mode = "demo"  // every player's screen, and the controls
	Watch Mode = "watch" // no screen: the game is another program
)

// Overview is everything in the page but the screens. Counters are totals, of which the
// page takes the differences.
type Overview struct {
	Mode     Mode         `json:"mode"`
	Code     string       `json:"code"` // what others join by; empty while nobody can
	Host     int          `json:"host"`
	Topology p2p.Topology `json:"topology"`
	Members  []Member     `json:"members,omitempty"`
	Links    []Link       `json:"links,omitempty"`
	Meters   []Meter      `json:"meters,omitempty"` // one for each peer in this process
	Notes    []string     `json:"notes,omitempty"`  // the latest events, in words, oldest first
	Network  *Network     `json:"network,omitempty"`
	Trouble  Trouble      `json:"trouble,omitzero"`
}

// Trouble is what keeps a player from the match. The zero value is none.
type Trouble struct {
	Text   string `json:"text"`   // what has happened
	Rejoin bool   `json:"rejoin"` // only joining again cures it
	Ended  bool   `json:"ended"`  // the game has stopped, and no more news will come
}

// Member is a peer in the room.
type Member struct {
	Peer    int    `json:"peer"`
	Seat    int    `json:"seat"` // its first, or -1
	Name    string `json:"name"` // see Name
	Present bool   `json:"present"`
}

// Link is one direction between two members. Only a peer with a Meter gives more than the Path.
type Link struct {
	From     int      `json:"from"`
	To       int      `json:"to"`
	Path     p2p.Path `json:"path"`
	Reason   string   `json:"reason,omitempty"`
	PingMS   float64  `json:"ping_ms"`
	Sent     uint64   `json:"sent"` // bytes
	Received uint64   `json:"received"`
}

// Meter counts a peer's rollbacks and the frames that they ran again, and has the estimate of its uplink.
type Meter struct {
	Peer      int   `json:"peer"`
	Rollbacks int   `json:"rollbacks"`
	Replayed  int   `json:"replayed"`
	Rate      int   `json:"rate"`
	QueueMS   int64 `json:"queue_ms"`
}

// The ends of the sliders, beyond which a room soon breaks up. A demo that starts beyond them has longer ones.
const (
	UsualMaxRTTMS = 500
	UsualMaxLoss  = 0.5
)

// Network is what the demo's controls are set to.
type Network struct {
	RTTMS    float64  `json:"rtt_ms"`
	Loss     float64  `json:"loss"`
	MaxRTTMS float64  `json:"max_rtt_ms"` // the ends of the sliders
	MaxLoss  float64  `json:"max_loss"`
	Cuts     [][2]int `json:"cuts,omitempty"` // pairs of peers, the lower first
	Full     bool     `json:"full"`           // no player can be added
}

// Describe is a room as its own peer sees it.
func Describe(mode Mode, room *p2p.Room) Overview {
	self := room.Peer()
	stats := room.Stats()
	players := room.Lobby().Players
	member := func(peer int, present bool) Member {
		m := Member{Peer: peer, Seat: -1, Present: present}
		if i := slices.IndexFunc(players, func(p p2p.SeatedPlayer) bool { return p.Peer == peer }); i >= 0 {
			m.Seat, m.Name = players[i].Seat, Name(players[i].Name, players[i].Seat)
		}
		return m
	}
	o := Overview{
		Mode: mode, Code: room.Code(), Host: stats.Host, Topology: stats.Topology,
		Members: []Member{member(self, true)},
		Meters:  []Meter{{Peer: self, Rollbacks: stats.Rollbacks, Replayed: stats.ReplayedFrames, Rate: stats.Rate, QueueMS: stats.Queue.Milliseconds()}},
	}
	for _, p := range stats.Peers {
		o.Members = append(o.Members, member(p.Peer, p.Present))
		o.Links = append(o.Links, Link{
			From: self, To: p.Peer, Path: p.Path, Reason: p.Reason,
			PingMS: float64(p.RTT.Microseconds()) / 1000, Sent: p.BytesSent, Received: p.BytesReceived,
		})
	}
	slices.SortFunc(o.Members, func(a, b Member) int { return a.Peer - b.Peer })
	return o
}
