package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/internal/pads"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

const (
	predictionSeeds = 5
	shoveEvery      = 120 // ticks
)

// character runs and jumps. It has momentum, so one wrong input shows for good.
type character struct {
	At    replica.Vec2 `replica:"min=-1024,max=1024,precision=0.001,smooth"`
	Speed replica.Vec2 `replica:"min=-16,max=16,precision=0.0001"`
	Pad   uint32       // the last input
}

var (
	characterSchema = &replica.Schema{}
	characters, _   = replica.Register[character](characterSchema, "character") // if that failed, nothing would run
)

func padWord(input []byte) uint32 {
	var word [4]byte
	copy(word[:], input)
	return binary.LittleEndian.Uint32(word[:])
}

func (c *character) step(pad uint32) {
	if pressed := uint16(pad) &^ uint16(c.Pad); pressed != 0 && c.At.Y == 0 {
		c.Speed.Y = 0.5
	}
	c.Speed.X = 0.9*c.Speed.X + float64(int8(pad>>16))/2000
	c.Speed.Y += float64(int8(pad>>24))/20000 - 0.03
	c.At.X = math.Remainder(c.At.X+c.Speed.X, 2000)
	c.Pad = pad
	c.At.Y += c.Speed.Y
	if c.At.Y <= 0 {
		c.At.Y = 0
		c.Speed.Y = 0
	}
}

// trial is how well a client predicted its character.
type trial struct {
	ticks, corrections int
	unshown            int           // new inputs that the same tick's Draw lacked
	recovery           time.Duration // the longest, from a shove until the client predicted right again
	bytes              uint64
}

// predict lets a client drive a character that the host owns, and that the host shoves now and then if shoves is set.
func predict(seed uint64, roundTrip time.Duration, inputs pads.Recording, shoves bool) (t trial, err error) {
	s, err := newStage(seed, p2p.Conditions{Delay: roundTrip / 2, Loss: 0.05}, 2, p2p.Options{Schema: characterSchema})
	if err != nil {
		return t, err
	}
	host, client := s.peers[0].World(), s.peers[1].World()
	e, err := host.Spawn(replica.Spawn{})
	err = errors.Join(err, characters.Set(host, e, character{}), host.SetController(e, 1))
	if err != nil {
		return t, err
	}
	type guess struct {
		character
		at time.Duration
	}
	guesses, shoved, measuring := map[int]guess{}, time.Duration(0), false
	move := func(w *replica.World, step *replica.Step, push float64) character {
		c, _ := characters.Get(w, e)
		c.Speed.X += push
		c.step(padWord(step.Input(e)))
		s.err = errors.Join(s.err, characters.Set(w, e, c))
		c, _ = characters.Get(w, e)
		return c
	}
	s.games[0] = func(p2p.Tick) error {
		for step := range host.Steps() {
			push := 0.0
			if shoves && measuring && step.Tick%shoveEvery == 0 {
				push = 1
				shoved = s.Now()
			}
			if c, g := move(host, step, push), guesses[step.Tick]; shoved > 0 && g.character == c {
				t.recovery = max(t.recovery, g.at-shoved)
				shoved = 0
			}
			delete(guesses, step.Tick)
		}
		return s.err
	}
	var given, before []byte
	s.peers[1].Play(nil, func(_, n int) []byte {
		given = inputs.Input(0, n)
		return given
	}, func(tick p2p.Tick) {
		if client.SetMode(e, replica.Predicted) != nil {
			return // it has yet to come
		}
		for step := range client.Steps() {
			if c := move(client, step, 0); !step.Replay {
				guesses[step.Tick] = guess{c, s.Now()}
			}
		}
		if c, _ := characters.Draw(client, e); measuring && tick.Ticks > 0 {
			t.ticks += tick.Ticks
			if !bytes.Equal(given, before) && c.Pad != padWord(given) {
				t.unshown++
			}
		}
		before = given
	})
	s.Run(2 * time.Second)
	start := client.Stats()
	measuring = true
	_, err = s.until(24*time.Hour, func() bool { return t.ticks >= inputs.Frames() })
	t.corrections, t.bytes = int(client.Stats().Corrections-start.Corrections), client.Stats().Bytes-start.Bytes
	return t, err
}

func measurePrediction(inputs pads.Recording) (figures []figure, err error) {
	worst := 0.0
	for _, roundTrip := range []time.Duration{50 * time.Millisecond, 200 * time.Millisecond} {
		var all trial
		for seed := range uint64(predictionSeeds) {
			calm, err1 := predict(seed, roundTrip, inputs, false)
			shoved, err2 := predict(seed, roundTrip, inputs, true)
			if err := errors.Join(err1, err2); err != nil {
				return nil, err
			}
			all = trial{all.ticks + calm.ticks, all.corrections + calm.corrections, all.unshown + calm.unshown + shoved.unshown, max(all.recovery, shoved.recovery), all.bytes + calm.bytes}
		}
		rate := 1000 * float64(all.corrections) / float64(all.ticks)
		worst = max(worst, rate)
		row := func(key, label, format string, value float64) figure {
			return figure{fmt.Sprintf("%s_%dms", key, roundTrip.Milliseconds()), fmt.Sprintf("%v: %s", roundTrip, label), format, value}
		}
		figures = append(figures,
			row("late_inputs", "inputs not drawn in their own tick", "%.0f", float64(all.unshown)),
			row("corrections_per_1000_ticks", "corrections in 1,000 ticks", "%.3f", rate),
			row("recovery_ms", "longest from a shove to agreement", "%.0f ms", all.recovery.Seconds()*1000),
			row("upload", "the client's payload a second", "%.0f bytes", 60*float64(all.bytes)/float64(all.ticks)),
		)
	}
	return append(figures, figure{"corrections_per_1000_ticks", "The higher rate of corrections", "%.3f", worst}), nil
}

func predictionCommand() *cobra.Command {
	return withInputs(&cobra.Command{Use: "prediction", Short: "How often a client's prediction of its own character is corrected"}, measurePrediction)
}
