package replica_test

import (
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/sync/replica"
)

type prop struct {
	At    replica.Vec2 `replica:"min=1,max=9,precision=0.1,smooth"`
	Turn  replica.Quat
	Big   int64
	Name  string `replica:"maxlen=8"`
	Parts []int8
	Words []string
	Rings replica.Events
}

var (
	props     = &replica.Schema{}
	theProp   = must(replica.Register[prop](props, "prop"))
	theMarker = must(replica.Register[struct{ On bool }](props, "marker"))
)

func propWorld(self replica.Peer) *replica.Driver {
	return must(replica.NewDriver(replica.Config{Schema: props, TickRate: 60, Self: self}))
}

// someScenes returns a whole one and those that follow it.
func someScenes(t testing.TB) (scenes [][]byte) {
	d := propWorld(replica.Peer{Space: 1})
	d.SetHost(0)
	w, camera := d.World(), replica.NewCamera(d)
	e := must(w.Spawn(replica.Spawn{}))
	value := prop{At: replica.Vec2{X: 2, Y: 3}, Big: -5, Name: "box", Parts: []int8{-1}, Words: []string{"a"}}
	for i, act := range []func() error{
		func() error { return theProp.Set(w, e, value) },
		func() error { return theProp.Emit(w, e, "Rings", []byte("ding")) },
		func() error { return w.Send(replica.To(0), replica.Message{Data: []byte("hi")}) },
		func() error { return theMarker.SetSingleton(w, struct{ On bool }{true}) },
		func() error { return w.Despawn(e) },
	} {
		d.Begin(time.Duration(i)*time.Second/60, 1)
		if err := act(); err != nil {
			t.Fatal(err)
		}
		d.Flush(time.Duration(i) * time.Second / 60)
		scenes = append(scenes, slices.Clone(camera.Capture(i == 0)))
	}
	if again := camera.Capture(false); again != nil {
		t.Errorf("a world at rest gave the scene %x", again)
	}
	return scenes
}

// FuzzStage demands that whatever a stage takes leaves values that a game could have set.
func FuzzStage(f *testing.F) {
	scenes := someScenes(f)
	for _, scene := range scenes {
		f.Add(scenes[0], scene, false)
		f.Add(scene, scenes[0], true)
	}
	f.Fuzz(func(t *testing.T, first, second []byte, quiet bool) {
		d := propWorld(replica.Viewer)
		w, stage := d.World(), replica.NewStage(d)
		for i, scene := range [][]byte{first, second, first} {
			err := stage.Show(scene, i, i != 1, quiet)
			if !quiet || i > 0 || err != nil {
				stage.Present(i, 0.5)
				d.Begin(0, 1)
			}
			all := slices.Collect(w.Entities())
			for _, c := range w.Changes() {
				all = append(all, c.Entity)
			}
			theMarker.Singleton(w)
			for _, e := range all {
				theProp.Draw(w, e)
				if value, ok := theProp.Get(w, e); ok && theProp.Check(value) != nil {
					t.Fatalf("entity %x has %+v", e, value)
				}
			}
			if err != nil {
				return
			}
		}
	})
}

func TestAStageRefusesEveryCutScene(t *testing.T) {
	whole := someScenes(t)[0]
	for n := range len(whole) + 1 {
		const withoutEntities = 2
		err := replica.NewStage(propWorld(replica.Viewer)).Show(whole[:n], 0, true, false)
		if (err == nil) != (n == len(whole) || n == withoutEntities) {
			t.Errorf("%d of %d bytes: %v", n, len(whole), err)
		}
	}
}

// BenchmarkCamera is the cost of recording a tick of 1,000 entities that all move.
func BenchmarkCamera(b *testing.B) {
	d := propWorld(replica.Peer{Space: 1})
	w, camera := d.World(), replica.NewCamera(d)
	var all []replica.Entity
	for range 1000 {
		all = append(all, must(w.Spawn(replica.Spawn{})))
	}
	bytes := 0
	for n := 0; b.Loop(); n++ {
		b.StopTimer()
		for _, e := range all {
			_ = theProp.Set(w, e, prop{At: replica.Vec2{X: float64(1 + n%8), Y: float64(1 + n%7)}}) // it is in range
		}
		b.StartTimer()
		bytes = len(camera.Capture(false))
	}
	b.ReportMetric(float64(bytes), "B/scene")
}
