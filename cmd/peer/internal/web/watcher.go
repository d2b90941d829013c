package web

import (
	"errors"
	"sync/atomic"

	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/p2p"
)

// Watcher is the Source for a game that has a window of its own. The zero value is in no room.
type Watcher struct{ room atomic.Pointer[p2p.Room] }

// Watch names the room to show, or nil for none.
func (w *Watcher) Watch(room *p2p.Room) { w.room.Store(room) }

// Overview implements Source.
func (w *Watcher) Overview() view.Overview {
	if room := w.room.Load(); room != nil {
		return view.Describe(view.Watch, room)
	}
	return view.Overview{Mode: view.Watch}
}

// Screens implements Source.
func (*Watcher) Screens() []view.Screen { return nil }

// Do implements Source.
func (*Watcher) Do(view.Order) error { return errors.New("this page only watches") }
