package p2p_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

func (tb *table) suspend(p *player) {
	tb.t.Helper()
	if err := p.Suspend(); err != nil {
		tb.t.Fatal(err)
	}
	p.Freeze(time.Hour)
}

// wake returns the player that goes on, which has a new game if it has rejoined.
func (tb *table) wake(p *player) (_ *player, rejoined bool) {
	tb.t.Helper()
	old := p.Room
	room, err := p.Wake(tb.t.Context())
	if err == nil && room == old {
		p.Freeze(0)
		return p, false
	}
	tb.players = slices.DeleteFunc(tb.players, func(q *player) bool { return q == p })
	return tb.seat(p.Peer, err), true
}

func TestASuspendedPlayerReturnsToItsSeat(t *testing.T) {
	for _, players := range []int{2, 4} {
		for seat := range 2 {
			for _, sleep := range []time.Duration{200 * ms, 3 * time.Second, 4 * time.Second, 5100 * ms, 12 * time.Second, 2 * time.Minute} {
				t.Run(fmt.Sprint(players, " players, seat ", seat, ", ", sleep), func(t *testing.T) {
					t.Parallel()
					tb := newTable(t, 1, lossy, p2p.Rules{Players: players})
					p, witness := tb.players[seat], tb.players[1-seat]
					tb.Run(time.Second)
					tb.suspend(p)
					tb.Run(sleep)
					if sleep > time.Second && witness.Stats().Host == p.Room.Peer() {
						t.Error("it has kept the host's role")
					}
					p.Renumber()
					p, rejoined := tb.wake(p)
					tb.Run(4 * time.Second)
					tb.advances(100, 2*time.Second, tb.players...)
					if rejoined != (sleep > 3500*ms) || !slices.Equal(p.Seats(), []int{seat}) || len(witness.Lobby().Players) != players || p.Code() != witness.Code() {
						t.Errorf("rejoined is %v, its seats are %v, and the room has %+v", rejoined, p.Seats(), witness.Lobby().Players)
					}
				})
			}
		}
	}
}

func TestAHostThatSleepsAloneKeepsItsCode(t *testing.T) {
	tb := &table{Network: p2ptest.New(1, clean), t: t}
	host := tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 2})
	tb.suspend(host)
	tb.Run(time.Minute)
	host.Renumber()
	if _, rejoined := tb.wake(host); rejoined {
		t.Fatal("it has rejoined")
	}
	tb.Run(time.Second)
	tb.join(p2ptest.Machine{}, options)
	tb.untilPlaying(tb.players...)
}

func TestTwoPlayersThatBothSleepMeetAgain(t *testing.T) {
	for _, sleep := range []time.Duration{6 * time.Second, time.Minute} {
		tb := newTable(t, 1, clean, p2p.Rules{Players: 2})
		a, b := tb.players[0], tb.players[1]
		tb.suspend(a)
		tb.suspend(b)
		tb.Run(sleep)
		_, first := tb.wake(b)
		tb.Run(time.Second)
		a, second := tb.wake(a)
		tb.Run(5 * time.Second)
		tb.advances(100, 2*time.Second, a, b)
		if first || !second || !slices.Equal(a.Seats(), []int{0}) || len(b.Lobby().Players) != 2 {
			t.Errorf("after %v: they have rejoined %v and %v, and the room has %+v", sleep, first, second, b.Lobby().Players)
		}
	}
}

func TestARejoinedRoomRecordsToTheNextFile(t *testing.T) {
	tb, folder := &table{Network: p2ptest.New(1, clean), t: t}, t.TempDir()
	tb.host(p2ptest.Machine{}, options, p2p.Rules{Players: 2})
	p := tb.join(p2ptest.Machine{}, p2p.Options{Game: options.Game, Record: filepath.Join(folder, "duel.replay")})
	for range 2 {
		tb.untilPlaying(p)
		tb.suspend(p)
		tb.Run(10 * time.Second)
		p, _ = tb.wake(p)
	}
	tb.untilPlaying(p)
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"duel.replay", "duel-2.replay", "duel-3.replay"} {
		if info, err := os.Stat(filepath.Join(folder, name)); err != nil || info.Size() == 0 {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestASuspendedPlayerThatClosesHandsItsEntitiesOn(t *testing.T) {
	tb := newTable(t, 1, clean, p2p.Rules{Players: 2})
	p := tb.players[1]
	_, err := p.Owners().Spawn(replica.Spawn{}, handoff.Terms{Orphan: handoff.Adopt})
	wantError(t, err, nil)
	tb.Run(time.Second)
	tb.suspend(p)
	tb.Run(2 * time.Second)
	began := tb.Now()
	wantError(t, p.Close(), nil)
	if took := tb.Now() - began; took > time.Second {
		t.Errorf("it took %v", took)
	}
}
