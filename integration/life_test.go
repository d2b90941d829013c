package integration

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/report"
)

// finish ends the match a little ahead, and sees all games stop in one state.
func (tb table) finish() {
	tb.t.Helper()
	last := tb.players[len(tb.players)-1]
	last.must(tb.t, "finish", params{"frame": last.confirmed + proof}, nil)
	tb.untilEvent("finished")
	for _, p := range tb.players {
		if !slices.Equal(p.endings, last.endings) {
			tb.t.Fatalf("the games ended in different states%s", tb.describe())
		}
	}
}

func TestFromLobbyToRematch(t *testing.T) {
	t.Parallel()
	host, guest := startSidecar(t), startSidecar(t)
	tb, code := open(t, host, params{"players": 2, "start": "ready", "name": "red", "data": []byte("+1"), "settings": []byte("old")})
	tb.joinWith(guest, code, params{"name": "guest"})
	guest.must(t, "set_player", params{"name": "blue", "data": []byte("+2"), "ready": true}, nil)
	host.must(t, "set_settings", params{"settings": []byte("map")}, nil)
	var lobby struct {
		setup
		Phase   string
		Players []struct {
			Name, Path string
			Ready      bool
			RTTMS      float64 `json:"rtt_ms"`
		}
	}
	tb.until("the host to see its guest ready, and near", func() bool {
		host.must(t, "lobby", nil, &lobby)
		p := lobby.Players[1]
		return p.Name == "blue" && p.Ready && p.Path == "direct" && p.RTTMS > 0
	})
	host.must(t, "ready", nil, nil)
	tb.untilEvent("loading")

	// The guest's game makes no call for longer than the room's timeout.
	host.must(t, "loaded", nil, nil)
	loaded := time.Now().Add(8 * time.Second)
	table{t, []*sidecar{host}}.until("the guest to load", func() bool { return host.status != "waiting" || time.Now().After(loaded) })
	if guest.must(t, "lobby", nil, &lobby); host.status != "waiting" || lobby.Phase != "loading" {
		t.Fatalf("the host is %s, and the lobby %+v%s", host.status, lobby, tb.describe())
	}
	guest.must(t, "loaded", nil, nil)
	tb.play()

	guest.must(t, "hold", nil, nil)
	tb.untilEvent("held")
	tb.untilEach("a pause in one state", func(p *sidecar) bool { return p.status == "paused" && p.state == host.state })
	host.must(t, "resume", nil, nil)
	tb.untilEvent("resumed")
	tb.play()
	tb.finish()

	for _, p := range tb.players {
		p.must(t, "ready", nil, nil)
	}
	tb.untilEvent("loading")
	for _, p := range tb.players {
		p.must(t, "loaded", nil, nil)
	}
	tb.play()
	for seat, p := range tb.players {
		if len(p.setups) != 2 || !slices.Equal(p.setups, host.setups) || p.setups[0] != lobby.setup ||
			p.setups[1].Seed == lobby.Seed || p.setups[1].Settings != "bWFw" {
			t.Errorf("player %d had the setups %v; the first lobby had %v", seat, p.setups, lobby.setup)
		}
		if !maps.Equal(p.names, map[int]string{0: "red+1", 1: "blue+2"}) || !slices.Equal(p.seats, []int{seat}) {
			t.Errorf("player %d has the seats %v, and saw %v join", seat, p.seats, p.names)
		}
	}
}

func TestLateJoinersAndASpectator(t *testing.T) {
	t.Parallel()
	host, late, watcher := startSidecar(t), startSidecar(t), startSidecar(t)
	tb, code := open(t, host, params{"players": 3, "min_players": 1, "settings": []byte("map")})
	tb.play()
	tb.joinWith(late, code, params{"name": "late", "data": []byte("+1")})
	if seats := tb.joinWith(watcher, code, params{"spectate": true, "spectate_delay_ms": 500}); len(seats) > 0 {
		t.Errorf("the spectator has the seats %v", seats)
	}
	tb.untilEach("the late player's inputs", func(p *sidecar) bool { return len(p.inputs) > 0 && len(p.inputs[1]) > 0 })
	late.must(t, "add_player", params{"name": "second"}, nil)
	tb.untilEach("its second player's", func(p *sidecar) bool { return len(p.inputs[2]) > 0 && p.names[2] == "second" })
	tb.play()

	if host.names[1] != "late+1" || host.stats(t).Spectators != 1 || !slices.Contains(host.events, "spectator_joined") {
		t.Errorf("the host saw %v join%s", host.names, tb.describe())
	}
	for _, p := range []*sidecar{late, watcher} {
		if p.transfers != 1 || len(p.setups) != 1 || p.setups[0] != host.setups[0] {
			t.Errorf("a joiner had %d states and the setups %v; the host had %v", p.transfers, p.setups, host.setups)
		}
	}
	if lag := host.confirmed - watcher.confirmed; lag < 20 || watcher.rollbacks > 0 {
		t.Errorf("the spectator is %d frames behind, after %d rollbacks", lag, watcher.rollbacks)
	}
}

func TestADesyncIsRepairedAndReported(t *testing.T) {
	t.Parallel()
	host, folder := startSidecar(t), t.TempDir()
	tb, _ := gather(t, params{"desync_reports": folder, "state_layout": "sum [4]struct{low, high uint8}"}, host, startSidecar(t), startSidecar(t))
	host.corrupt()
	tb.untilEvent("desync")
	tb.until("the repair and its report", func() bool { return slices.Contains(host.events, "repaired") && len(host.reports) > 0 })
	tb.play()

	if host.transfers != 1 || tb.players[1].transfers+tb.players[2].transfers > 0 || filepath.Dir(host.reports[0]) != folder {
		t.Errorf("the host loaded %d states, and reported in %q%s", host.transfers, host.reports, tb.describe())
	}
	if found, err := report.Read(files.Disk{}, host.reports[0]); err != nil || !strings.Contains(found.Diff().String(), "  sum[") {
		t.Errorf("the report names no field: %+v, %v", found, err)
	}
}

func TestRecordedMatchesPlayBack(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "match.replay")
	host := startSidecar(t)
	tb, _ := gather(t, params{"record": file, "input_delay": 0, "name": "red", "settings": []byte("map")}, host, startSidecar(t, "--emulate-rtt", "60ms"))
	tb.finish()
	tb.play()
	host.must(t, "leave", nil, nil)
	if host.rollbacks == 0 {
		t.Error("the match had no rollback")
	}

	viewer := startSidecar(t)
	viewer.must(t, "replay", params{"game": game, "file": file, "speed": 8}, &struct{ Seats *[]int }{&viewer.seats})
	table{t, []*sidecar{viewer}}.untilEvent("dismissed replay_ended")
	if !slices.Equal(viewer.endings, host.endings) || !slices.Equal(viewer.setups, host.setups) || viewer.names[0] != "red" {
		t.Errorf("the replay had the setups %v, the names %v and the endings %x", viewer.setups, viewer.names, viewer.endings)
	}
	if viewer.status != "ended" || viewer.confirmed < proof/2 || viewer.state != host.saved[viewer.confirmed] || slices.Contains(viewer.events, "desync") {
		t.Errorf("the replay is %s at frame %d, with the events %q", viewer.status, viewer.confirmed, viewer.events)
	}
}

func TestAGameThatHangsReturnsWithoutBeingSentAState(t *testing.T) {
	t.Parallel()
	host, other, hung := startSidecar(t), startSidecar(t), startSidecar(t)
	tb, _ := gather(t, params{"timeout_ms": processLimit.Milliseconds()}, host, other, hung)
	rest := table{t, []*sidecar{host, other}}
	rest.untilEvent("absent")
	rest.play()
	tb.until("its return", func() bool { return slices.Contains(host.events, "returned") && hung.status == "playing" })
	tb.play()
	if slices.Contains(hung.events, "transfer") {
		t.Errorf("it was sent a state%s", tb.describe())
	}
}
