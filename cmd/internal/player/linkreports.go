package player

import (
	"encoding/binary"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

const (
	reportEvery = time.Second
	// A message has one entry for each of its sender's links:
	//
	//	0-3  the other peer, little-endian
	//	4    the index of the path in paths
	entryBytes = 5
)

var paths = []p2p.Path{p2p.NoPath, p2p.Direct, p2p.ViaHost, p2p.Relay, p2p.RelayTCP}

// linkReports complete the page's map. A room knows only its own links, so the players tell each other theirs.
type linkReports struct {
	sent time.Time // belongs to the game's goroutine

	mu    sync.Mutex
	heard map[int][]view.Link // by sender
}

func (g *linkReports) exchange(now time.Time, room *p2p.Room) {
	for _, m := range room.World().Messages() {
		g.hear(m.From, m.Data)
	}
	if now.Sub(g.sent) < reportEvery {
		return
	}
	g.sent = now
	peers := room.Stats().Peers
	g.forgetAllBut(peers)
	if len(peers) < 2 {
		return
	}
	var data []byte
	for _, p := range peers {
		data = append(binary.LittleEndian.AppendUint32(data, uint32(p.Peer)), byte(slices.Index(paths, p.Path)))
	}
	_ = room.World().Send(replica.ToOthers(), replica.Message{Channel: replica.Unreliable, Data: data}) // if it fails, the next report makes up for it
}

func (g *linkReports) hear(from int, data []byte) {
	if len(data)%entryBytes != 0 || len(data) > arena.MaxPlayers*entryBytes {
		return
	}
	var links []view.Link
	for entry := range slices.Chunk(data, entryBytes) {
		if to := int(binary.LittleEndian.Uint32(entry)); to != from && int(entry[4]) < len(paths) {
			links = append(links, view.Link{From: from, To: to, Path: paths[entry[4]]})
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.heard == nil {
		g.heard = map[int][]view.Link{}
	}
	g.heard[from] = links
}

func (g *linkReports) forgetAllBut(peers []p2p.PeerStats) {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.heard, func(from int, _ []view.Link) bool {
		return !slices.ContainsFunc(peers, func(p p2p.PeerStats) bool { return p.Peer == from })
	})
}

// links returns the links that the members who are present have reported.
func (g *linkReports) links(members []view.Member) (links []view.Link) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, m := range members {
		if m.Present {
			links = append(links, g.heard[m.Peer]...)
		}
	}
	return links
}
