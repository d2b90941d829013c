package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// stage is a simulated room whose peers play without rollback.
type stage struct {
	*p2ptest.Network
	peers []*p2ptest.Peer
	games []func(p2p.Tick) error // by peer; each may be nil
	err   error
}

// newStage returns once all have played for a while, and have found their direct paths.
func newStage(seed uint64, link p2p.Conditions, peers int, options p2p.Options) (*stage, error) {
	s := &stage{Network: p2ptest.New(seed, link), games: make([]func(p2p.Tick) error, peers)}
	options.Game = "bench/1"
	for i := range peers {
		var peer *p2ptest.Peer
		if i == 0 {
			peer, s.err = s.Host(p2ptest.Machine{}, options, p2p.Rules{Players: peers, NoRollback: true, Topology: p2p.Mesh})
		} else {
			peer, s.err = s.Join(p2ptest.Machine{}, options, s.peers[0].Code())
		}
		if s.err != nil {
			return nil, s.err
		}
		s.peers = append(s.peers, peer)
		peer.World()
		peer.Play(nil, nil, func(tick p2p.Tick) {
			if s.games[i] != nil && s.err == nil {
				s.err = s.games[i](tick)
			}
		})
	}
	s.Run(5 * time.Second)
	return s, nil
}

// failure is the first error of a game or a peer.
func (s *stage) failure() error {
	err := s.err
	for _, peer := range s.peers {
		err = cmp.Or(err, peer.Err())
	}
	return err
}

// until plays on until done is true, and returns how long that took.
func (s *stage) until(limit time.Duration, done func() bool) (time.Duration, error) {
	start := s.Now()
	for s.err == nil && !done() {
		s.Run(4 * time.Millisecond)
		if s.Now()-start > limit {
			return 0, errors.New("the workload did not finish in time")
		}
	}
	return s.Now() - start, s.err
}
