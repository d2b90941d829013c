package main

import (
	"encoding/binary"
	"math"

	"github.com/hajimehoshi/ebiten/v2/audio"

	"github.com/tandem/tandem/examples/volley/court"
)

const sampleRate = 48000

// tones are a few sine waves that slide and fade, so the game needs no files.
var tones = map[court.Kind][]byte{court.Jump: tone(220, 440, 0.12), court.Hit: tone(520, 260, 0.1), court.Point: tone(440, 1320, 0.45)}

// tone returns stereo samples of 32-bit floats.
func tone(fromHertz, toHertz, seconds float64) (samples []byte) {
	phase := 0.0
	for i := range int(seconds * sampleRate) {
		done := float64(i) / (seconds * sampleRate)
		phase += 2 * math.Pi * (fromHertz + (toHertz-fromHertz)*done) / sampleRate
		sample := math.Float32bits(float32(0.3 * math.Sin(phase) * (1 - done)))
		samples = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(samples, sample), sample)
	}
	return samples
}

// speaker plays effects, and can stop one that a rollback has cancelled.
type speaker struct {
	context *audio.Context // nil if it is mute
	playing map[court.Effect]*audio.Player
	played  int
}

func newSpeaker(mute bool) *speaker {
	s := &speaker{playing: map[court.Effect]*audio.Player{}}
	if !mute {
		s.context = audio.NewContext(sampleRate)
	}
	return s
}

func (s *speaker) play(e court.Effect) {
	if s.context != nil {
		s.playing[e] = s.context.NewPlayerF32FromBytes(tones[e.Kind])
		s.playing[e].Play()
		s.played++
	}
}

func (s *speaker) stop(e court.Effect) {
	if p := s.playing[e]; p != nil {
		p.Pause()
	}
}
