package p2p_test

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

func wantError(t *testing.T, err, cause error, words ...string) {
	t.Helper()
	if !errors.Is(err, cause) || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
		t.Errorf("got %v; want %v with %q", err, cause, words)
	}
}

func TestRefusalsAtTheDoor(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	code := tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 2}).Code()
	refused := func(o p2p.Options, code string, cause error, words ...string) {
		t.Helper()
		began := tb.Now()
		_, err := tb.Join(p2ptest.Machine{}, o, code)
		if wantError(t, err, cause, words...); tb.Now()-began > time.Second {
			t.Errorf("%v took %v", err, tb.Now()-began)
		}
	}
	refused(options, "ABC", p2p.ErrBadCode)
	refused(options, code+"@", p2p.ErrBadCode, "CODE@HOST:PORT")
	refused(options, "0000-0000-0000", p2p.ErrNoRoom, "0000-0000-0000")
	refused(p2p.Options{Game: "test/2\x1b"}, code, p2p.ErrMismatch, `"test/1"`, `"test/2\x1b"`)
	refused(p2p.Options{Game: "test/1", Seats: 2}, code, p2p.ErrRoomFull, "1 of 2")
	tb.seat(tb.Join(p2ptest.Machine{}, options, " "+strings.ToLower(strings.ReplaceAll(code, "-", " "))))
	refused(options, code, p2p.ErrRoomFull, "all 2 seats")
	tb.untilPlaying(tb.players...)
}

func TestSeveralSeatsOnOneMachineAndTheHostsRules(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, lossy), t: t}
	rules := p2p.Rules{Players: 16, TickRate: 30, Window: p2p.None, InputDelay: 4, Topology: p2p.Mesh, OnSilence: p2p.Wait, AbsentAfter: time.Second, Timeout: time.Minute}
	rules.MinPlayers, rules.Start, rules.LoadTimeout, rules.MaxInputDelay = 16, p2p.WhenSeated, time.Second, 9
	rules.EntityMemory = 200 << 20
	a := tb.host(p2ptest.Machine{}, p2p.Options{Game: "test/1", Seats: 14}, rules)
	b := tb.join(p2ptest.Machine{}, p2p.Options{Game: "test/1", Seats: 2})
	if !slices.Equal(b.Seats(), []int{14, 15}) || b.Room.Peer() != 1 || !reflect.DeepEqual(b.Rules(), rules) {
		t.Errorf("peer %d, seats %v, rules %+v", b.Room.Peer(), b.Seats(), b.Rules())
	}
	tb.untilPlaying(a, b)
	tb.advances(140, 5*time.Second, a, b)
	if got := len(b.saw(p2p.Joined)); got != 16 || len(b.saw(p2p.Started)) != 1 {
		t.Errorf("%+v", b.events)
	}
}

func TestSeatReopensWhenAGuestLeavesTheLobby(t *testing.T) {
	for name, leave := range map[string]func(*player){"quits": func(p *player) { _ = p.Close() }, "dies": (*player).Kill} {
		t.Run(name, func(t *testing.T) {
			tb := &table{Network: p2ptest.New(1, clean), t: t}
			a := tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 4})
			b, c := tb.join(p2ptest.Machine{}, options), tb.join(p2ptest.Machine{}, options)
			tb.Run(5 * time.Minute)
			leave(b)
			tb.until("told", 6*time.Second, func() bool { return len(a.saw(p2p.Left)) == 1 && len(c.saw(p2p.Left)) == 1 })
			d, e := tb.join(p2ptest.Machine{}, options), tb.join(p2ptest.Machine{}, options)
			if d.Seats()[0] != 1 {
				t.Errorf("seats %v, want the free seat 1", d.Seats())
			}
			tb.untilPlaying(a, c, d, e)
			tb.advances(290, 5*time.Second, a, c, d, e)
		})
	}
}

func TestLeavingBeforeFrameZero(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	a := tb.host(p2ptest.Machine{}, options, p2p.Rules{})
	_ = tb.join(p2ptest.Machine{}, options).Close()
	tb.until("told", time.Second, func() bool { return len(a.saw(p2p.Left)) == 1 })
	if tb.advances(50, time.Second, a); a.game.Last.Inputs[1] != nil || a.Stats().Rollbacks != 0 {
		t.Errorf("inputs %x, %+v", a.game.Last.Inputs, a.Stats())
	}
}

func TestLobbyOutlivesItsHost(t *testing.T) {
	for players := 3; players <= 4; players++ {
		tb := &table{Network: p2ptest.New(1, clean), t: t}
		code := tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: players}).Code()
		for range players - 2 {
			tb.join(p2ptest.Machine{}, options)
		}
		tb.Run(time.Second)
		tb.players[0].Kill()
		tb.until("told", 8*time.Second, func() bool { return len(tb.players[1].saw(p2p.Left)) > 0 })
		for range 2 {
			tb.seat(tb.Join(p2ptest.Machine{}, options, code))
		}
		tb.untilPlaying(tb.players[1:]...)
	}
}

func TestHostLeavesJustAfterAdmittingAGuest(t *testing.T) {
	for seed := range uint64(20) {
		tb := &table{Network: p2ptest.New(seed, clean), t: t}
		host := tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 4})
		a := tb.join(p2ptest.Machine{}, options)
		tb.Run(time.Duration(seed) * 25 * ms)
		tb.Shape(host.Peer, a.Peer, p2p.Conditions{Delay: 25 * ms, Loss: 0.3})
		b := tb.join(p2ptest.Machine{}, options)
		_ = host.Close()
		tb.Run(10 * time.Second)
		if a.Epoch() != b.Epoch() || len(a.Stats().Peers) != 1 {
			t.Errorf("seed %d: the guests have parted", seed)
		}
	}
}

func TestLeavingHostTellsAGuestWhatItMissed(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	host := tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 4})
	a, b := tb.join(p2ptest.Machine{}, options), tb.join(p2ptest.Machine{}, options)
	tb.Run(3 * time.Second)
	tb.Shape(host.Peer, a.Peer, p2p.Conditions{Loss: 1})
	tb.Shape(b.Peer, a.Peer, p2p.Conditions{Loss: 1})
	wantError(t, host.SetSettings([]byte("map")), nil)
	tb.Run(400 * ms)
	tb.Shape(host.Peer, a.Peer, clean)
	if len(a.Lobby().Settings) > 0 {
		t.Fatal("the guest has missed nothing")
	}
	_ = host.Close()
	tb.Run(300 * ms)
	if got := a.Lobby().Settings; string(got) != "map" {
		t.Errorf("the settings are %q", got)
	}
}

func TestFullRoomRefusesWhileItsGamesAreStopped(t *testing.T) {
	tb := newTable(t, 1, clean, p2p.Rules{})
	for _, p := range tb.players {
		p.Freeze(time.Hour)
	}
	tb.Run(10 * time.Second)
	_, err := tb.Join(p2ptest.Machine{}, options, tb.players[0].Code())
	wantError(t, err, p2p.ErrRoomFull)
}

func TestDeadRoomIsReportedSoon(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	host := tb.host(p2ptest.Machine{}, options, p2p.Rules{})
	host.Kill()
	began := tb.Now()
	_, err := tb.Join(p2ptest.Machine{}, options, host.Code())
	if wantError(t, err, p2p.ErrUnreachable, "host"); tb.Now()-began > 5*time.Second {
		t.Errorf("it took %v", tb.Now()-began)
	}
}

func TestBadOptionsAndRules(t *testing.T) {
	net := p2ptest.New(1, clean)
	for want, c := range map[string]struct {
		options p2p.Options
		rules   p2p.Rules
	}{
		"game name":     {p2p.Options{}, p2p.Rules{}},
		"identity":      {p2p.Options{Game: "g", Identity: make([]byte, 5)}, p2p.Rules{}},
		"emulation":     {p2p.Options{Game: "g", Emulate: p2p.Conditions{Loss: 5}}, p2p.Rules{}},
		"SelfTest":      {p2p.Options{Game: "g", SelfTest: true}, p2p.Rules{}},
		"wants 3":       {p2p.Options{Game: "g", Seats: 3}, p2p.Rules{}},
		"players 17":    {options, p2p.Rules{Players: 17}},
		"tick rate 241": {options, p2p.Rules{TickRate: 241}},
		"window -2":     {options, p2p.Rules{Window: -2}},
		"delay 61":      {options, p2p.Rules{InputDelay: 61}},
		"topology":      {options, p2p.Rules{Topology: "ring"}},
		"silence":       {options, p2p.Rules{OnSilence: "panic"}},
		"absent":        {options, p2p.Rules{AbsentAfter: time.Minute, Timeout: time.Second}},
		"timeout 5ns":   {options, p2p.Rules{Timeout: 5}},
	} {
		_, err := net.Host(p2ptest.Machine{}, c.options, c.rules)
		wantError(t, err, p2p.ErrInvalid, want)
	}
}

// The host has proposed the joiner to a log that can commit nothing more.
func TestAJoinerWaitsOutTheLossOfAMajority(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 4})
	for range 3 {
		guest := tb.join(p2ptest.Machine{}, options)
		tb.Run(time.Second)
		guest.Kill()
		tb.join(p2ptest.Machine{}, options).Close()
		tb.Run(time.Second)
	}
}
