package replica_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/internal/vector"
	"github.com/tandem/tandem/sync/replica"
)

// specimen has a field of each kind, and belongs to the vectors.
type specimen struct {
	On     bool
	Small  uint8
	Wide   int64
	Speed  float64            `replica:"min=-8,max=8,precision=0.25"`
	Flat   replica.Vec2       `replica:"min=-64,max=64,precision=0.5"`
	At     replica.Vec3       `replica:"min=-512,max=512,precision=0.125,tolerance=0.5,smooth"`
	Facing replica.PackedQuat `replica:"bits=9"`
	Name   string             `replica:"maxlen=16"`
	Blob   []byte             `replica:"maxlen=16"`
	List   []int16            `replica:"maxlen=4"`
	Target replica.Entity
	Shots  replica.Events `replica:"maxlen=8"`
	Ammo   uint8          `replica:"private"`
	Aim    int8           `replica:"toowner"`
}

func specimenAt(tick int) specimen {
	x := float64(tick)
	return specimen{
		On: tick%2 == 0, Small: uint8(tick / 4), Wide: int64(tick/5) << 40, Speed: 1.25, Flat: replica.Vec2{X: 1, Y: x}, At: replica.Vec3{X: x, Y: x * x / 8, Z: -2},
		Facing: replica.PackedQuat{Largest: 3, A: uint16(tick / 6), B: 255, C: 300}, Name: fmt.Sprint("name ", tick/7), Blob: []byte{1, byte(tick / 8)},
		List: []int16{-1, int16(tick / 9)}, Target: 1<<32 | 2, Ammo: 9,
	}
}

// playScript has peer 0 own two entities, of which peer 1 controls one. It gives the peers what was
// recorded, or without that each other's packets, and returns what they were told.
func playScript(t *testing.T, recorded *vector.Transcript) (sent *vector.Transcript, told []string) {
	const ticks, moving = 30, 16
	var (
		schema        replica.Schema
		worlds        [2]*replica.World
		tick          int
		entity, child replica.Entity
	)
	specimens := must(replica.Register[specimen](&schema, "specimen"))
	ok := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	if sent = new(vector.Transcript); recorded == nil {
		recorded = sent
	}
	for self := range worlds {
		w := must(replica.NewWorld(replica.Config{Schema: &schema, Self: replica.Peer{Number: self, Space: uint32(self + 1)}, TickRate: 60,
			Send: func(_ int, packet []byte) { sent.Add(tick, self, packet) }}))
		w.SetHost(0)
		w.AddPeer(replica.Peer{Number: 1 - self, Space: uint32(2 - self)})
		worlds[self] = w
	}
	owner, guest := worlds[0], worlds[1]
	for tick = range ticks {
		now := time.Second + time.Duration(tick)*time.Second/60
		for self, w := range worlds {
			for _, packet := range recorded.Sent(tick-2, 1-self) {
				w.Receive(now, 1-self, packet)
			}
			w.Begin(now, 1)
			for _, c := range w.Changes() {
				told = append(told, fmt.Sprintf("%s %x", c.Kind, uint64(c.Entity)))
			}
			for _, m := range w.Messages() {
				told = append(told, fmt.Sprintf("%s on %d about %x", m.Data, m.Channel, uint64(m.About)))
			}
			for _, e := range w.Events() {
				told = append(told, string(e.Data))
			}
		}
		switch tick {
		case 0:
			entity = must(owner.Spawn(replica.Spawn{}))
			child = must(owner.Spawn(replica.Spawn{Parent: entity}))
			ok(owner.SetController(entity, 1))
		case 4, 5, 6:
			ok(owner.Send(replica.ToOthers(), replica.Message{Channel: replica.Channel(tick - 4), About: entity, Data: []byte("hello")}), guest.SetInputs([]byte{7, byte(tick)}))
		case 8:
			ok(specimens.Emit(owner, entity, "Shots", []byte("bang")))
		case 12:
			ok(owner.Despawn(child))
		case 22:
			aimed, _ := specimens.Get(guest, entity)
			aimed.Aim = -5
			ok(specimens.Set(guest, entity, aimed))
		}
		if tick <= moving {
			ok(specimens.Set(owner, entity, specimenAt(tick)))
		}
		owner.Flush(now)
		guest.Flush(now)
	}
	want := specimenAt(moving)
	want.Aim = -5
	for self, w := range worlds {
		if got, _ := specimens.Get(w, entity); !reflect.DeepEqual(got, want) || w.Stats().Malformed > 0 {
			t.Errorf("peer %d has %+v, and %+v", self, got, w.Stats())
		}
	}
	return sent, told
}

func TestTranscriptVector(t *testing.T) {
	sent, _ := playScript(t, nil)
	recorded := vector.Transcript(vector.PinAll(t, "transcript: a spawn, values of each kind, messages, inputs, an event, a despawn and a write to the owner", *sent))
	want := []string{
		"spawned 100000001", "spawned 100000002", "hello on 0 about 100000001", "hello on 1 about 100000001", "hello on 2 about 100000001", "bang", "despawned 100000002",
	}
	if _, told := playScript(t, &recorded); !slices.Equal(told, want) {
		t.Errorf("the peers were told %#v", told)
	}
}

// A game that is built again on a later release must still match those that were shipped.
func TestFingerprintVector(t *testing.T) {
	var schema replica.Schema
	must(replica.Register[specimen](&schema, "specimen"))
	vector.JSON(t, "the spec of specimen, which is hashed", schema.Specs()[0])
	vector.JSON(t, "its part of a fingerprint", schema.Fingerprint()[0])
}
