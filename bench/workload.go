package main

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/tandem/tandem/internal/pads"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

const stateSize = 1024

// game does next to nothing, so that the time measured is the library's.
type game struct {
	state [stateSize]byte
	frame int
}

func (g *game) Save(buf []byte) []byte { return append(buf, g.state[:]...) }

func (g *game) Load(state []byte) error {
	copy(g.state[:], state)
	return nil
}

func (g *game) Step(s p2p.Step) {
	g.frame = s.Frame + 1
	for seat, input := range s.Inputs {
		for _, b := range input {
			g.state[seat] = g.state[seat]*31 + b
		}
	}
}

type workload struct {
	players   int
	link      p2p.Conditions
	hostClock float64 // the rate of the host's clock, if it is not true
	inputs    pads.Recording
}

// minute is what one peer did in a minute of play.
type minute struct {
	bytes, packets, rollbacks, replayed, stalls, lead float64
}

func (w workload) mean() (minute, error) {
	var sum minute
	for seed := range uint64(seeds) {
		m, err := w.play(seed)
		if err != nil {
			return sum, fmt.Errorf("seed %d: %w", seed, err)
		}
		sum.add(m, 1.0/seeds)
	}
	return sum, nil
}

func (m *minute) add(o minute, weight float64) {
	m.bytes += o.bytes * weight
	m.packets += o.packets * weight
	m.rollbacks += o.rollbacks * weight
	m.replayed += o.replayed * weight
	m.stalls += o.stalls * weight
	m.lead += o.lead * weight
}

// match is one run of a workload.
type match struct {
	net       *p2ptest.Network
	peers     []*p2ptest.Peer
	games     []game
	handshake time.Duration
	fault     error
}

// meanHandshake is the time from the last Join to the first frame. It takes more seeds than a minute's
// figures do, since one lost packet can add a quarter.
func (w workload) meanHandshake() (time.Duration, error) {
	const joins = 200
	var sum time.Duration
	for seed := range uint64(joins) {
		b, err := w.begin(seed)
		if err != nil {
			return 0, fmt.Errorf("seed %d: %w", seed, err)
		}
		sum += b.handshake
	}
	return sum / joins, nil
}

// start returns a match that has warmed up.
func (w workload) start(seed uint64) (*match, error) {
	b, err := w.begin(seed)
	if err == nil {
		b.net.Run(warmUp)
	}
	return b, err
}

// begin returns a match in its first frame.
func (w workload) begin(seed uint64) (*match, error) {
	b := &match{net: p2ptest.New(seed, w.link), games: make([]game, w.players)}
	var joined time.Duration
	for i := range b.games {
		joined = b.net.Now()
		var machine p2ptest.Machine
		if i == 0 {
			machine.ClockRate = w.hostClock
		}
		peer, err := b.enter(machine, p2p.Rules{Players: w.players, InputDelay: 2, Window: 8})
		if err != nil {
			return nil, err
		}
		offset := int(seed%seeds) * w.inputs.Frames() / seeds
		peer.Play(&b.games[i], func(seat, n int) []byte { return w.inputs.Input(seat, offset+n) }, b.watch)
	}
	if !b.net.RunUntil(func() bool { return b.games[0].frame > 0 && b.games[1].frame > 0 }, time.Minute) {
		return nil, errors.New("the match did not start")
	}
	b.handshake = b.net.Now() - joined
	return b, nil
}

// enter adds a peer. The first hosts, under these rules.
func (b *match) enter(m p2ptest.Machine, rules p2p.Rules) (peer *p2ptest.Peer, err error) {
	options := p2p.Options{Game: "bench/1"}
	if len(b.peers) == 0 {
		peer, err = b.net.Host(m, options, rules)
	} else {
		peer, err = b.net.Join(m, options, b.peers[0].Code())
	}
	b.peers = append(b.peers, peer)
	return peer, err
}

// watch takes each peer's ticks.
func (b *match) watch(t p2p.Tick) {
	for _, e := range t.Events {
		if e.Type == p2p.Desync || e.Type == p2p.Left {
			b.fault = fmt.Errorf("the match went wrong: %+v", e)
		}
	}
}

func (b *match) err() error {
	err := b.fault
	for _, p := range b.peers {
		err = errors.Join(err, p.Err())
	}
	return err
}

func (w workload) play(seed uint64) (minute, error) {
	b, err := w.start(seed)
	if err != nil {
		return minute{}, err
	}
	m, net, games := minute{}, b.net, b.games
	share := 1 / float64(w.players)
	count := func(sign float64) {
		for _, p := range b.peers {
			s := p.Stats()
			m.add(minute{
				bytes: float64(s.Peers[0].BytesSent), packets: float64(s.Peers[0].PacketsSent),
				rollbacks: float64(s.Rollbacks), replayed: float64(s.ReplayedFrames), stalls: float64(s.Stalls),
			}, sign*share)
		}
	}
	count(-1)
	if w.hostClock != 0 {
		m.lead = meanLead(net, &games[0], &games[1])
	} else {
		net.Run(time.Minute)
	}
	count(1)
	return m, b.err()
}

// meanLead plays a minute, and looks at both games every millisecond.
func meanLead(net *p2ptest.Network, a, b *game) float64 {
	const samples = 60_000
	sum := 0
	for range samples {
		net.Run(time.Millisecond)
		sum += a.frame - b.frame
	}
	return math.Abs(float64(sum) / samples)
}
