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
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match"
)

// Network is the real one, as the fields of p2p.Options describe it.
type Network struct {
	Rendezvous, Listen, Credential    string
	STUN                              []string
	RelayOnly, NoProbing, PortMapping bool
	Emulate                           emulate.Conditions
}

// stunServers checks the list, and returns those that may be asked.
func (n Network) stunServers() (servers []rendezvous.Address, err error) {
	if len(n.STUN) > rendezvous.MaxSTUN {
		return nil, fmt.Errorf("%w options: there are %d STUN servers; name at most %d", lockstep.ErrInvalid, len(n.STUN), rendezvous.MaxSTUN)
	}
	for _, text := range n.STUN {
		server, err := rendezvous.ParseSTUN(text)
		if err != nil {
			return nil, fmt.Errorf("%w options: %w", lockstep.ErrInvalid, err)
		}
		if !n.RelayOnly {
			servers = append(servers, server)
		}
	}
	return servers, nil
}

// Host implements driver.Network.
func (n Network) Host(ctx context.Context, player match.Player, rules roster.Rules) (driver.Entered, error) {
	if n.RelayOnly && n.Rendezvous == "" {
		return driver.Entered{}, fmt.Errorf("%w options: relay-only needs a rendezvous address; without one the node would run on this machine, and the invitation would give its address away",
			lockstep.ErrInvalid)
	}
	return n.enter(ctx, player, func(e *endpoint) error {
		e.Lock()
		m, err := match.Host(e.Now(), e.player, rules, e.network())
		if err == nil {
			e.run(m)
		}
		e.Unlock()
		if err != nil {
			return err
		}
		_, err = e.list(ctx)
		return err
	})
}

// Join implements driver.Network.
func (n Network) Join(ctx context.Context, player match.Player, room code.Code) (driver.Entered, error) {
	if n.Rendezvous == "" {
		return driver.Entered{}, fmt.Errorf("%w options: there is no node to ask for %v; set the rendezvous address, or give an invitation CODE@HOST:PORT",
			lockstep.ErrInvalid, room)
	}
	// Whoever can watch an open room can also play in it, and would then be told where its spectators are.
	n.RelayOnly = n.RelayOnly || player.Spectate && player.Secret == nil
	return n.enter(ctx, player, func(e *endpoint) error { return e.join(ctx, room) })
}

// reach connects to the node. The endpoint must be closed, even after an error.
func (n Network) reach(ctx context.Context, player match.Player) (*endpoint, error) {
	if player.Key == nil {
		_, player.Key, _ = ed25519.GenerateKey(rand.Reader) // it never fails
	}
	e := newEndpoint(player)
	if err := e.open(ctx, n); err != nil {
		return e, err
	}
	return e, e.connect(ctx, n)
}

// enter connects to the node, runs the way in, and undoes everything if that fails.
func (n Network) enter(ctx context.Context, player match.Player, wayIn func(*endpoint) error) (driver.Entered, error) {
	e, err := n.reach(ctx, player)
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
	// A joiner has reached the host already, so its game need not wait to be listed.
	e.tasks.Go(e.keepListed)
	entered := driver.Entered{Driver: e, Match: e.match, SetCredential: e.setCredential}
	if e.node != nil {
		entered.Node = e.given[0].String()
	}
	return entered, nil
}
