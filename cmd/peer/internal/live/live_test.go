package live

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/tandem/tandem/cmd/peer/internal/arena"
	"github.com/tandem/tandem/cmd/peer/internal/web"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestHandsKeepATapAndLetGoOfAClosedPage(t *testing.T) {
	var h padState
	now := time.Now()
	h.hold(now, web.Pad{Shoot: true})
	h.hold(now, web.Pad{X: 100})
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
		if links := g.links([]web.Member{{Peer: 1, Present: true}}); len(links) != c.links {
			t.Errorf("%v gives %v", c.data, links)
		}
	}
}

func TestStageRefusesWhatCannotBe(t *testing.T) {
	stage := staged(t, StageConfig{Players: 1})
	refuses := func(order web.Order, why string) {
		t.Helper()
		if err := stage.Do(order); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%+v: %v", order, err)
		}
	}
	refuses(web.Order{Do: web.DoKill}, "last player")
	refuses(web.Order{Do: web.DoCut}, "two players")
	refuses(web.Order{Do: web.DoCut, Other: 5}, "two players")
	for range minSeats - 1 {
		if err := stage.Do(web.Order{Do: web.DoAdd}); err != nil {
			t.Fatal(err)
		}
	}
	refuses(web.Order{Do: web.DoAdd}, "seats are taken")
	stage.Close()
	refuses(web.Order{Do: web.DoAdd}, "ended")
}
