package player

import (
	"sync"
	"time"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/view"
)

// padTimeout is how long the last pad from a page stays in force. A page sends its pad four times
// as often, so this only releases the keys of a page that has been closed.
const padTimeout = time.Second

// padState carries the page's pad to the game.
type padState struct {
	mu      sync.Mutex
	pad     arena.Pad
	page    uint32 // that holds the pad
	at      time.Time
	pressed uint16 // buttons that no frame has had yet, though they may be up again
}

// hold takes a page's pad. Of several pages, the one that last pressed something keeps the pad until it lets go, and
// hold returns false for another's press meanwhile.
func (h *padState) hold(now time.Time, page uint32, p view.Pad) bool {
	pad := arena.Pad{X: p.X, Y: p.Y}
	if p.Shove {
		pad.Buttons |= arena.Shove
	}
	if p.Shoot {
		pad.Buttons |= arena.Shoot
	}
	if p.Dash {
		pad.Buttons |= arena.Dash
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if page != h.page && now.Sub(h.at) <= padTimeout {
		idle := pad == arena.Pad{}
		if idle || h.pad != (arena.Pad{}) {
			return idle
		}
	}
	h.pressed |= pad.Buttons &^ h.pad.Buttons
	h.pad, h.page, h.at = pad, page, now
	return true
}

// read returns false if no page holds the pad.
func (h *padState) read(now time.Time) (arena.Pad, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if now.Sub(h.at) > padTimeout {
		h.pad, h.pressed = arena.Pad{}, 0
		return arena.Pad{}, false
	}
	return arena.Pad{Buttons: h.pad.Buttons | h.pressed, X: h.pad.X, Y: h.pad.Y}, true
}

// taken says that a frame has had this pad.
func (h *padState) taken(pad arena.Pad) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pressed &^= pad.Buttons
}
