package mail

import (
	"testing"

	"github.com/tandem/tandem/p2p/internal/match/links"
	"github.com/tandem/tandem/p2p/internal/match/parttest"
)

func TestOneMemberCannotFillTheBox(t *testing.T) {
	f := parttest.New(t, 1, 3)
	b := Box{Room: &f.Room, Links: links.NewTable(links.Config{Room: &f.Room})}
	for other := range f.Room.Others() {
		b.Add(other.ID)
		b.Confirm(other, other.Space)
	}
	for range 2 {
		for range 3 {
			b.Put(0, f.Room.Member(2), make([]byte, maxMail/2))
		}
		b.Put(0, f.Room.Member(3), []byte("last"))
		if batch := b.Take(); len(batch.Packets) != 3 || string(batch.Data(batch.Packets[2])) != "last" || b.HasMail() {
			t.Fatalf("took %+v", batch.Packets)
		}
	}
}
