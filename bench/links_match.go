package main

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/tandem/tandem/internal/pads"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

const (
	frameTime = time.Second / 60
	nearTrip  = 40 * time.Millisecond
	deepQueue = 2 * time.Second
	sumBytes  = 8
)

func noise(bytes int) []byte {
	b := make([]byte, bytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // it never fails
	return b
}

// linkMatch is a rollback match whose state is a sum of the inputs and some ballast. Its players
// use Plan, so that the ballast costs nothing until it is sent.
type linkMatch struct {
	*p2ptest.Network
	rules    p2p.Rules
	ballast  []byte
	inputs   pads.Recording
	players  []*linkPlayer
	partings int
	absences int // that the first player saw
	err      error
}

type linkPlayer struct {
	*p2ptest.Peer
	linkMatch  *linkMatch
	load, step time.Duration // what a foreign state and a step cost it
	sum        uint64
	sums       map[int]uint64 // by frame

	frame  int
	shown  time.Duration // when frame was reached
	seated time.Duration // since when its inputs are taken; 0 while it catches up
	stalls int           // frames for which its picture stood still
}

// newLinkMatch returns once so many have played for a while.
func newLinkMatch(link p2p.Conditions, rules p2p.Rules, players int, ballast []byte) (*linkMatch, error) {
	b := &linkMatch{Network: p2ptest.New(1, link), rules: rules, ballast: ballast, inputs: pads.Generate(1, 12_000)}
	for range players {
		if _, err := b.enter(0, 0); err != nil {
			return nil, err
		}
	}
	b.Run(warmUp)
	return b, b.err
}

func (b *linkMatch) enter(load, step time.Duration) (p *linkPlayer, err error) {
	p = &linkPlayer{linkMatch: b, load: load, step: step, sums: map[int]uint64{}}
	if options := (p2p.Options{Game: "bench/1"}); len(b.players) == 0 {
		p.Peer, err = b.Host(p2ptest.Machine{}, options, b.rules)
	} else {
		p.Peer, err = b.Join(p2ptest.Machine{}, options, b.players[0].Code())
	}
	if err == nil {
		b.players = append(b.players, p)
		p.Loop(p.turn)
	}
	return p, err
}

// seating plays until p has kept its seat for a while, calling each at every frame. It returns
// the seconds from a moment until p took that seat, or all that it waited if p never did.
func (b *linkMatch) seating(p *linkPlayer, from time.Duration, each func()) float64 {
	const steady, patience = 3 * time.Second, 2 * time.Minute
	for b.Now() < from+patience {
		b.Run(frameTime)
		each()
		if since := max(p.seated, from); p.seated > 0 && b.Now() > since+steady {
			return (since - from).Seconds()
		}
	}
	return patience.Seconds()
}

func parts(e p2p.Event) bool {
	return e.Type == p2p.Split || e.Type == p2p.Left || e.Type == p2p.Dismissed
}

func (p *linkPlayer) turn() time.Duration {
	b := p.linkMatch
	tick, requests, err := p.Plan(b.inputs.Input(p.Seats()[0], p.frame))
	for _, e := range tick.Events {
		switch {
		case parts(e):
			b.partings++
		case e.Type == p2p.Absent && p == b.players[0]:
			b.absences++
		case e.Type == p2p.Desync:
			err = errors.New("the match went out of sync")
		}
	}
	var busy time.Duration
	for _, r := range requests {
		cost, failure := p.obey(r)
		busy, err = busy+cost, cmp.Or(err, failure)
	}
	b.err = cmp.Or(b.err, err)
	if err != nil || tick.Status == p2p.Ended {
		return -1
	}
	p.watch(tick)
	return max(tick.Next, busy)
}

func (p *linkPlayer) obey(r p2p.Request) (cost time.Duration, err error) {
	switch r.Do {
	case p2p.DoStep:
		for _, input := range r.Inputs {
			for _, b := range input {
				p.sum = p.sum*31 + uint64(b)
			}
		}
		p.sums[r.Frame+1] = p.sum
		cost = p.step
	case p2p.DoSave:
		err = p.Saved(r.Frame, p.sum)
	case p2p.DoShare:
		err = p.Shared(r.Frame, append(binary.BigEndian.AppendUint64(nil, p.sums[r.Frame]), p.linkMatch.ballast...))
	case p2p.DoLoad:
		if r.State != nil {
			p.sums[r.Frame] = binary.BigEndian.Uint64(r.State)
			cost = p.load
		}
		p.sum = p.sums[r.Frame]
	}
	return cost, err
}

func (p *linkPlayer) watch(tick p2p.Tick) {
	now := p.linkMatch.Now()
	if tick.Frame > p.frame {
		if p.shown > 0 {
			p.stalls += max(0, int((now-p.shown).Round(frameTime)/frameTime)-1)
		}
		p.frame, p.shown = tick.Frame, now
	}
	if tick.Status == p2p.CatchingUp {
		p.seated = 0
	} else if p.seated == 0 && tick.InputFrame >= 0 {
		p.seated = now
	}
}
