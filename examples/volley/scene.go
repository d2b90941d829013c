package main

import (
	"github.com/tandem/tandem/examples/volley/court"
	"github.com/tandem/tandem/p2p"
)

// scene is a room, its game, and where things are to be drawn. The match has one, and a kill-cam another.
type scene struct {
	court.Game
	room   *p2p.Room
	tick   p2p.Tick
	blobs  [2]sprite
	ball   sprite
	serves int32
}

// sprite is a body's place between two ticks, with rollbacks blended away.
type sprite struct {
	x, y           float32
	blendX, blendY p2p.Blend
}

func (s *sprite) follow(tick p2p.Tick, body court.Body) {
	s.x = float32(s.blendX.At(tick, body.Before.X.Float(), body.At.X.Float()))
	s.y = floor - float32(s.blendY.At(tick, body.Before.Y.Float(), body.At.Y.Float()))
}

func (s *scene) advance(inputs ...[]byte) (_ []p2p.Effect[court.Effect], err error) {
	s.tick, err = s.room.Advance(&s.Game, inputs...)
	if s.Serves != s.serves { // the ball has been put somewhere else
		s.ball, s.serves = sprite{}, s.Serves
	}
	s.ball.follow(s.tick, s.Ball)
	for seat := range s.blobs {
		s.blobs[seat].follow(s.tick, s.Blobs[seat].Body)
	}
	return s.Effects.Update(s.tick), err
}
