package replica_test

import (
	"math"
	"testing"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

// track is a whole room, in which each player predicts the body that it controls.
type track struct {
	*p2ptest.Network
	t       *testing.T
	setup   setup
	runners []*runner
}

type setup struct {
	p2p.Conditions
	replica.Options
	seed   uint64
	rate   int
	frames [3]time.Duration // between a peer's calls of Advance, if that is not as the room asks
}

type runner struct {
	*p2ptest.Peer
	w     *replica.World
	own   replica.Entity
	frame int
	pad   func() int8
	wait  func() time.Duration                // takes the place of Tick.Next
	game  func()                              // before Steps
	rule  func(*replica.Step, replica.Entity) // after each move

	drawn, least, most float64 // its own body, and the extremes of that's steps since watch
	before             replica.Stats
}

func newTrack(t *testing.T, s setup) *track {
	k := &track{Network: p2ptest.New(s.seed, s.Conditions), t: t, setup: s}
	for range 3 {
		k.join()
	}
	k.Run(3 * time.Second)
	for _, r := range k.runners {
		k.enter(k.runners[0], r)
	}
	k.Run(2 * time.Second)
	return k
}

func (k *track) ok(err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatal(err)
	}
}

func (k *track) enter(owner, r *runner) {
	r.own = must(owner.Owners().Spawn(replica.Spawn{}, handoff.Terms{Policy: handoff.Free, Orphan: handoff.Inherit}))
	k.ok(bodies.Set(owner.w, r.own, body{}))
	k.ok(owner.w.SetController(r.own, r.Room.Peer()))
}

func (k *track) join() *runner {
	r, options := &runner{pad: func() int8 { return 0 }}, p2p.Options{Game: "track/1", Schema: schema, Replication: k.setup.Options}
	if len(k.runners) == 0 {
		r.Peer = must(k.Host(p2ptest.Machine{}, options, p2p.Rules{Players: 4, MinPlayers: 3, NoRollback: true, TickRate: k.setup.rate}))
	} else {
		r.Peer = must(k.Join(p2ptest.Machine{}, options, k.runners[0].Code()))
	}
	frame := k.setup.frames[len(k.runners)%3]
	r.w, k.runners = r.World(), append(k.runners, r)
	r.Loop(func() time.Duration {
		tick, err := r.Advance(nil, []byte{byte(r.pad())})
		if err != nil || tick.Status == p2p.Ended {
			return -1
		}
		r.frame = tick.Frame
		k.update(r)
		if r.Flush(); frame > 0 {
			return frame
		}
		if r.wait != nil {
			return r.wait()
		}
		return tick.Next
	})
	return r
}

func (k *track) update(r *runner) {
	if r.game != nil {
		r.game()
	}
	_ = r.w.SetMode(r.own, replica.Predicted) // it may have yet to come
	for step := range r.w.Steps() {
		for _, e := range step.Entities {
			if b, ok := bodies.Get(r.w, e); ok && len(step.Input(e)) > 0 {
				b.At.X += float64(int8(step.Input(e)[0])) / 4
				k.ok(bodies.Set(r.w, e, b))
			}
			if r.rule != nil {
				r.rule(step, e)
			}
		}
	}
	if b, ok := bodies.Draw(r.w, r.own); ok {
		r.drawn, r.least, r.most = b.At.X, math.Min(r.least, b.At.X-r.drawn), math.Max(r.most, b.At.X-r.drawn)
	}
	if s := r.w.Stats(); s.Malformed > 0 {
		k.t.Fatalf("%+v", s)
	}
}

// press has everyone hold a pad. One of 4 moves a body by 1 a tick.
func (k *track) press(pad int8) {
	for _, r := range k.runners {
		r.pad = func() int8 { return pad }
	}
}

// zigzag has everyone run, stand and turn.
func (k *track) zigzag() {
	for _, r := range k.runners {
		r.pad = func() int8 { return [...]int8{4, 0, -4, 0, 0, 8, -8}[k.Now()/(130*ms)%7] }
	}
}

func (k *track) watch() {
	for _, r := range k.runners {
		r.least, r.most, r.before = math.Inf(1), math.Inf(-1), r.w.Stats()
	}
}

func (r *runner) corrections() int { return int(r.w.Stats().Corrections - r.before.Corrections) }

// agree brings the bodies to rest, and demands that these peers then have and draw them alike.
func (k *track) agree(runners ...*runner) {
	k.t.Helper()
	k.press(0)
	k.Run(3 * time.Second)
	for _, of := range runners {
		want, _ := bodies.Get(runners[0].w, of.own)
		for _, r := range runners {
			got, ok := bodies.Get(r.w, of.own)
			if drawn, _ := bodies.Draw(r.w, of.own); !ok || math.Abs(got.At.X-want.At.X) > 0.5 || math.Abs(drawn.At.X-want.At.X) > 0.5 {
				k.t.Errorf("peer %d has the body of %d at %v (%v) and draws %v, want %v", r.Room.Peer(), of.Room.Peer(), got.At.X, ok, drawn.At.X, want.At.X)
			}
		}
	}
}
