package player

import (
	"slices"
	"testing"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/view"
)

func FuzzGossip(f *testing.F) {
	f.Add([]byte{0, 0, 0, 0, 1, 1, 0, 0, 0, 1, 2, 0, 0, 0, 99})
	f.Fuzz(func(t *testing.T, data []byte) {
		var g linkReports
		g.hear(1, data)
		links := g.links([]view.Member{{Peer: 1, Present: true}})
		if len(links) > arena.MaxPlayers || slices.ContainsFunc(links, func(l view.Link) bool { return l.From != 1 || l.To == 1 || !slices.Contains(paths, l.Path) }) {
			t.Errorf("peer 1 has told of %+v", links)
		}
	})
}
