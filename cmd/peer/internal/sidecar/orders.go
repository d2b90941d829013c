package sidecar

import (
	"cmp"

	"github.com/tandem/tandem/p2p"
)

// order carries out a method that changes the room. It only sets the change going, so
// it is answered at once; an event tells the game when it has happened.
func (s *server) order(c call, params any, do func(*p2p.Room) error) (any, error) {
	st, err := s.seatedFor(c, params)
	if err != nil {
		return nil, err
	}
	return struct{}{}, do(st.room)
}

func (s *server) handOver(c call) (any, error) {
	var p struct {
		Peer *whole `json:"peer"`
	}
	return s.order(c, &p, func(room *p2p.Room) error {
		if err := atLeast(0, "peer", p.Peer); err != nil {
			return err
		}
		const bestConnected whole = -1
		return room.HandOver(int(*cmp.Or(p.Peer, new(bestConnected))))
	})
}

func (s *server) remove(c call) (any, error) {
	var p struct {
		Peer *whole `json:"peer"`
		Text string `json:"text"`
	}
	return s.order(c, &p, func(room *p2p.Room) error {
		if p.Peer == nil {
			return refuse(invalidParams, `parameter "peer" is missing: give the number of the member to remove`)
		}
		return room.Remove(int(*p.Peer), p.Text)
	})
}

var errNoJoiner = refuse(invalidParams, `parameter "joiner" is missing: give the one from the knocked event`)

func (s *server) admit(c call) (any, error) {
	var p struct {
		Joiner *whole `json:"joiner"`
	}
	return s.order(c, &p, func(room *p2p.Room) error {
		if p.Joiner == nil {
			return errNoJoiner
		}
		return room.Admit(int(*p.Joiner))
	})
}

func (s *server) turnAway(c call) (any, error) {
	var p struct {
		Joiner *whole `json:"joiner"`
		Text   string `json:"text"`
	}
	return s.order(c, &p, func(room *p2p.Room) error {
		if p.Joiner == nil {
			return errNoJoiner
		}
		return room.Refuse(int(*p.Joiner), p.Text)
	})
}
