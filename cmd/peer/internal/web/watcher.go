package web

import (
	"errors"
	"sync/atomic"

	"github.com/tandem/tandem/p2p"
)

// Watcher is the Source for a game that has a window of its own. The zero value is in no room.
type Watcher struct{ room atomic.Pointer[p2p.Room] }

// Watch names the room to show, or nil for none.
func (w *Watcher) Watch(room *p2p.Room) { w.room.Store(room) }

// Overview implements Source.
func (w *Watcher) Overview() Overview {
	if room := w.room.Load(); room != nil {
		return Describe(Watch, room)
	}
	return Overview{Mode: Watch}
}

// Screens implements Source.
func (*Watcher) Screens() []Screen { return nil }

// Do implements Source.
func (*Watcher) Do(Order) error { return errors.New("this page only watches") }
