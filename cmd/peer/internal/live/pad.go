package live

import (
	"sync"
	"time"

	"github.com/tandem/tandem/cmd/peer/internal/arena"
	"github.com/tandem/tandem/cmd/peer/internal/web"
)

// padTimeout is how long the last pad from a page stays in force. A page sends its pad four times
// as often, so this only releases the keys of a page that has been closed.
const padTimeout = time.Second

// padState carries the page's pad to the game.
type padState struct {
	mu      sync.Mutex
	pad     arena.Pad
	at      time.Time
	pressed uint16 // buttons that no frame has had yet, though they may be up again
}

func (h *padState) hold(now time.Time, p web.Pad) {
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
	h.pressed |= pad.Buttons &^ h.pad.Buttons
	h.pad, h.at = pad, now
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
