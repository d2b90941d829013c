package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/tandem/tandem/cmd/internal/view"
)

const (
	// maxStreams leaves two of a browser's six connections for orders.
	maxStreams = 4
	// overviewEvery is the plots' resolution. An overview takes each room's lock for a moment.
	overviewEvery = 200 * time.Millisecond
	// screensEvery is half a frame, so that two clocks that drift skip none.
	screensEvery = time.Second / 120
)

func (s *Server) stream(w http.ResponseWriter, r *http.Request) {
	select {
	case s.streams <- struct{}{}:
		defer func() { <-s.streams }()
	default:
		http.Error(w, fmt.Sprintf("%d pages are open already; close one", maxStreams), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	control := http.NewResponseController(w)
	send := func(event string, value any) error {
		data, err := json.Marshal(value)
		if err != nil {
			return err
		}
		_ = control.SetWriteDeadline(time.Now().Add(patience))
		if _, err := fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, data); err != nil {
			return err
		}
		return control.Flush()
	}

	first := s.source.Overview()
	overviews := time.Tick(overviewEvery)
	var frames <-chan time.Time
	if first.Mode != view.Watch {
		frames = time.Tick(screensEvery)
	}
	var shown view.Screen
	var shownAt time.Time
	for err := send("overview", first); err == nil; {
		select {
		case <-r.Context().Done():
			return
		case <-s.closing:
			_ = send("overview", s.source.Overview())
			return
		case <-overviews:
			err = send("overview", s.source.Overview())
		case now := <-frames:
			// The first screen sets the pace, unless it stands still.
			screens := s.source.Screens()
			if len(screens) > 0 && (screens[0].Frame != shown.Frame || now.Sub(shownAt) > 3*screensEvery) {
				shown, shownAt = screens[0], now
				err = send("screens", screens)
			}
		}
	}
}
