package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"

	"github.com/tandem/tandem/sync/replica"
)

const (
	sceneCubes  = 901
	sceneFrames = 2837
	unitsAMetre = 512
)

type cube struct {
	Rotation    replica.PackedQuat `replica:"bits=9,smooth"`
	Position    replica.Vec3       `replica:"min=-32,max=32,precision=0.001953125,smooth"`
	Interacting bool
}

// pose is a cube as a file has it: a packed rotation, a position in units, and a flag.
type pose [8]int32

var poseLimits = [8][2]int32{{0, 3}, {0, 511}, {0, 511}, {0, 511}, {-16383, 16383}, {-16383, 16383}, {0, 8191}, {0, 1}}

func (p pose) cube() cube {
	return cube{
		Rotation:    replica.PackedQuat{Largest: uint8(p[0]), A: uint16(p[1]), B: uint16(p[2]), C: uint16(p[3])},
		Position:    replica.Vec3{X: float64(p[4]) / unitsAMetre, Y: float64(p[5]) / unitsAMetre, Z: float64(p[6]) / unitsAMetre},
		Interacting: p[7] != 0,
	}
}

// scene is every cube's pose, by frame.
type scene [][sceneCubes]pose

func readScene(file string) (scene, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	const frameSize = sceneCubes * len(pose{}) * 4
	if len(data) == 0 || len(data)%frameSize != 0 {
		return nil, fmt.Errorf("%q has %d bytes; a scene has one or more frames of %d", file, len(data), frameSize)
	}
	s := make(scene, len(data)/frameSize)
	for frame := range s {
		for i := range s[frame] {
			for field, limits := range poseLimits {
				v := int32(binary.LittleEndian.Uint32(data))
				if v < limits[0] || v > limits[1] {
					return nil, fmt.Errorf("%q: in frame %d, field %d of cube %d is %d; it must be from %d to %d", file, frame, field, i, v, limits[0], limits[1])
				}
				s[frame][i][field] = v
				data = data[4:]
			}
		}
	}
	return s, nil
}

// generateScene has a plough weave through a field of cubes, and toss those that it comes near.
func generateScene(frames int) scene {
	const side, reach, tossChance = 30, 4, 0.08
	random := rand.New(rand.NewPCG(1, 1))
	var bodies [sceneCubes]tumbler
	for i := range bodies {
		bodies[i] = tumbler{at: [3]float64{float64(i%side - side/2), float64(i/side - side/2), restHeight}, facing: [4]float64{3: 1}}
	}
	plough := &bodies[sceneCubes-1]
	s := make(scene, frames)
	for frame := range s {
		t := float64(frame) / 60
		plough.at = [3]float64{12 * math.Sin(0.67*t), 12 * math.Sin(0.49*t), 1}
		plough.moving = true
		for i := range bodies {
			b := &bodies[i]
			s[frame][i] = b.pose()
			if b == plough {
				continue
			}
			if math.Hypot(b.at[0]-plough.at[0], b.at[1]-plough.at[1]) < reach && random.Float64() < tossChance {
				b.toss(random)
			}
			if b.moving {
				b.fall(random)
			}
		}
	}
	return s
}

const restHeight = 0.2 // metres

// tumbler is a cube in flight. Its speed and spin are in metres and radians a second.
type tumbler struct {
	at, speed, spin [3]float64
	facing          [4]float64
	moving          bool
}

func (b *tumbler) toss(random *rand.Rand) {
	for axis := range 3 {
		b.speed[axis] = random.NormFloat64()
		b.spin[axis] = 2.5 * random.NormFloat64()
	}
	b.speed[2] = 1 + 5*random.Float64()
	b.moving = true
}

func (b *tumbler) fall(random *rand.Rand) {
	const dt, gravity, fence = 1.0 / 60, 20, 31
	b.speed[2] -= gravity * dt
	q := b.facing
	for axis := range 3 {
		b.at[axis] = max(-fence, min(b.at[axis]+b.speed[axis]*dt, fence))
		next, last := (axis+1)%3, (axis+2)%3
		b.facing[axis] += dt / 2 * (b.spin[axis]*q[3] + b.spin[next]*q[last] - b.spin[last]*q[next])
		b.facing[3] -= dt / 2 * b.spin[axis] * q[axis]
	}
	q = b.facing
	length := math.Sqrt(q[0]*q[0] + q[1]*q[1] + q[2]*q[2] + q[3]*q[3])
	for i := range q {
		b.facing[i] /= length
	}
	if b.at[2] >= restHeight {
		return
	}
	blow := -b.speed[2]
	for axis := range 3 {
		b.speed[axis] = 0.9*b.speed[axis] + blow/20*random.NormFloat64()
		b.spin[axis] = 0.9*b.spin[axis] + blow/5*random.NormFloat64()
	}
	b.at[2] = restHeight
	b.speed[2] = blow / 3
	b.moving = math.Hypot(math.Hypot(b.speed[0], b.speed[1]), b.speed[2]) > 0.15
}

func (b *tumbler) pose() (p pose) {
	for i, part := range b.facing {
		if math.Abs(part) > math.Abs(b.facing[p[0]]) {
			p[0] = int32(i)
		}
	}
	scale := math.Copysign(math.Sqrt2, b.facing[p[0]])
	field := 1
	for i, part := range b.facing {
		if i != int(p[0]) {
			p[field] = int32(math.Round((part*scale + 1) * 255.5))
			field++
		}
	}
	for axis, metres := range b.at {
		p[4+axis] = int32(math.Round(metres * unitsAMetre))
	}
	if b.moving {
		p[7] = 1
	}
	return p
}
