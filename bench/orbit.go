package main

import (
	"math"
	"slices"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

const (
	orbitRadius, orbitTicks = 100, 240
	orbitStep               = 2 * math.Pi * orbitRadius / orbitTicks
	// holdTicks is how many ticks the others leave a body with its owner.
	holdTicks = 20
)

// satellite goes round a circle. Its owner works from its state and not from the clock, so a
// handoff that lost or repeated a tick would show.
type satellite struct {
	At    replica.Vec2 `replica:"min=-128,max=128,precision=0.001,smooth"`
	Phase uint8
	Turn  int32 // counts the snatches, so that the newest copy can be told
}

var (
	orbitSchema   = &replica.Schema{}
	satellites, _ = replica.Register[satellite](orbitSchema, "satellite") // if that failed, nothing would run
)

func onOrbit(phase float64) replica.Vec2 {
	sin, cos := math.Sincos(2 * math.Pi * phase / orbitTicks)
	return replica.Vec2{X: orbitRadius * cos, Y: orbitRadius * sin}
}

func fly(w *replica.World, e replica.Entity) error {
	s, _ := satellites.Get(w, e)
	due := w.Due(e)
	if due == 0 {
		return nil
	}
	s.Phase = uint8((int(s.Phase) + due) % orbitTicks)
	s.At = onOrbit(float64(s.Phase))
	return satellites.Set(w, e, s)
}

// passer is one of two peers that take a satellite from each other.
type passer struct {
	*p2ptest.Peer
	waited, taken int
	asked         time.Duration
	grants        []time.Duration
}

// request takes the satellite by a handoff.
func (p *passer) request(now time.Duration, ticks int) error {
	w, owners := p.World(), p.Owners()
	if slices.ContainsFunc(owners.Notices(), func(n handoff.Notice) bool { return n.State == handoff.Transferred && n.To == p.Room.Peer() }) {
		p.taken++
		p.grants = append(p.grants, now-p.asked)
	}
	for e := range w.Entities() {
		if status, _ := owners.Status(e); status.Writable {
			p.waited = 0
		} else {
			p.waited += ticks
			if p.waited >= holdTicks {
				p.asked = now
				if owners.Request(e) != nil {
					return replica.ErrNoEntity
				}
			}
		}
		return fly(w, e)
	}
	return nil
}

// snatch takes it as systems without a cutover do: the taker goes on from the newest state that it
// has, under a higher number, and the owner stops when it sees that.
func (p *passer) snatch(_ time.Duration, ticks int) error {
	w := p.World()
	newest, s := latest(w)
	for e := range w.Entities() {
		if info, _ := w.Info(e); info.Owner == p.Room.Peer() && e != newest {
			return w.Despawn(e)
		} else if info.Owner == p.Room.Peer() {
			p.waited = 0
			return fly(w, e)
		}
	}
	p.waited += ticks
	if p.waited < holdTicks || newest == 0 {
		return nil
	}
	e, err := w.Spawn(replica.Spawn{})
	p.taken++
	s.Turn++
	if err != nil {
		return err
	}
	return satellites.Set(w, e, s)
}

func latest(w *replica.World) (newest replica.Entity, value satellite) {
	for e, s := range satellites.All(w) {
		if newest == 0 || s.Turn > value.Turn {
			newest, value = e, s
		}
	}
	return newest, value
}

// viewer judges what a third peer draws.
type viewer struct {
	frames, missing, backward int
	// worst is the largest distance from where the satellite would be if it were drawn with a constant delay.
	// jolt is the largest from where the last frame should have led. Both are in units of one tick's travel.
	worst, jolt float64

	phase, expected float64
	begun           bool
}

func (v *viewer) watch(w *replica.World, ticks int) {
	e, newest := latest(w)
	s, ok := satellites.Draw(w, e)
	if e == 0 {
		s.At = onOrbit(v.phase) // a game would leave it where it was
	} else if !ok {
		s = newest
	}
	phase := math.Atan2(s.At.Y, s.At.X) / (2 * math.Pi) * orbitTicks
	off := func(phase float64) float64 {
		want := onOrbit(phase)
		return math.Hypot(s.At.X-want.X, s.At.Y-want.Y) / orbitStep
	}
	if !v.begun {
		v.begun, v.phase, v.expected = ok, phase, phase
		return
	}
	v.frames++
	v.expected += float64(ticks)
	switch step := math.Remainder(phase-v.phase, orbitTicks); {
	case !ok || math.Abs(step) < 0.01:
		v.missing++
	case step < 0:
		v.backward++
	}
	v.worst, v.jolt = max(v.worst, off(v.expected)), max(v.jolt, off(v.phase+float64(ticks)))
	// The constant delay is the mean of the last second or so.
	v.phase, v.expected = phase, v.expected+math.Remainder(phase-v.expected, orbitTicks)/60
}

type orbitRun struct {
	viewer
	handoffs int
	grants   []time.Duration
}

// runOrbit lets two guests take turns with a satellite, or one keep it if take is nil, until done.
func runOrbit(seed uint64, take func(*passer, time.Duration, int) error, done func(*orbitRun) bool) (*orbitRun, error) {
	s, err := newStage(seed, handoffLink, 3, p2p.Options{Schema: orbitSchema})
	if err != nil {
		return nil, err
	}
	var run orbitRun
	passers := []*passer{{Peer: s.peers[1]}, {Peer: s.peers[2]}}
	e, err := passers[0].Owners().Spawn(replica.Spawn{}, handoff.Terms{Policy: handoff.Free})
	if err != nil {
		return nil, err
	}
	s.err = satellites.Set(passers[0].World(), e, satellite{At: onOrbit(0)})
	for i, p := range passers {
		s.games[1+i] = func(tick p2p.Tick) error {
			if take == nil {
				return fly(p.World(), e)
			}
			return take(p, s.Now(), tick.Ticks)
		}
	}
	s.Run(5 * time.Second) // for the viewer to learn the jitter of both
	passers[0].taken = 0
	passers[1].taken = 0
	s.games[0] = func(tick p2p.Tick) error {
		run.handoffs = passers[0].taken + passers[1].taken
		if tick.Ticks > 0 {
			run.watch(s.peers[0].World(), tick.Ticks)
		}
		return nil
	}
	_, err = s.until(24*time.Hour, func() bool { return done(&run) })
	run.grants = append(passers[0].grants, passers[1].grants...)
	return &run, err
}
