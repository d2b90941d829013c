package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

const largeStateSize = 16 << 20

func statesCommand() *cobra.Command {
	return reporting(&cobra.Command{
		Use:   "states",
		Short: "What a large state costs a frame",
		Long: `Players with 16 MiB of state each, of which a step changes 64 words, 10 ms apart each way with input
delay 3, so that no frame is guessed or rolled back. A frame's time includes the game and the simulated
network. It is given over the time of one Save into a buffer that is used again and again, in turns with
the frames: the median of 15 turns.`,
	}, states)
}

func states(context.Context) ([]figure, error) {
	var figures []figure
	for _, c := range []struct {
		key, label  string
		rules       p2p.Rules
		ownChecksum bool
	}{
		{"ratio_to_save", "A frame over one Save, with the game's own checksum", p2p.Rules{}, true},
		{"hashed_ratio_to_save", "  with the default, a hash of each saved state", p2p.Rules{}, false},
		{"lockstep_ratio_to_save", "With no Window, and the game's own checksum", p2p.Rules{Window: p2p.None}, true},
		{"three_player_lockstep_ratio_to_save", "  with three players", p2p.Rules{Window: p2p.None, Players: 3}, true},
		{"hashed_lockstep_ratio_to_save", "  with two, and the default checksum", p2p.Rules{Window: p2p.None}, false},
	} {
		c.rules.InputDelay = 3
		ratio, err := frameOverSave(c.rules, c.ownChecksum)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.key, err)
		}
		figures = append(figures, figure{c.key, c.label, "%.3f times", ratio})
	}
	return figures, nil
}

// largeGame keeps a weighted sum of its state's words up to date as it changes them.
type largeGame struct {
	state []byte
	sum   uint64
	frame int
}

func newLargeGame() *largeGame {
	g := &largeGame{state: make([]byte, largeStateSize)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(g.state) // it never fails
	g.sumAll()
	return g
}

// weight is odd, so that any change of one word changes the sum.
func weight(at int) uint64 { return uint64(at)*0x9E3779B97F4A7C15 | 1 }

func (g *largeGame) sumAll() {
	g.sum = 0
	for at := 0; at < len(g.state); at += 8 {
		g.sum += binary.LittleEndian.Uint64(g.state[at:]) * weight(at)
	}
}

func (g *largeGame) Save(buf []byte) []byte { return append(buf, g.state...) }

func (g *largeGame) Load(state []byte) error {
	copy(g.state, state)
	g.sumAll()
	return nil
}

func (g *largeGame) Step(s p2p.Step) {
	change := uint64(1)
	for _, input := range s.Inputs {
		for _, b := range input {
			change = change*31 + uint64(b)
		}
	}
	for i := range 64 {
		at := int(weight(s.Frame*64+i)>>32) % (len(g.state) / 8) * 8
		binary.LittleEndian.PutUint64(g.state[at:], binary.LittleEndian.Uint64(g.state[at:])+change)
		g.sum += change * weight(at)
	}
	g.frame = s.Frame + 1
}

type summingGame struct{ *largeGame }

func (g summingGame) StateChecksum() uint64 { return g.sum }

// largeMatch is a match of largeGames.
type largeMatch struct {
	match
	large []*largeGame
}

func newLargeMatch(rules p2p.Rules, ownChecksum bool) (*largeMatch, error) {
	m := &largeMatch{match: match{net: p2ptest.New(1, p2p.Conditions{Delay: 10 * time.Millisecond})}}
	for range max(rules.Players, 2) {
		peer, err := m.enter(p2ptest.Machine{}, rules)
		if err != nil {
			return nil, err
		}
		large := newLargeGame()
		m.large = append(m.large, large)
		var game p2p.Game = large
		if ownChecksum {
			game = summingGame{large}
		}
		peer.Play(game, func(_, n int) []byte { return []byte{byte(n)} }, m.watch)
	}
	m.net.Run(time.Second)
	return m, nil
}

// counts returns the frames of all peers, and their rollbacks.
func (m *largeMatch) counts() (frames, rollbacks int) {
	for i, peer := range m.peers {
		frames += m.large[i].frame
		rollbacks += peer.Stats().Rollbacks
	}
	return frames, rollbacks
}

func frameOverSave(rules p2p.Rules, ownChecksum bool) (float64, error) {
	const turns, framesATurn = 15, 8
	m, err := newLargeMatch(rules, ownChecksum)
	if err != nil {
		return 0, err
	}
	var buffers [][]byte
	for _, game := range m.large {
		buffers = append(buffers, game.Save(nil))
	}
	ratios := make([]float64, turns)
	for i := range ratios {
		frames, rollbacks := m.counts()
		began := cpuTime()
		m.net.Run(framesATurn * time.Second / 60)
		playing := cpuTime() - began
		framesAfter, rollbacksAfter := m.counts()
		if framesAfter == frames || rollbacksAfter > rollbacks {
			return 0, errors.Join(errors.New("the match stood still, or rolled back"), m.err())
		}
		// The games take turns here too, so that a cache holds no more of one's state than in the match.
		began = cpuTime()
		for n := range framesAfter - frames {
			peer := n % len(buffers)
			buffers[peer] = m.large[peer].Save(buffers[peer][:0])
		}
		ratios[i] = playing.Seconds() / (cpuTime() - began).Seconds()
	}
	return median(ratios), m.err()
}
