package p2p_test

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/tandem/tandem/internal/referee"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/p2p"
)

var loopback = p2p.Options{Game: "test/1", Listen: "127.0.0.1:0"}

func mustEnter(t *testing.T) func(*p2p.Room, error) *p2p.Room {
	return func(room *p2p.Room, err error) *p2p.Room {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = room.Close() })
		return room
	}
}

// playUntil runs real rooms from one goroutine, under a referee.
func playUntil(t *testing.T, done func([]p2p.Tick) bool, rooms ...*p2p.Room) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	var judge referee.Referee
	games, ticks := make([]*referee.Game, len(rooms)), make([]p2p.Tick, len(rooms))
	for i := range games {
		games[i] = judge.NewGame()
	}
	for !done(ticks) {
		err := rooms[0].Wait(ctx)
		for i := 0; i < len(rooms) && err == nil; i++ {
			if ticks[i], err = rooms[i].Advance(games[i], inputs.Input(i, 100+ticks[i].Frame)); err == nil {
				err = games[i].Check(ticks[i].Frame, ticks[i].Confirmed, 8)
			}
		}
		if err != nil {
			t.Fatalf("%v, at %+v", err, ticks)
		}
	}
}

func openFiles() int {
	entries, _ := os.ReadDir("/proc/self/fd") // elsewhere there is nothing to count
	return len(entries)
}

func TestMatchesOverSocketsLeaveNothingBehind(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	files := 0
	for range 2 {
		o := loopback
		o.Emulate = p2p.Conditions{Delay: 10 * ms, Loss: 0.02}
		host := mustEnter(t)(p2p.Host(t.Context(), o, p2p.Rules{Players: 3}))
		if !strings.Contains(host.Code(), "@127.0.0.1:") {
			t.Fatalf("the invitation is %q", host.Code())
		}
		b := mustEnter(t)(p2p.Join(t.Context(), o, host.Code()))
		c := mustEnter(t)(p2p.Join(t.Context(), o, strings.ToLower(host.Code())))
		playUntil(t, func(ticks []p2p.Tick) bool {
			return ticks[2].Confirmed >= 40 && c.Stats().Peers[1].Path == p2p.Direct
		}, host, b, c)
		if err := errors.Join(c.Close(), b.Close(), host.Close(), host.Close()); err != nil {
			t.Fatal(err)
		}
		_, err := host.Advance(&tally{}, nil)
		wantError(t, err, p2p.ErrClosed)
		// The first round also opens the runtime's own poller.
		if files != 0 && openFiles() != files {
			t.Errorf("%d open files, and %d before", openFiles(), files)
		}
		files = openFiles()
	}
}

func TestGoodbyeArrivesAtOnce(t *testing.T) {
	host := mustEnter(t)(p2p.Host(t.Context(), loopback, p2p.Rules{Timeout: time.Minute}))
	guest := mustEnter(t)(p2p.Join(t.Context(), loopback, host.Code()))
	playUntil(t, func(ticks []p2p.Tick) bool { return ticks[1].Confirmed > 5 }, host, guest)
	_ = host.Close()
	var reason string
	for reason == "" && guest.Wait(t.Context()) == nil {
		tick, _, _ := guest.Plan(nil)
		for _, e := range tick.Events {
			if e.Type == p2p.Left {
				reason = e.Reason
			}
		}
		for len(guest.Owed()) > 0 {
			_ = guest.Saved(guest.Owed()[0], 0)
		}
	}
	if reason != "quit" {
		t.Errorf("the host left for the reason %q", reason)
	}
}

func TestErrorsOverSockets(t *testing.T) {
	t.Parallel()
	node, err := rendezvous.Listen(rendezvous.NodeConfig{Listen: "127.0.0.1:0"})
	if err != nil {
		t.Fatal(err)
	}
	defer node.Close()
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	other, _ := rendezvous.Listen(rendezvous.NodeConfig{Listen: "127.0.0.1:0"})
	defer other.Close()

	at := func(address string) p2p.Options { return p2p.Options{Game: "test/1", Rendezvous: address} }
	code := mustEnter(t)(p2p.Host(t.Context(), at(node.Addr().String()+"/"+node.Identity().String()), p2p.Rules{Players: 1})).Code()
	join := func(o p2p.Options, code string) error {
		_, err := p2p.Join(t.Context(), o, code)
		return err
	}
	wantError(t, join(at(strings.Replace(node.Addr().String(), "127.0.0.1", "localhost", 1)), code), p2p.ErrRoomFull)
	wantError(t, join(at(other.Addr().String()), code), p2p.ErrNoRoom, code[:14], "check the code")
	wantError(t, join(at(node.Addr().String()+"/"+other.Identity().String()), code), p2p.ErrWrongNode)
	wantError(t, join(at(silent.LocalAddr().String()), code), p2p.ErrUnreachable, silent.LocalAddr().String())
	wantError(t, join(at(""), code), p2p.ErrInvalid, "CODE@HOST:PORT")
	wantError(t, join(at("a:b:c"), code), p2p.ErrInvalid)
	_, err = p2p.Host(t.Context(), p2p.Options{Game: "g", Listen: silent.LocalAddr().String()}, p2p.Rules{})
	wantError(t, err, p2p.ErrPortInUse)

	ctx, cancel := context.WithCancel(t.Context())
	pending := p2p.BeginJoin(ctx, at(silent.LocalAddr().String()), code)
	if room, err := pending.Poll(); room != nil || err != nil {
		t.Errorf("polled %v, %v from a silent node", room, err)
	}
	cancel()
	for err = nil; err == nil; _, err = pending.Poll() {
		<-time.After(ms)
	}
	wantError(t, err, context.Canceled)
}

// leaky keeps a counter outside its saved state.
type leaky struct {
	tally
	steps byte
}

func (g *leaky) Step(s p2p.Step) {
	if g.steps++; s.Frame >= 30 {
		g.sum[0] = g.steps
	}
}

func TestLocalSelfTest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room := mustEnter(t)(p2p.Local(p2p.Options{SelfTest: true}, p2p.Rules{Players: 2}))
		game, began := &leaky{}, time.Now()
		for room.Wait(t.Context()) == nil && time.Since(began) < time.Second {
			_, _ = room.Advance(game, nil, nil)
		}
		var found *p2p.NondeterminismError
		if err := room.Wait(t.Context()); !errors.As(err, &found) || found.Frame != 31 || time.Since(began).Round(ms) != 500*ms {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}
