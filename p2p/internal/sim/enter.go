package sim

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/relay"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/wire"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match"
)

const (
	nodePatience = 4 * time.Second
	// joinPatience is above the match's own limit, which has the better message.
	joinPatience = time.Minute
)

// Host implements driver.Network. Virtual time passes until it is done.
func (m *Machine) Host(_ context.Context, player match.Player, rules roster.Rules) (driver.Entered, error) {
	err := m.reachNode(&player)
	if err == nil {
		m.match, err = match.Host(m.Now(), player, rules, m.network())
	}
	if err == nil {
		err = m.admit(m.match.Invitation().Code, true)
	}
	return m.entered(err)
}

// Join implements driver.Network. Virtual time passes until it is done.
func (m *Machine) Join(_ context.Context, player match.Player, room code.Code) (driver.Entered, error) {
	if err := m.reachNode(&player); err != nil {
		return m.entered(err)
	}
	doors := m.world.doors(room, m.identity)
	if len(doors) == 0 {
		return m.entered(fmt.Errorf("%w: %v", match.ErrNoRoom, room))
	}
	m.hidden = m.hidden || player.Spectate && player.Secret == nil
	err := m.admit(room, false)
	if err == nil {
		m.match = match.Join(m.Now(), player, m.network(), doors)
		m.Unlock()
		m.world.RunUntil(func() (seated bool) {
			seated, err = m.match.Seated()
			return seated || err != nil
		}, joinPatience)
	}
	entered, err := m.entered(err)
	if m.Listing.Key != nil {
		m.world.After(m.router.Node(m.Now()).RTT/2, func() { m.world.relay.Promote(m.session) })
	}
	return entered, err
}

// reachNode takes as long as the first answer, a handshake and one question do.
func (m *Machine) reachNode(player *match.Player) error {
	if player.Key == nil {
		seed := make([]byte, ed25519.SeedSize)
		_, _ = m.world.entropy.Read(seed) // it never fails
		player.Key = ed25519.NewKeyFromSeed(seed)
	}
	m.identity = wire.Identity(player.Key.Public().(ed25519.PublicKey))
	if !m.world.RunUntil(func() bool { return m.router.Node(m.Now()).Answered }, nodePatience) {
		return fmt.Errorf("%w from the simulated node", match.ErrUnreachable)
	}
	m.world.Run(2 * m.router.Node(m.Now()).RTT)
	return nil
}

func (m *Machine) admit(room code.Code, member bool) error {
	ticket, err := m.world.relay.Admit(relay.Grant{Room: relay.Room(room), ID: m.id, Member: member, Hidden: m.hidden})
	if err != nil {
		return err
	}
	m.room, m.session = room, ticket.Session
	m.router.SetTicket(m.Now(), ticket)
	return nil
}

func (m *Machine) network() match.Network {
	return match.Network{Self: m.id, Router: m.router, Streams: (*connections)(m), Entropy: m.world.entropy}
}

func (m *Machine) entered(err error) (driver.Entered, error) {
	if err != nil {
		m.world.relay.Revoke(m.session)
		m.Kill()
		return driver.Entered{}, err
	}
	m.relist()
	m.Unlock()
	return driver.Entered{Driver: m, Match: m.match}, nil
}
