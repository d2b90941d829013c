package p2p_test

import (
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

// mash counts the presses of each seat's first button, and the times that its second is let go.
type mash [3]struct {
	Tap, Hold       p2p.ButtonState
	Presses, Lapses uint16
}

func (m *mash) Save(buf []byte) []byte {
	buf, _ = binary.Append(buf, binary.BigEndian, m)
	return buf
}

func (m *mash) Load(state []byte) error {
	_, err := binary.Decode(state, binary.BigEndian, m)
	return err
}

func (m *mash) Step(step p2p.Step) {
	for seat, input := range step.Inputs {
		s := &m[seat]
		held := s.Hold.Held()
		s.Tap.Update(input, 0)
		s.Hold.Update(input, 1)
		if s.Tap.Pressed() || s.Hold.Pressed() {
			s.Presses++
		}
		if held && !s.Hold.Held() {
			s.Lapses++
		}
	}
}

// masher holds one button from the outset, and taps the other as often as it is told to.
type masher struct {
	*p2ptest.Peer
	game      mash
	tick      p2p.Tick
	tap, hold p2p.Button
	owed      int  // taps, made while the match is on
	restless  bool // it also taps while it is not
}

// newMasher calls Advance after each of the gaps in turn.
func newMasher(t *testing.T, peer *p2ptest.Peer, err error, gaps ...time.Duration) *masher {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	m, calls := &masher{Peer: peer, tap: 40}, 0
	m.hold.Set(true)
	var last time.Duration
	m.Loop(func() time.Duration {
		on := m.tick.Status == p2p.Playing || m.tick.Status == p2p.Stalled
		if on && m.owed > 0 && last <= 0 {
			m.tap.Tap()
			m.owed, last = m.owed-1, 70*ms
		} else if !on && m.restless {
			m.tap.Tap()
		}
		m.tick, err = m.Advance(&m.game, []byte{byte(m.tap), byte(m.hold)})
		if err != nil {
			return -1
		}
		for _, e := range m.tick.Events {
			if e.Type == p2p.Finished {
				m.game = mash{}
			}
		}
		calls++
		gap := gaps[calls%len(gaps)]
		last -= gap
		return gap
	})
	return m
}

func TestEachPressCountsOnce(t *testing.T) {
	bad := p2p.Conditions{Delay: 60 * ms, Jitter: 20 * ms, Loss: 0.1, BurstLoss: 0.03}
	for name, gaps := range map[string][]time.Duration{
		"30": {time.Second / 30}, "50": {20 * ms}, "144": {time.Second / 144}, "bursts": {ms, ms, ms, 64 * ms},
	} {
		for i, rules := range []p2p.Rules{
			{Topology: p2p.Mesh}, {Topology: p2p.Mesh, InputDelay: p2p.None}, {Topology: p2p.Mesh, Window: p2p.None},
			{Topology: p2p.Served}, {Topology: p2p.Served, Window: p2p.None, InputDelay: 1}, {Topology: p2p.Served, Window: 2, InputDelay: p2p.None},
		} {
			t.Run(fmt.Sprint(name, "/", i), func(t *testing.T) {
				net, rng := p2ptest.New(uint64(i), bad), rand.New(rand.NewPCG(1, uint64(i)))
				peer, err := net.Host(p2ptest.Machine{}, options, rules)
				host := newMasher(t, peer, err, time.Second/60)
				peer, err = net.Join(p2ptest.Machine{}, p2p.Options{Game: options.Game, RunAhead: 2}, host.Code())
				guest := newMasher(t, peer, err, gaps...)
				host.owed, host.restless, guest.owed, guest.restless = 50, true, 50, true
				net.RunUntil(func() bool { return guest.owed < 45 }, 10*time.Second)
				for range 5 {
					host.Freeze(300 * ms)
					if err := guest.SetInputDelay(1 + rng.IntN(12)); err != nil {
						t.Fatal(err)
					}
					net.Run(time.Second)
				}
				net.Run(5 * time.Second)
				for _, m := range []*masher{host, guest} {
					for seat, s := range m.game[:2] {
						if s.Presses != 50 || s.Lapses > 0 || !s.Hold.Held() {
							t.Errorf("peer %d counts %d of seat %d's 50 presses, and %d lapses", m.Room.Peer(), s.Presses, seat, s.Lapses)
						}
					}
				}
			})
		}
	}
}

func TestNoPressIsMadeUp(t *testing.T) {
	for _, topology := range topologies {
		net := p2ptest.New(1, clean)
		peer, err := net.Host(p2ptest.Machine{}, options, p2p.Rules{Players: 3, Topology: topology})
		host := newMasher(t, peer, err, time.Second/60)
		join := func(identity byte) *masher {
			key := ed25519.NewKeyFromSeed(append(make([]byte, ed25519.SeedSize-1), identity))
			peer, err := net.Join(p2ptest.Machine{}, p2p.Options{Game: options.Game, Identity: key}, host.Code())
			m := newMasher(t, peer, err, time.Second/60)
			m.tap += p2p.Button(2 * (net.Now() / time.Second))
			return m
		}
		other, guest := join(1), join(2)
		want := uint16(0)
		check := func(after string) {
			t.Helper()
			net.Run(3 * time.Second)
			guest.owed, want = 3, want+3
			net.Run(time.Second)
			if got := host.game[2].Presses; got != want {
				t.Fatalf("%s: after %s there are %d presses, want %d", topology, after, got, want)
			}
		}
		check("the start")

		guest.Freeze(2 * time.Second)
		net.Run(1900 * ms)
		guest.restless, guest.tick = true, p2p.Tick{Status: p2p.Playing}
		net.RunUntil(func() bool { return guest.tick.Status == p2p.CatchingUp }, time.Second)
		check("an absence")

		guest.Kill()
		guest = join(2)
		check("a restart")

		// In a pause, the seat passes from one player to the next with no frame between them.
		err = host.Hold()
		net.Run(time.Second)
		err = errors.Join(err, guest.Close())
		net.Run(time.Second)
		guest = join(3)
		net.Run(2 * time.Second)
		err = errors.Join(err, host.Resume())
		check("a change of player")

		err = errors.Join(err, host.Finish(0))
		net.Run(time.Second)
		guest.restless, want = true, 0
		net.Run(time.Second)
		err = errors.Join(err, host.SetReady(true), other.SetReady(true), guest.SetReady(true))
		check("a rematch")
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestPressesDriveAnEntity(t *testing.T) {
	type gun struct {
		Trigger p2p.ButtonState
		Shots   uint16
	}
	for _, rate := range []time.Duration{30, 50, 144} {
		o := p2p.Options{Game: options.Game, Schema: new(replica.Schema)}
		guns, err := replica.Register[gun](o.Schema, "gun")
		if err != nil {
			t.Fatal(err)
		}
		net := p2ptest.New(1, p2p.Conditions{Delay: 50 * ms, Jitter: 30 * ms, Loss: 0.2})
		host, err := net.Host(p2ptest.Machine{}, o, p2p.Rules{NoRollback: true})
		if err != nil {
			t.Fatal(err)
		}
		guest, err := net.Join(p2ptest.Machine{}, o, host.Code())
		if err != nil {
			t.Fatal(err)
		}
		trigger := p2p.Button(20)
		for _, p := range []*p2ptest.Peer{host, guest} {
			p.Loop(func() time.Duration {
				_, failure := p.Advance(nil, []byte{byte(trigger)})
				for step := range p.World().Steps() {
					for _, e := range step.Entities {
						g, _ := guns.Get(p.World(), e)
						g.Trigger.Update(step.Input(e), 0)
						if g.Trigger.Pressed() {
							g.Shots++
						}
						failure = errors.Join(failure, guns.Set(p.World(), e, g))
					}
				}
				p.Flush()
				err = errors.Join(err, failure)
				return time.Second / rate
			})
		}
		net.Run(3 * time.Second)
		e, failure := host.World().Spawn(replica.Spawn{})
		err = errors.Join(err, failure, guns.Set(host.World(), e, gun{}), host.World().SetController(e, guest.Peer()))
		net.Run(2 * time.Second)
		err = errors.Join(err, guest.World().SetMode(e, replica.Predicted))
		for range 50 {
			trigger.Tap()
			net.Run(70 * ms)
		}
		net.Run(2 * time.Second)
		for _, p := range []*p2ptest.Peer{host, guest} {
			if g, _ := guns.Get(p.World(), e); g.Shots != 50 || err != nil {
				t.Errorf("at %d frames a second, peer %d counts %d of 50 presses: %v", rate, p.Peer(), g.Shots, err)
			}
		}
	}
}
