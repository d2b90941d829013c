// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

// mailRoom is a rollback match whose first player keeps the messages that it gets.
func mailRoom(t *testing.T, c p2p.Conditions) (tb *table, mail *[]replica.Message) {
	tb, mail = newTable(t, 1, c, p2p.Rules{Players: 3}), new([]replica.Message)
	host := tb.players[0]
	host.Play(host.game, inputs.Input, func(tick p2p.Tick) {
		host.events, *mail = append(host.events, tick.Events...), append(*mail, host.World().Messages()...)
	})
	tb.Run(2 * time.Second)
	return tb, mail
}

func TestCloseDeliversReliableMessagesAndStallsNobody(t *testing.T) {
	for _, size := range []int{1, 100 << 10} {
		tb, mail := mailRoom(t, lossy)
		guest, data := tb.players[1], make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		for i := range 6 {
			wantError(t, guest.World().Send(replica.To(0), replica.Message{Channel: replica.Channel(i % 2), Data: data}), nil)
		}
		wantError(t, guest.Close(), nil)
		if len(*mail) != 6 || len(tb.players[2].saw(p2p.Absent)) > 0 {
			t.Errorf("%d of 6 messages of %d bytes had arrived when Close returned; another player saw %v", len(*mail), size, tb.players[2].saw(p2p.Absent))
		}
		tb.untilAllSaw(p2p.Left, 1, tb.players[2])
		tb.advances(55, time.Second, tb.players[2])
	}
}

func TestCloseSaysWhenMessagesHaveNotArrived(t *testing.T) {
	tb, _ := mailRoom(t, clean)
	guest := tb.players[1]
	tb.players[2].Kill()
	wantError(t, guest.World().Send(replica.ToOthers(), replica.Message{}), nil)
	began := tb.Now()
	wantError(t, guest.Close(), p2p.ErrUndelivered, "peers [2]")
	if took := tb.Now() - began; took < 2*time.Second || took > 3*time.Second {
		t.Errorf("it gave up after %v", took)
	}
}

func TestCloseWithNothingToDeliverTakesNoTime(t *testing.T) {
	tb, _ := mailRoom(t, clean)
	began := tb.Now()
	for _, p := range tb.players {
		wantError(t, p.Close(), nil)
	}
	if tb.Now() != began {
		t.Errorf("it took %v", tb.Now()-began)
	}
}

func TestBeginCloseReturnsAtOnceAndLeavesAnEmptyWorld(t *testing.T) {
	tb, mail := mailRoom(t, clean)
	guest, began := tb.players[1], tb.Now()
	world := guest.World()
	_, err := world.Spawn(replica.Spawn{})
	wantError(t, err, nil)
	wantError(t, world.Send(replica.ToHost(), replica.Message{}), nil)
	closing := guest.BeginClose()
	if done, _ := closing.Poll(); done || tb.Now() != began || len(slices.Collect(world.Entities())) > 0 {
		t.Errorf("done: %v, after %v, with %d entities", done, tb.Now()-began, len(slices.Collect(world.Entities())))
	}
	wantError(t, world.Send(replica.ToHost(), replica.Message{}), p2p.ErrInvalid, "has left")
	_, err = guest.Advance(guest.game, nil)
	wantError(t, err, p2p.ErrClosed)
	tb.Run(time.Second)
	if done, err := closing.Poll(); !done || err != nil || len(*mail) != 1 {
		t.Errorf("done: %v, with %v, and %d messages have arrived", done, err, len(*mail))
	}
}

func TestFinishAndHoldBeforeCloseTakeEffect(t *testing.T) {
	for leaver := range 2 {
		for kind, ask := range map[p2p.EventType]func(*player) error{
			p2p.Finished: func(p *player) error { return p.Finish(0) },
			p2p.Held:     func(p *player) error { return p.Hold() },
		} {
			tb := settledTable(t, 1, lossy, p2p.Rules{Players: 3}, nil)
			wantError(t, ask(tb.players[leaver]), nil)
			wantError(t, tb.players[leaver].Close(), nil)
			tb.untilAllSaw(kind, 1, tb.players[1-leaver], tb.players[2])
		}
	}
}

// The roster keeps those who have quit until the rest can agree on a new one.
func TestCloseDoesNotWaitForThoseWhoQuitAtTheSameMoment(t *testing.T) {
	for name, c := range map[string]struct {
		players int
		played  time.Duration
	}{
		"most of the room":                 {4, 2 * time.Second},
		"the host, before the first frame": {3, 0},
	} {
		t.Run(name, func(t *testing.T) {
			tb := &table{Network: p2ptest.New(1, clean), t: t}
			rules := p2p.Rules{Players: c.players, NoRollback: true, AbsentAfter: 10 * time.Second, Timeout: 10 * time.Second}
			players := []*player{tb.enter(tb.Host(p2ptest.Machine{}, options, rules))}
			for len(players) < c.players {
				players = append(players, tb.enter(tb.Join(p2ptest.Machine{}, options, players[0].Code())))
			}
			quitters, sender, got := players[:c.players-1], players[1], 0
			players[len(quitters)].Play(nil, nil, func(tick p2p.Tick) { got += tick.Messages })
			tb.Run(c.played)
			wantError(t, sender.World().Send(replica.ToOthers(), replica.Message{}), nil)
			for _, p := range quitters {
				p.Loop(nil)
				p.BeginClose()
			}
			began := tb.Now()
			wantError(t, sender.Close(), nil)
			if took := tb.Now() - began; took > 500*ms || got != 1 {
				t.Errorf("it took %v, and the one who stays has %d messages", took, got)
			}
		})
	}
}

func TestCloseSaysWhenTheHostHadNobodyToTakeItsOwnMessage(t *testing.T) {
	for _, timeout := range []time.Duration{10 * time.Second, 2 * time.Second} { // the second runs out during Close
		tb := &table{Network: p2ptest.New(1, clean), t: t}
		rules := p2p.Rules{Players: 2, NoRollback: true, OnSilence: p2p.Continue, Timeout: timeout}
		host := tb.enter(tb.Host(p2ptest.Machine{}, options, rules))
		guest := tb.enter(tb.Join(p2ptest.Machine{}, options, host.Code()))
		tb.Run(2 * time.Second)
		guest.Freeze(time.Hour)
		tb.untilAllSaw(p2p.Absent, 1, host)
		wantError(t, host.World().Send(replica.ToHost(), replica.Message{}), nil)
		wantError(t, host.Close(), p2p.ErrUndelivered, "no host or owner")
	}
}

// In a game without entities, a spectator's world has no link to a player that has yet to host.
func TestASpectatorsCloseWaitsForTheNextHost(t *testing.T) {
	tb := newTable(t, 1, clean, p2p.Rules{Players: 2, AbsentAfter: 10 * time.Second, Timeout: 10 * time.Second})
	host, guest, got := tb.players[0], tb.players[1], 0
	watching := options
	watching.Spectate = true
	spectator := tb.join(p2ptest.Machine{}, watching)
	guest.Play(guest.game, inputs.Input, func(tick p2p.Tick) { got += tick.Messages })
	tb.Run(2 * time.Second)

	guest.Freeze(time.Second) // so the host is slow to leave
	wantError(t, host.World().Send(replica.ToOthers(), replica.Message{}), nil)
	host.Loop(nil)
	host.BeginClose()
	tb.Run(300 * ms)
	wantError(t, spectator.World().Send(replica.ToHost(), replica.Message{}), nil)
	wantError(t, spectator.Close(), nil)
	tb.Run(time.Second)
	if got != 2 {
		t.Errorf("the next host has %d messages of 2", got)
	}
}
