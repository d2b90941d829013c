// These run on one goroutine, so the race detector would only slow them down.

//go:build !race

package p2p_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"
	"weak"

	"github.com/tandem/tandem/internal/files"
	"github.com/tandem/tandem/internal/report"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// scorer is a game whose result is its count, which a bug raises in the step of frame wrongAt.
type scorer struct {
	count   byte
	wrongAt int
	buffers map[weak.Pointer[byte]]bool
}

func (c *scorer) Save(buf []byte) []byte {
	buf = append(slices.Grow(buf, 64), c.count) // smaller ones would share an allocation
	c.buffers[weak.Make(&buf[0])] = true
	return buf
}

func (c *scorer) Load(state []byte) error { c.count = state[0]; return nil }
func (c *scorer) Step(s p2p.Step) {
	c.count++
	if c.wrongAt > 0 && s.Frame == c.wrongAt {
		c.count += 100
	}
}

// contestant plays a scorer, and keeps what it had been told by the end of its first match.
type contestant struct {
	*p2ptest.Peer
	game     scorer
	tick     p2p.Tick
	events   []p2p.Event
	finished bool
	result   byte
}

func contend(t *testing.T, peer *p2ptest.Peer, err error) *contestant {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	c := &contestant{Peer: peer, game: scorer{buffers: map[weak.Pointer[byte]]bool{}}}
	c.Play(&c.game, inputs.Input, func(tick p2p.Tick) {
		c.tick = tick
		for _, e := range tick.Events {
			if !c.finished {
				c.events, c.result, c.finished = append(c.events, e), c.game.count, e.Type == p2p.Finished
			}
		}
	})
	return c
}

// contest seats the players of a room, and runs it for two seconds.
func contest(t *testing.T, net *p2ptest.Network, o p2p.Options, rules p2p.Rules) (all []*contestant) {
	t.Helper()
	host, err := net.Host(p2ptest.Machine{}, o, rules)
	for all = append(all, contend(t, host, err)); len(all) < rules.Players; {
		guest, err := net.Join(p2ptest.Machine{}, o, host.Code())
		all = append(all, contend(t, guest, err))
	}
	net.Run(2 * time.Second)
	return all
}

func (c *contestant) told(kind p2p.EventType) []p2p.Event {
	return slices.DeleteFunc(slices.Clone(c.events), func(e p2p.Event) bool { return e.Type != kind })
}

func TestDesyncInTheLastFramesIsRepairedOrReported(t *testing.T) {
	const end = 403
	for i, rules := range []p2p.Rules{
		{Players: 2}, {Players: 3}, {Players: 3, Topology: p2p.Served}, {Players: 3, SaveConfirmedOnly: true}, {Players: 2, NoRepair: true},
	} {
		for n, early := range []int{1, 2, 5, 11, 25} {
			t.Run(fmt.Sprint(i, "/", early), func(t *testing.T) {
				net := p2ptest.New(uint64(n), lossy)
				all := contest(t, net, options, rules)
				wrong := 1
				if rules.Players > 2 {
					wrong = n % rules.Players
				}
				all[wrong].game.wrongAt = end - early
				if err := all[0].Finish(end); err != nil {
					t.Fatal(err)
				}
				net.Run(10 * time.Second)
				first := end - early + 1
				if rules.SaveConfirmedOnly {
					first = min((first+7)/8*8, end)
				}
				for p, c := range all {
					want := byte(end % 256)
					if p == wrong && rules.NoRepair {
						want += 100
					}
					told := c.told(p2p.Desync)
					if !c.finished || c.result != want || len(told) == 0 || told[0].Peer != wrong || told[0].Frame != first {
						t.Errorf("player %d: finished %v with %d, not %d, after %+v", p, c.finished, c.result, want, told)
					}
				}
			})
		}
	}
}

// A finish during a pause makes a frame the last that was confirmed, and not saved, long before.
func TestFinishDuringAPauseFindsNoFalseDesync(t *testing.T) {
	for seed := range uint64(6) {
		net := p2ptest.New(seed, lossy)
		all := contest(t, net, options, p2p.Rules{Players: 3, SaveConfirmedOnly: true})
		_ = all[1].Hold()
		net.Run(time.Second)
		_ = all[2].Finish(0)
		net.Run(2 * time.Second)
		for p, c := range all {
			if !c.finished || len(c.told(p2p.Desync)) > 0 {
				t.Errorf("seed %d, player %d: %+v", seed, p, c.events)
			}
		}
	}
}

// At this rate and distance, the first bad state is gone by the time that anyone knows which it is.
func TestReportOfADesyncThatIsFoundLate(t *testing.T) {
	net := p2ptest.New(1, p2p.Conditions{Delay: 120 * ms})
	o := p2p.Options{Game: options.Game, DesyncReports: t.TempDir()}
	all := contest(t, net, o, p2p.Rules{Players: 2, TickRate: 120, Window: 30})
	net.Run(2 * time.Second)
	guest := all[1]
	guest.game.wrongAt = guest.tick.Frame + 10
	if !net.RunUntil(func() bool { return len(guest.told(p2p.DesyncReport))+len(guest.told(p2p.ReportFailed)) > 0 }, time.Hour) ||
		len(guest.told(p2p.ReportFailed)) > 0 {
		t.Fatalf("told %+v", guest.events)
	}
	r, err := report.Read(files.Disk{}, guest.told(p2p.DesyncReport)[0].Text)
	if err != nil || r.Frame != guest.game.wrongAt+1 || r.StateFrame <= r.Frame || r.Own[0]-r.Right[0] != 100 {
		t.Errorf("%+v, %v", r.Facts, err)
	}
}

// states counts the buffers that Save has filled and that something still holds.
func (c *scorer) states() (n int) {
	runtime.GC()
	for buffer := range c.buffers {
		if buffer.Value() != nil {
			n++
		}
	}
	return n
}

func TestReportsCostFewStatesAndGiveThemBack(t *testing.T) {
	const window = 4
	net := p2ptest.New(1, clean)
	all := contest(t, net, options, p2p.Rules{Players: 3, MinPlayers: 2, Window: window})
	_ = all[2].Close()
	game := &all[0].game
	for _, spectate := range []bool{true, false} {
		peer, err := net.Join(p2ptest.Machine{}, p2p.Options{Game: options.Game, DesyncReports: t.TempDir(), Spectate: spectate}, all[0].Code())
		contend(t, peer, err)
		net.Run(5 * time.Second)
		if n := game.states(); spectate != (n <= window+2) || n > window+2+24 {
			t.Errorf("the host keeps %d states; it is a spectator that asks: %v", n, spectate)
		}
		_ = peer.Close()
		net.Run(2 * time.Second)
		if n := game.states(); n > window+2 {
			t.Errorf("%d states have stayed", n)
		}
	}
}

func TestStatesAreFreedAfterAMatch(t *testing.T) {
	net := p2ptest.New(1, clean)
	all := contest(t, net, options, p2p.Rules{Players: 2, Start: p2p.WhenReady})
	for _, call := range []func(*contestant) error{
		func(c *contestant) error { return c.SetReady(true) }, (*contestant).Loaded, func(c *contestant) error { return c.Finish(300) },
	} {
		for _, c := range all {
			if err := call(c); err != nil {
				t.Fatal(err)
			}
		}
		net.Run(3 * time.Second)
	}
	if n := all[0].game.states(); !all[0].finished || n > 0 {
		t.Errorf("finished: %v, with %d states", all[0].finished, n)
	}
}
