package live

import (
	"slices"
	"testing"

	"github.com/tandem/tandem/cmd/peer/internal/arena"
	"github.com/tandem/tandem/cmd/peer/internal/web"
)

func FuzzGossip(f *testing.F) {
	f.Add([]byte{0, 0, 0, 0, 1, 1, 0, 0, 0, 1, 2, 0, 0, 0, 99})
	f.Fuzz(func(t *testing.T, data []byte) {
		var g linkReports
		g.hear(1, data)
		links := g.links([]web.Member{{Peer: 1, Present: true}})
		if len(links) > arena.MaxPlayers || slices.ContainsFunc(links, func(l web.Link) bool { return l.From != 1 || l.To == 1 || !slices.Contains(paths, l.Path) }) {
			t.Errorf("peer 1 has told of %+v", links)
		}
	})
}
