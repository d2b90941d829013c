package replica_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

const monkeySeeds = 12

// Whatever the games have done meanwhile, all peers end with the same entities in the same places.
func TestPredictionsConvergeAfterAnything(t *testing.T) {
	for seed := range uint64(monkeySeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 8))
			k := newTrack(t, setup{
				seed: seed, rate: pick(rng, 20, 60, 60, 240), frames: [3]time.Duration{pick(rng, 0, 0, 33*ms), pick(rng, 0, 7*ms, 40*ms)},
				Conditions: p2p.Conditions{Delay: pick(rng, 0, 30*ms, 100*ms), Jitter: pick(rng, 0, 20*ms), Loss: pick(rng, 0, 0.1)},
				Options: replica.Options{
					SendRate: pick(rng, 0, 10), Rewind: pick(rng, 0, 200*ms), MaxReplay: pick(rng, 0, 0, 80*ms),
					DrawOffset: pick(rng, 0, 50*ms), ShareInputs: pick(rng, true, false),
				},
			})
			firing := true
			for _, r := range k.runners {
				r.rule = func(step *replica.Step, e replica.Entity) {
					b, ok := bodies.Get(r.w, e)
					switch info, _ := r.w.Info(e); {
					case !ok:
					case info.Controller < 0 && b.At.Y >= 20:
						_ = step.Despawn(e) // a draft waits for its grant
					case info.Controller < 0:
						b.At.Y++
						k.ok(bodies.Set(r.w, e, b))
					case firing && step.Tick%8 == 0 && slices.Equal(step.Input(e), []byte{8}):
						if shot, err := step.Spawn(e, uint32(step.Tick)); err == nil { // a draft cannot
							k.ok(bodies.Set(r.w, shot, body{}))
						}
					}
				}
			}
			k.zigzag()
			for range 40 {
				k.meddle(rng)
				k.Run(time.Duration(rng.IntN(300)) * ms)
			}
			firing = false
			k.Run(3 * time.Second)
			k.agree(k.runners...)
			for i, r := range k.runners {
				if all := slices.Collect(r.w.Entities()); len(all) != len(k.runners) {
					t.Errorf("peer %d is left with %x", i, all)
				}
			}
		})
	}
}

func pick[T any](rng *rand.Rand, of ...T) T { return of[rng.IntN(len(of))] }

// meddle has one peer do something to one entity, which it may have no right to.
func (k *track) meddle(rng *rand.Rand) {
	r, other := pick(rng, k.runners...), pick(rng, k.runners...)
	e := pick(rng, append(slices.Collect(r.w.Entities()), other.own)...)
	switch rng.IntN(9) {
	case 0:
		_ = r.Owners().Request(e)
	case 1:
		_ = r.Owners().Give(other.Room.Peer(), e)
	case 2:
		_ = sheets.Set(r.w, e, sheet{A: rng.Int32(), Name: "x"})
	case 3:
		_ = sheets.Remove(r.w, e)
	case 4:
		_ = r.w.SetMode(e, pick(rng, replica.Predicted, replica.Predicted, replica.Raw))
	case 5:
		r.Freeze(pick(rng, 50*ms, 300*ms, 900*ms))
	case 6:
		_ = r.Hold()
		k.Run(700 * ms)
		_ = r.Resume()
	case 7:
		_ = r.HandOver(other.Room.Peer())
	case 8:
		k.Shape(r.Peer, other.Peer, p2p.Conditions{Delay: pick(rng, 5*ms, 120*ms)})
	}
}
