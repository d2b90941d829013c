package player

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/view"
	"github.com/tandem/tandem/p2p"
)

func TestHandsKeepATapAndLetGoOfAClosedPage(t *testing.T) {
	var h padState
	now := time.Now()
	h.hold(now, 0, view.Pad{Shoot: true})
	h.hold(now, 0, view.Pad{X: 100})
	pad, _ := h.read(now)
	if pad != (arena.Pad{Buttons: arena.Shoot, X: 100}) {
		t.Errorf("after a tap between two frames: %+v", pad)
	}
	h.taken(pad)
	if pad, _ = h.read(now.Add(padTimeout)); pad != (arena.Pad{X: 100}) {
		t.Errorf("once a frame has had it: %+v", pad)
	}
	if pad, held := h.read(now.Add(2 * padTimeout)); held || pad != (arena.Pad{}) {
		t.Errorf("with the page gone: %+v", pad)
	}
}

func TestGossipIgnoresNonsense(t *testing.T) {
	entry := []byte{2, 0, 0, 0, 1}
	for _, c := range []struct {
		data  []byte
		links int
	}{{entry, 1}, {entry[:4], 0}, {[]byte{2, 0, 0, 0, 99}, 0}, {[]byte{1, 0, 0, 0, 1}, 0}, {bytes.Repeat(entry, 17), 0}} {
		var g linkReports
		g.hear(1, c.data)
		if links := g.links([]view.Member{{Peer: 1, Present: true}}); len(links) != c.links {
			t.Errorf("%v gives %v", c.data, links)
		}
	}
}

func TestTroubleIsNamed(t *testing.T) {
	var tr trouble
	now := time.Now()
	says := func(words string, rejoin bool) {
		t.Helper()
		if got := tr.current(); !strings.Contains(got.Text, words) || (got.Text == "") != (words == "") || got.Rejoin != rejoin {
			t.Errorf("%+v, where %q was due", got, words)
		}
	}
	tick := func(status p2p.Status, events ...p2p.Event) {
		now = now.Add(2 * stallPatience)
		tr.follow(now, 1, p2p.Tick{Status: status, Events: events})
	}
	tick(p2p.CatchingUp)
	says("Catching up", false)
	tick(p2p.CatchingUp)
	says("Check your network", false)
	tick(p2p.Stalled)
	says("", false)
	tick(p2p.Stalled)
	says("Check your network", false)
	tick(p2p.Playing, p2p.Event{Type: p2p.Split})
	says("was lost", true)
	tick(p2p.Playing, p2p.Event{Type: p2p.Joined, Peer: 2})
	says("", false)
	tick(p2p.Ended, p2p.Event{Type: p2p.Dismissed, Reason: "timeout"})
	if err := tr.end(p2p.ErrEnded); !strings.Contains(err.Error(), "heard nothing") {
		t.Error(err)
	}
	says("dropped from the match: the others heard nothing", true)
}
