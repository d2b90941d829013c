package main

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"slices"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/cmd/internal/player"
	"github.com/tandem/tandem/p2p"
)

// keepRoom hosts a room without a seat until ctx is done, so that its link works while nobody plays. It announces
// each code that the room has.
func keepRoom(ctx context.Context, node netip.AddrPort, seats int, logger *slog.Logger, announce func(code string)) error {
	if node.Addr().IsUnspecified() {
		node = netip.AddrPortFrom(loopback, node.Port())
	}
	options := p2p.Options{Game: arena.FilledName, Rendezvous: node.String(), Seats: p2p.None, Logger: logger}
	for {
		room, err := p2p.Host(ctx, options, player.Rules(seats))
		if err != nil {
			return err
		}
		announce(room.Code())
		err = follow(ctx, room, announce)
		_ = room.Close() // it records nothing
		switch {
		case ctx.Err() != nil:
			return nil
		case !errors.Is(err, p2p.ErrEnded):
			return err
		}
		logger.Warn("the players have gone on without this program, as after a sleep; opening another room")
	}
}

// follow runs the game, since a host gives its state to those who join.
func follow(ctx context.Context, room *p2p.Room, announce func(code string)) error {
	game := arena.Filled{Game: arena.New(room.Rules().Players)}
	for {
		if err := room.Wait(ctx); err != nil {
			return err
		}
		tick, err := room.Advance(game)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(tick.Events, func(e p2p.Event) bool { return e.Type == p2p.CodeChanged }) {
			announce(room.Code())
		}
	}
}
