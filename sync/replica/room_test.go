package replica_test

import (
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

var far = p2p.Conditions{Delay: 50 * ms}

func TestNoRateOrDelayCostsACorrection(t *testing.T) {
	for name, s := range map[string]setup{
		"few sends":    {Conditions: far, Options: replica.Options{SendRate: 5}},
		"slow host":    {Conditions: far, frames: [3]time.Duration{50 * ms}},
		"slow clients": {Conditions: far, frames: [3]time.Duration{0, 33 * ms, 50 * ms}},
		"240 Hz":       {Conditions: p2p.Conditions{Delay: 200 * ms, Loss: 0.05}, rate: 240, seed: 1},
		"jitter":       {Conditions: p2p.Conditions{Delay: 50 * ms, Jitter: 20 * ms, Loss: 0.05}},
		"no delay":     {},
	} {
		t.Run(name, func(t *testing.T) {
			k := newTrack(t, s)
			k.zigzag()
			k.watch()
			if k.Run(5 * time.Second); k.runners[1].corrections()+k.runners[2].corrections() > 0 {
				t.Errorf("%d and %d corrections", k.runners[1].corrections(), k.runners[2].corrections())
			}
			k.agree(k.runners...)
		})
	}
}

// running is a track on which every body moves by 1 a tick.
func running(t *testing.T) (k *track, host, a, b *runner) {
	k = newTrack(t, setup{Conditions: far})
	k.press(4)
	k.Run(time.Second)
	k.watch()
	return k, k.runners[0], k.runners[1], k.runners[2]
}

func (k *track) drewSteps(r *runner, least, most float64) {
	k.t.Helper()
	if r.least < least || r.most > most {
		k.t.Errorf("peer %d drew steps from %.2f to %.2f, want from %v to %v", r.Room.Peer(), r.least, r.most, least, most)
	}
}

func TestOneGamesHitchDisturbsNoOther(t *testing.T) {
	for _, hitch := range []time.Duration{70 * ms, 300 * ms} {
		for who := range 2 {
			k, _, _, b := running(t)
			k.runners[who].Freeze(hitch)
			if k.Run(2 * time.Second); b.corrections() > 0 {
				t.Errorf("a hitch of %v on peer %d cost another %d corrections", hitch, who, b.corrections())
			}
			k.drewSteps(b, 0, 2.1)
		}
	}
}

func TestAPredictionIsBlendedAfterItsGameHasStoodStill(t *testing.T) {
	k, _, a, _ := running(t)
	a.Freeze(2 * time.Second)
	k.Run(4 * time.Second)
	k.drewSteps(a, 0, 6)
	k.agree(k.runners...)
}

func TestAPredictionKeepsUpWithItsComponents(t *testing.T) {
	k, host, a, _ := running(t)
	told := 0
	a.game = func() {
		for _, c := range a.w.Changes() {
			if s, has := sheets.Get(a.w, c.Entity); has != (c.Kind == replica.Added) || has && s.A != 7 {
				t.Errorf("after %+v, Get gives %+v, %v", c, s, has)
			}
			told++
		}
	}
	k.ok(sheets.Set(host.w, a.own, sheet{A: 7}))
	k.Run(time.Second)
	k.ok(sheets.Remove(host.w, a.own))
	if k.Run(time.Second); told != 2 {
		t.Errorf("%d changes", told)
	}
	k.drewSteps(a, 0.9, 1.1)
}

func TestAMatchedSpawnHasTheOwnersComponents(t *testing.T) {
	k, _, a, _ := running(t)
	fires, matched := a.w.Tick()+30, false
	for _, r := range k.runners {
		r.rule = func(step *replica.Step, e replica.Entity) {
			if e == a.own && step.Tick == fires {
				shot := must(step.Spawn(e, 1))
				if k.ok(bodies.Set(r.w, shot, body{})); !step.Predicted {
					k.ok(sheets.Set(r.w, shot, sheet{A: 7}))
				}
			}
		}
	}
	a.game = func() {
		for _, c := range a.w.Changes() {
			s, _ := sheets.Get(a.w, c.Entity)
			matched = c.Kind == replica.Matched && s.A == 7
		}
	}
	if k.Run(time.Second); !matched {
		t.Error("it was not matched, or lacked the component")
	}
}

func TestAnEntityThatIsNoLongerPredictedIsNotSteppedAgain(t *testing.T) {
	k, host, a, _ := running(t)
	a.rule = func(step *replica.Step, e replica.Entity) {
		if step.Replay {
			k.ok(a.w.SetMode(e, replica.Raw))
			a.rule = nil
		}
	}
	k.ok(bodies.Set(host.w, a.own, body{}))
	k.Run(time.Second) // update fails if it is offered what it cannot set
	k.agree(k.runners...)
}

func TestTheNextHostBlendsItsOwnPredictionAway(t *testing.T) {
	k, host, a, b := running(t)
	host.Kill()
	k.Run(3 * time.Second)
	k.drewSteps(a, -8, 2)
	k.drewSteps(b, -8, 2)
	k.agree(a, b)
}

func TestAnOwnerThatGetsNoInputsStillCorrectsItsPredictors(t *testing.T) {
	k, _, a, b := running(t)
	crate, pushes := must(b.w.Spawn(replica.Spawn{})), 5
	k.ok(bodies.Set(b.w, crate, body{}))
	k.Run(time.Second)
	k.ok(a.w.SetMode(crate, replica.Predicted))
	a.rule = func(step *replica.Step, e replica.Entity) {
		if e == crate && !step.Replay && pushes > 0 {
			pushes--
			k.ok(bodies.Set(a.w, e, body{At: replica.Vec2{X: 9}}))
		}
	}
	k.Run(time.Second)
	if got, _ := bodies.Get(a.w, crate); got.At.X != 0 || pushes > 0 {
		t.Errorf("the crate has never moved, and is predicted at %v", got.At.X)
	}
}

func TestAKeyThatIsAlwaysInUseKeepsNoOtherAlive(t *testing.T) {
	k, host, a, _ := running(t)
	var fires int
	for _, r := range k.runners {
		r.rule = func(step *replica.Step, e replica.Entity) {
			if e == host.own && step.Tick%60 == 0 {
				must(step.Spawn(e, 0))
			} else if e == a.own && step.Tick == fires {
				k.ok(bodies.Set(r.w, must(step.Spawn(e, 1)), body{}))
			}
		}
	}
	matched := 0
	a.game = func() {
		for _, c := range a.w.Changes() {
			if c.Kind == replica.Matched {
				matched++
			}
		}
	}
	for range 2 {
		fires = a.w.Tick() + 120
		k.Run(6 * time.Second)
	}
	if matched != 2 {
		t.Errorf("%d of 2 spawns were predicted", matched)
	}
}
