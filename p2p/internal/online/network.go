package online

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/emulate"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match"
)

// Network is the real one, as the fields of p2p.Options describe it.
type Network struct {
	Rendezvous, Listen string
	Emulate            emulate.Conditions
}

// Host implements driver.Network.
func (n Network) Host(ctx context.Context, player match.Player, rules match.Rules) (driver.Entered, error) {
	return n.enter(ctx, player, func(e *endpoint) error {
		m, err := match.Host(e.Now(), e.player, rules, e.network())
		if err != nil {
			return err
		}
		e.Lock()
		e.run(m)
		e.Unlock()
		return e.ask(ctx, func(ctx context.Context) error { return e.client.Register(ctx, m.RoomKey(), true) })
	})
}

// Join implements driver.Network.
func (n Network) Join(ctx context.Context, player match.Player, room code.Code) (driver.Entered, error) {
	if n.Rendezvous == "" {
		return driver.Entered{}, fmt.Errorf("%w options: there is no node to ask for %v; set the rendezvous address, or give an invitation CODE@HOST:PORT",
			lockstep.ErrInvalid, room)
	}
	return n.enter(ctx, player, func(e *endpoint) error {
		var door rendezvous.Door
		err := e.ask(ctx, func(ctx context.Context) (err error) {
			door, err = e.client.Knock(ctx, room)
			return err
		})
		if errors.Is(err, rendezvous.ErrNoRoom) {
			return fmt.Errorf("%w: %v at %v; check the code, and that the host is still there and uses this node", driver.ErrNoRoom, room, e.address)
		}
		if err != nil {
			return err
		}
		e.Lock()
		m := match.Join(e.Now(), e.player, e.network(), door.ID, door.Identity)
		e.run(m)
		e.Unlock()
		if err := e.await(ctx, m.Seated); err != nil {
			return err
		}
		if code.Of(m.RoomKey().Public().(ed25519.PublicKey)) != room {
			return fmt.Errorf("%w: the host gave a key that is not this room's", match.ErrMismatch)
		}
		// The host is in reach already, so the game need not wait for this.
		e.tasks.Go(func() { e.register(m.RoomKey()) })
		return nil
	})
}

// enter connects to the node, runs the way in, and undoes everything if that fails.
func (n Network) enter(ctx context.Context, player match.Player, wayIn func(*endpoint) error) (driver.Entered, error) {
	if player.Key == nil {
		_, key, err := ed25519.GenerateKey(rand.Reader)
		if err != nil {
			return driver.Entered{}, err
		}
		player.Key = key
	}
	e := newEndpoint(player)
	err := e.open(ctx, n)
	if err == nil {
		err = e.connect(ctx)
	}
	if err == nil {
		err = wayIn(e)
	}
	if err != nil {
		e.Lock()
		if e.match != nil {
			e.match.Leave(e.Now())
		}
		e.Unlock()
		return driver.Entered{}, errors.Join(err, e.Close())
	}
	invitation := code.Of(e.match.RoomKey().Public().(ed25519.PublicKey)).String()
	if e.node != nil {
		invitation += "@" + e.address.String()
	}
	return driver.Entered{Driver: e, Match: e.match, Invitation: invitation}, nil
}
