// These run on one goroutine, and the race detector's own memory would break the cap.

//go:build !race

package p2ptest_test

import (
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/tokenwire"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

const misbehaved = "misbehaved"

var setups = map[string]p2p.Rules{
	"mesh":            {Players: 3, Topology: p2p.Mesh},
	"served":          {Players: 4, Topology: p2p.Served},
	"entities":        {Players: 4, NoRollback: true},
	"served entities": {Players: 3, NoRollback: true, Topology: p2p.Served},
}

func (r *room) honest() []*member {
	return slices.DeleteFunc(slices.Clone(r.members), func(m *member) bool { return m == r.rogue })
}

// removed demands that the rogue alone go, well before any timeout, and that the rest play on.
func (r *room) removed() {
	r.t.Helper()
	gone := func(m *member) []p2p.Event { return m.saw(p2p.Left, p2p.SpectatorLeft) }
	r.RunUntil(func() bool {
		return !slices.ContainsFunc(r.honest(), func(m *member) bool { return len(gone(m)) == 0 })
	}, 2*time.Second)
	r.Run(300 * time.Millisecond)
	r.playOn(r.honest())
	for _, m := range r.honest() {
		if left := gone(m); len(left) != 1 || left[0].Peer != r.rogue.Room.Peer() || left[0].Reason != misbehaved {
			r.t.Fatalf("peer %d saw these leave: %+v", m.Room.Peer(), left)
		}
	}
}

// stayed demands that everyone play on.
func (r *room) stayed() {
	r.t.Helper()
	r.Run(500 * time.Millisecond)
	r.playOn(r.members)
	for _, m := range r.members {
		if events := m.saw(p2p.Left, p2p.Absent, p2p.HostChanged); len(events) > 0 {
			r.t.Fatalf("peer %d saw %+v", m.Room.Peer(), events)
		}
	}
}

func (r *room) forge(n nonsense, victims ...*member) {
	for _, victim := range victims {
		n.send(forger{r.rogue, victim})
	}
}

// each runs a test for each kind in each setup that suits it.
func each(t *testing.T, kinds []nonsense, names []string, test func(*testing.T, p2p.Rules, nonsense)) {
	for _, name := range names {
		for _, n := range kinds {
			if rules := setups[name]; !rules.NoRollback || n.needs == anyMatch || n.needs == entities {
				t.Run(name+"/"+n.name, func(t *testing.T) { test(t, rules, n) })
			}
		}
	}
}

func TestAGuestThatSendsNonsenseIsRemoved(t *testing.T) {
	if !capped(t) {
		return
	}
	each(t, offences, []string{"mesh", "served", "entities", "served entities"}, func(t *testing.T, rules p2p.Rules, n nonsense) {
		r := newRoom(t, rules, 1)
		r.forge(n, r.honest()...)
		r.removed()
		if out := r.rogue.saw(p2p.Dismissed); len(out) != 1 || out[0].Reason != misbehaved {
			t.Errorf("it was told %+v", out)
		}
	})
}

func TestAHostThatSendsNonsenseIsReplaced(t *testing.T) {
	if !capped(t) {
		return
	}
	kinds := slices.DeleteFunc(slices.Clone(offences), func(n nonsense) bool { return n.needs == hostJudges })
	each(t, kinds, []string{"mesh", "served", "entities"}, func(t *testing.T, rules p2p.Rules, n nonsense) {
		r := newRoom(t, rules, 0)
		r.forge(n, r.honest()...)
		r.removed()
	})
}

func TestNonsenseForOneGuestOfTwoHarmsNobody(t *testing.T) {
	if !capped(t) {
		return
	}
	each(t, offences, []string{"mesh"}, func(t *testing.T, rules p2p.Rules, n nonsense) {
		r := newRoom(t, rules, 1)
		for range 3 {
			r.forge(n, r.members[2])
			r.Run(100 * time.Millisecond)
		}
		r.stayed()
	})
}

func TestWhatMayBeHonestRemovesNobody(t *testing.T) {
	each(t, oddities, []string{"mesh"}, func(t *testing.T, rules p2p.Rules, n nonsense) {
		r := newRoom(t, rules, 1)
		r.forge(n, r.honest()...)
		r.stayed()
		if tick := r.members[0].World().Tick(); tick >= tokenwire.MaxTick {
			t.Errorf("the world is at tick %d, the last", tick)
		}
	})
}

func TestItTakesMostOfTheOthersToConvict(t *testing.T) {
	r := newRoom(t, p2p.Rules{Players: 4}, 1)
	watcher := r.options()
	watcher.Spectate = true
	spectator := r.join(watcher)
	r.Run(time.Second)
	for _, liar := range []*member{r.rogue, r.rogue, spectator, r.members[2]} {
		forger{liar, r.members[0]}.say(`{"Accuse":%d}`, r.members[2].Machine().ID())
	}
	r.forge(offences[0], r.members[2])
	r.stayed()
	r.forge(offences[0], r.members[3])
	r.removed()
}

func TestAWitnessThatBecomesTheHostRemovesTheOffender(t *testing.T) {
	r := newRoom(t, setups["mesh"], 1)
	r.forge(offences[0], r.members[2])
	r.stayed()
	if err := r.members[0].HandOver(r.members[2].Room.Peer()); err != nil {
		t.Fatal(err)
	}
	r.removed()
}

func TestOneOfTwoPlaysOnAlone(t *testing.T) {
	for rogue := range 2 {
		r := newRoom(t, p2p.Rules{Players: 2}, rogue)
		r.forge(offences[0], r.honest()...)
		r.removed()
	}
}

func TestAnOffenderCannotComeBack(t *testing.T) {
	for _, rogue := range []int{0, 1, 3} { // the host, a guest and a spectator
		r := newRoom(t, setups["mesh"], min(rogue, 1))
		if o := r.options(); rogue == 3 {
			o.Spectate = true
			r.rogue = r.join(o)
			r.Run(time.Second)
		}
		r.forge(offences[0], r.honest()...)
		r.removed()
		r.rogue.Kill()
		if _, err := r.Join(p2ptest.Machine{}, r.rogue.options, r.members[2].Code()); !errors.Is(err, p2p.ErrRefused) {
			t.Errorf("member %d came back: %v", rogue, err)
		}
	}
}

func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func TestAHostsBombCostsAJoinerNoMemory(t *testing.T) {
	if !capped(t) {
		return
	}
	r := newRoom(t, setups["mesh"], 0)
	o := r.options()
	o.Spectate = true
	joiner := r.join(o)
	r.rogue.Freeze(400 * time.Millisecond) // so that its own answer comes too late
	r.Run(150 * time.Millisecond)
	before, f := allocated(), forger{r.rogue, joiner}
	f.say(`{"Offer":{"Transfer":1,"Size":%d}}`, 64<<20)
	f.chunk(1, zeros(8192, 17))
	r.Run(200 * time.Millisecond)
	if spent := allocated() - before; spent > 4<<20 || len(joiner.saw(p2p.Transfer)) != 1 {
		t.Errorf("%d bytes were allocated, and the joiner saw %+v", spent, joiner.saw(p2p.Transfer))
	}
	r.RunUntil(func() bool { return joiner.tick.Status == p2p.Ended }, 15*time.Second)
	if out := joiner.saw(p2p.Dismissed); len(out) != 1 || out[0].Reason != "broken" {
		t.Errorf("the joiner was told %+v", out)
	}
	r.playOn(r.members[:3])
}
