package p2p

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/driver"
	"github.com/tandem/tandem/p2p/internal/match"
	"github.com/tandem/tandem/p2p/internal/wall"
)

// Host opens a room. It returns once the room exists, and does not wait for other
// players. The context bounds only this call.
func Host(ctx context.Context, options Options, rules Rules) (*Room, error) {
	player, resolved, err := options.hosting(rules)
	if err != nil {
		return nil, err
	}
	return options.newRoom(driver.Host(ctx, options.network(), options.config(player), resolved))
}

// hosting checks the options and the rules of a peer that may open a room online.
func (o Options) hosting(rules Rules) (match.Player, roster.Rules, error) {
	player, err := o.onlinePlayer()
	if err != nil {
		return player, roster.Rules{}, err
	}
	resolved, err := rules.resolve(player)
	return player, resolved, err
}

// Join enters a room by its code, or by an invitation CODE@HOST:PORT, whose node
// then takes the place of Options.Rendezvous. The code is read as people type or paste it, even
// within a sentence or a link. Join returns once this peer is in the room, and does not wait for the
// match to start. The context bounds only this call.
func Join(ctx context.Context, options Options, invitation string) (*Room, error) {
	player, err := options.onlinePlayer()
	if err != nil {
		return nil, err
	}
	found, err := code.Find(invitation)
	if err != nil {
		return nil, err
	}
	given := options // Wake joins with these again, and must not take the invitation's node for the game's own
	switch {
	case found.Node == "" || options.namesNode(ctx, found.Node):
		found.Node = ""
	case options.RelayOnly:
		return nil, fmt.Errorf("%w options: the invitation's node %.100q may be another player's machine, and would see the address that relay-only hides; if you trust it, make it the rendezvous address",
			ErrInvalid, found.Node)
	default:
		options.Rendezvous, options.Credential = found.Node, ""
	}
	player.Secret = found.Secret
	entered, err := driver.Join(ctx, options.network(), options.config(player), found.Code)
	entered.Node = found.Node
	if found.Node != "" {
		entered.SetCredential = nil
	}
	return given.newRoom(entered, err)
}

// namesNode reports whether Rendezvous has the node at an address, however that is spelt.
func (o Options) namesNode(ctx context.Context, address string) bool {
	const patience = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	theirs, err := signalling.ParseAddress(address)
	ours, _ := signalling.ParseAddresses(o.Rendezvous)
	// A relay-only peer does not look their name up, since whoever chose it would see who asks.
	return err == nil && slices.ContainsFunc(ours, func(a signalling.Address) bool { return sameNode(ctx, a, theirs, !o.RelayOnly) })
}

// Local opens a room with no network, in which this machine plays every seat.
func Local(options Options, rules Rules) (*Room, error) {
	options.Seats = cmp.Or(options.Seats, len(options.Players), rules.Players, 1)
	rules.Players = cmp.Or(rules.Players, options.Seats)
	rules.InputDelay = cmp.Or(rules.InputDelay, None)
	player, err := options.player()
	if err != nil {
		return nil, err
	}
	resolved, err := rules.resolve(player)
	if err != nil {
		return nil, err
	}
	if len(player.Players) < resolved.MinPlayers {
		return nil, fmt.Errorf("%w seats: nobody can join a local match, so it needs %d, not %d", ErrInvalid, resolved.MinPlayers, len(player.Players))
	}
	if options.SelfTest {
		player.RunAhead = 0 // each of its loads would make the self-test forget the steps that it rolls back over
	}
	clock := wall.New()
	m, err := match.Host(clock.Now(), player, resolved, match.Network{Entropy: rand.Reader})
	room, err := options.newRoom(driver.Entered{Driver: clock, Match: m}, err)
	if err != nil {
		return nil, err
	}
	room.local = true
	if options.SelfTest {
		room.selfTest = newSelfTest(room.Rules())
	}
	return room, nil
}

// newSelfTest rolls back as far as a match under these rules could, and at least as far as most do.
func newSelfTest(rules Rules) *lockstep.SelfTest {
	const usual = 8
	window := max(rules.Window, usual)
	if rules.SaveConfirmedOnly {
		window += betweenSaves
	}
	return &lockstep.SelfTest{Window: window}
}
