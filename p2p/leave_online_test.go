package p2p_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/sync/replica"
)

// Each way to close must deliver every message that Send took, and leave the World to one goroutine at a time.
func TestEveryWayToCloseDeliversOverSockets(t *testing.T) {
	for name, leave := range map[string]func(room *p2p.Room, frame func() error) error{
		"Close": func(room *p2p.Room, _ func() error) error { return room.Close() },
		"Close from another goroutine": func(room *p2p.Room, frame func() error) (err error) {
			var closer sync.WaitGroup
			closer.Go(func() { err = room.Close() })
			for playing := true; playing; {
				playing = frame() == nil
			}
			room.World().Entities()(func(replica.Entity) bool { return true })
			closer.Wait()
			return err
		},
		"BeginClose": func(room *p2p.Room, _ func() error) error {
			for closing := room.BeginClose(); ; time.Sleep(ms) {
				_, _ = room.World().Spawn(replica.Spawn{}) // as a game does that finishes its frame
				if done, err := closing.Poll(); done {
					return err
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			o := loopback
			o.Emulate = p2p.Conditions{Delay: 10 * ms, Loss: 0.05}
			host := mustEnter(t)(p2p.Host(ctx, o, p2p.Rules{NoRollback: true}))
			guest := mustEnter(t)(p2p.Join(ctx, o, host.Code()))
			var hosting sync.WaitGroup
			got, sent := 0, 0
			hosting.Go(func() {
				for host.Wait(ctx) == nil && len(host.Lobby().Players) == 2 {
					tick, _ := host.Advance(nil)
					got += tick.Messages
				}
			})
			frame := func() error {
				if err := guest.Wait(ctx); err != nil {
					return err
				}
				if _, err := guest.Advance(nil); err != nil {
					return err
				}
				sent++
				return guest.World().Send(replica.ToOthers(), replica.Message{})
			}
			for sent < 20 {
				wantError(t, frame(), nil)
			}
			err := leave(guest, frame)
			hosting.Wait()
			if err != nil || got != sent {
				t.Errorf("%d of %d messages arrived: %v", got, sent, err)
			}
		})
	}
}
