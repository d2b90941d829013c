package handoff_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

var poor = p2p.Conditions{Delay: 40 * ms, Jitter: 25 * ms, Loss: 0.05}

// collect gathers the first bytes of the messages that peers are handed while they have a role.
func (tb *table) collect(hasRole func(*peer) bool) *[]byte {
	got := new([]byte)
	for _, p := range tb.peers {
		p.game = func() {
			for _, m := range p.w.Messages() {
				if *got = append(*got, m.Data[0]); !hasRole(p) {
					tb.t.Errorf("peer %d was handed message %d without the role", p.Room.Peer(), m.Data[0])
				}
			}
		}
	}
	return got
}

// stream sends the numbers below 200, one in each 15 ms, and calls meanwhile with each.
func (tb *table) stream(p *peer, to replica.Audience, channel replica.Channel, meanwhile func(n int)) (sent []byte) {
	for n := range 200 {
		tb.ok(p.w.Send(to, replica.Message{Channel: channel, Data: []byte{byte(n)}}))
		sent = append(sent, byte(n))
		meanwhile(n)
		tb.Run(15 * ms)
	}
	tb.Run(5 * time.Second)
	return sent
}

func TestMessagesToOwnerFollowTheEntity(t *testing.T) {
	for _, channel := range []replica.Channel{replica.Ordered, replica.Reliable} {
		for _, hidden := range []bool{false, true} {
			t.Run(fmt.Sprint("channel ", channel, " hidden ", hidden), func(t *testing.T) {
				tb := newTable(t, poor, 4)
				e, sender := tb.spawn(tb.peers[0], free, ball{}), tb.peers[3]
				owns := func(p *peer) bool { return p.owner(e) == p.Room.Peer() }
				got := tb.collect(owns)
				sent := tb.stream(sender, replica.ToOwner(e), channel, func(n int) {
					i := slices.IndexFunc(tb.peers, owns)
					switch {
					case i < 0:
					case hidden && n == 199:
						tb.ok(tb.peers[i].w.Configure(e, replica.Settings{Deny: []int{3}}))
						tb.ok(tb.peers[i].Give((i+1)%3, e))
					case n%20 == 0:
						tb.ok(tb.peers[i].Give((i+1)%4, e)) // the sender has its turn too
					}
				})
				if channel == replica.Reliable {
					slices.Sort(*got)
				}
				if !slices.Equal(*got, sent) {
					t.Errorf("the owners were handed %v", *got)
				}
			})
		}
	}
}

func TestMessagesToHostFollowTheRole(t *testing.T) {
	for name, lose := range map[string]func(*peer) error{
		"HandOver":   func(p *peer) error { return p.HandOver(-1) },
		"Close":      func(p *peer) error { return p.Close() },
		"BeginClose": func(p *peer) error { p.BeginClose(); return nil },
		"a crash":    func(p *peer) error { p.Kill(); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			tb := newTable(t, poor, 3)
			got := tb.collect(func(p *peer) bool { return p.View().Host == p.Room.Peer() })
			handed := 0
			sent := tb.stream(tb.peers[2], replica.ToHost(), replica.Ordered, func(n int) {
				if n == 50 {
					handed = len(*got)
					tb.ok(lose(tb.peers[0]))
				}
			})
			if name == "a crash" { // its last receipts have died with it
				*got = slices.Concat((*got)[:handed], slices.DeleteFunc((*got)[handed:], func(n byte) bool { return int(n) < handed }))
			}
			if !slices.Equal(*got, sent) {
				t.Errorf("the hosts were handed %v", *got)
			}
		})
	}
}

func TestASingletonThatCountsMessagesLosesNoneInAChangeOfHost(t *testing.T) {
	for name, lose := range map[string]func(*peer) error{
		"HandOver": func(p *peer) error { return p.HandOver(-1) },
		"Close":    func(p *peer) error { return p.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			tb := newTable(t, poor, 3)
			for _, p := range tb.peers {
				p.game = func() {
					for range p.w.Messages() {
						score, _ := balls.Singleton(p.w)
						score.Health++
						tb.ok(balls.SetSingleton(p.w, score))
					}
				}
			}
			tb.stream(tb.peers[2], replica.ToHost(), replica.Reliable, func(n int) {
				if n == 50 {
					tb.ok(lose(tb.peers[0]))
				}
			})
			if score, _ := balls.Singleton(tb.peers[1].w); score.Health != 200 {
				t.Errorf("%d of 200 were counted", score.Health)
			}
		})
	}
}

func TestWhatOutlivesItsOwnerIsWholeAfterClose(t *testing.T) {
	for leaver := range 2 {
		for name, c := range map[string]struct {
			orphan handoff.Orphan
			last   func(*peer, replica.Entity) error
		}{
			"released": {handoff.Despawn, func(p *peer, e replica.Entity) error { return p.Release(e) }},
			"given":    {handoff.Despawn, func(p *peer, e replica.Entity) error { return p.Give(2, e) }},
			"Adopt":    {orphan: handoff.Adopt},
			"Inherit":  {orphan: handoff.Inherit},
			"Freeze":   {orphan: handoff.Freeze},
		} {
			t.Run(fmt.Sprint(name, " by peer ", leaver), func(t *testing.T) {
				tb := newTable(t, poor, 3)
				p, stayers := tb.peers[leaver], []*peer{tb.peers[1-leaver], tb.peers[2]}
				e := tb.spawn(p, handoff.Terms{Orphan: c.orphan}, ball{})
				tb.ok(balls.Set(p.w, e, ball{Health: 7, Plan: "secret"}))
				tb.ok(balls.Emit(p.w, e, "Sounds", []byte("bye")))
				if c.last != nil {
					tb.ok(c.last(p, e))
				}
				tb.ok(p.Close())
				tb.Run(3 * time.Second)
				i := slices.IndexFunc(stayers, func(q *peer) bool { return q.owner(e) == q.Room.Peer() })
				if i < 0 {
					t.Fatal("nobody has it")
				}
				successor := stayers[i]
				tb.agree(e, successor.Room.Peer(), stayers...)
				if s, _ := successor.Status(e); successor.ball(e) != (ball{Health: 7, Plan: "secret"}) || s.Frozen != (c.orphan == handoff.Freeze) {
					t.Errorf("peer %d has %+v, with %+v", successor.Room.Peer(), successor.ball(e), s)
				}
				for _, q := range stayers {
					if !slices.Equal(q.sounds, []string{"bye"}) {
						t.Errorf("peer %d heard %q", q.Room.Peer(), q.sounds)
					}
				}
			})
		}
	}
}

func TestEveryoneCanCloseAtOnce(t *testing.T) {
	tb := newTable(t, poor, 4)
	var closing []*p2p.Closing
	for _, p := range tb.peers {
		tb.spawn(p, free, ball{})
	}
	for _, p := range tb.peers {
		tb.ok(errors.Join(p.w.Send(replica.ToOthers(), replica.Message{}), p.w.Send(replica.ToHost(), replica.Message{})))
		closing = append(closing, p.BeginClose())
	}
	tb.Run(1500 * ms)
	for i, c := range closing {
		if done, err := c.Poll(); !done || err != nil {
			t.Errorf("peer %d is done: %v, with %v", i, done, err)
		}
	}
}

func TestAnEntityThatIsDrawnToItsEndCannotBeTaken(t *testing.T) {
	tb := newTable(t, clean, 2)
	a, b := tb.peers[0], tb.peers[1]
	e := tb.spawn(a, free, ball{Speed: 1})
	b.film(e)
	tb.ok(a.w.Despawn(e))
	if !tb.RunUntil(func() bool { info, _ := b.w.Info(e); return info.Ended }, time.Second) {
		t.Fatal("it did not linger")
	}
	tb.ok(b.Request(e))
	tb.Run(time.Second)
	tb.told(b, e, "aborted gone 0>1")
}

func TestHandoffsOnASlowLinkAreNeverDrawnBackwards(t *testing.T) {
	for _, topology := range []p2p.Topology{p2p.Auto, p2p.Served} {
		t.Run(string(topology), func(t *testing.T) { passRoundAndFilm(t, topology) })
	}
}

func passRoundAndFilm(t *testing.T, topology p2p.Topology) {
	tb := newTableWith(t, p2p.Conditions{Delay: 100 * ms, Jitter: 30 * ms, Loss: 0.1}, 3, topology)
	e := tb.spawn(tb.peers[0], free, ball{Speed: 1})
	tb.Run(time.Second)
	var films []*[]float64
	for _, p := range tb.peers {
		films = append(films, p.film(e))
	}
	for n := range 150 {
		tb.ok(tb.peers[(n+1)%3].Request(e))
		tb.Run(time.Second)
	}
	for i, steps := range films {
		if least := slices.Min(*steps); least < -0.1 {
			t.Errorf("peer %d drew a step of %.2f", i, least)
		}
	}
}

func TestAnOwnerAndItsSuccessorCanLeaveTogether(t *testing.T) {
	for gap := -210 * ms; gap < 300*ms; gap += 30 * ms {
		t.Run(fmt.Sprint(gap), func(t *testing.T) {
			tb := newTable(t, clean, 3)
			first, second, last := tb.peers[1], tb.peers[0], tb.peers[2]
			released := tb.spawn(first, handoff.Terms{}, ball{Plan: "secret"})
			inherited := tb.spawn(first, handoff.Terms{Orphan: handoff.Inherit}, ball{Plan: "secret"})
			tb.Run(time.Second)
			closings := map[*peer]*p2p.Closing{}
			leave := func(p *peer) {
				if p == tb.peers[1] {
					tb.ok(p.Release(released))
				}
				closings[p] = p.BeginClose()
			}
			if gap < 0 {
				first, second = second, first
			}
			leave(first)
			tb.Run(gap.Abs())
			leave(second)
			tb.Run(5 * time.Second)
			for _, closing := range closings {
				if done, err := closing.Poll(); !done || err != nil {
					t.Errorf("done: %v, with %v", done, err)
				}
			}
			kept := []replica.Entity{inherited}
			if gap < 200*ms { // after that the host has it, and it ends with its owner as its terms say
				kept = append(kept, released)
			}
			for _, e := range kept {
				if tb.agree(e, 2, last); last.ball(e).Plan != "secret" {
					t.Errorf("the survivor has %+v", last.ball(e))
				}
			}
		})
	}
}

func TestAnEventOfAnEntityThatIsSpawnedJustBeforeCloseComesOnce(t *testing.T) {
	tb := newTable(t, clean, 3)
	p := tb.peers[1]
	for _, orphan := range []handoff.Orphan{handoff.Despawn, handoff.Inherit} {
		e := must(p.Spawn(replica.Spawn{}, handoff.Terms{Orphan: orphan}))
		tb.ok(balls.Set(p.w, e, ball{}))
		tb.ok(balls.Emit(p.w, e, "Sounds", []byte("bye")))
	}
	tb.ok(p.Close())
	tb.Run(time.Second)
	if len(tb.peers[0].sounds) != 2 || len(tb.peers[2].sounds) != 2 {
		t.Errorf("the others heard %q and %q", tb.peers[0].sounds, tb.peers[2].sounds)
	}
}

func TestAnOrphanIsNotDrawnBackwards(t *testing.T) {
	tb := newTable(t, clean, 3)
	e := tb.spawn(tb.peers[1], free, ball{Speed: 1})
	tb.Run(time.Second)
	films := []*[]float64{tb.peers[0].film(e), tb.peers[2].film(e)}
	tb.peers[1].Kill()
	tb.Run(3 * time.Second)
	for _, steps := range films {
		if least, last := slices.Min(*steps), (*steps)[len(*steps)-1]; least < -0.1 || last < 0.5 {
			t.Errorf("steps of %.2f at least, and %.2f at last", least, last)
		}
	}
}
