package demo

import (
	"context"
	"errors"
	"fmt"

	"github.com/tandem/tandem/cmd/internal/arena"
	"github.com/tandem/tandem/p2p"
)

// ErrMismatch means that a replay does not lead to the states that were recorded.
var ErrMismatch = errors.New("the replay does not reproduce")

// Verify plays a replay of the arena as any game would, at top speed.
func Verify(ctx context.Context, file string) error {
	room, err := p2p.Replay(file, p2p.Options{Game: arena.Name, ReplaySpeed: 1000})
	if err != nil {
		return err
	}
	defer room.Close()
	game := arena.New(room.Rules().Players)
	for {
		if err := room.Wait(ctx); err != nil {
			return err
		}
		tick, err := room.Advance(game)
		if err != nil {
			return fmt.Errorf("%w: %w", ErrMismatch, err)
		}
		for _, event := range tick.Events {
			switch {
			case event.Type == p2p.Desync:
				return fmt.Errorf("%w: state %d of match %d differs from the recorded one", ErrMismatch, event.Frame, room.Lobby().Match)
			case event.Type == p2p.Loading:
				if err := room.Loaded(); err != nil {
					return err
				}
			case event.Type == p2p.Dismissed && event.Reason == "broken":
				return errors.New(event.Text)
			case event.Type == p2p.Dismissed:
				return nil
			}
		}
	}
}
