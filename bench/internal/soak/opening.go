package soak

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
)

// open draws the rules, and brings in those who come before any fault.
func (r *run) open() error {
	rules := p2p.Rules{
		Players: pick(r, 2, 2, 3, 3, 3, 4, 4, 5, 2+r.rng.IntN(7), 2+r.rng.IntN(15)), TickRate: pick(r, 60, 60, 60, 60, 30, 20, 120),
		Window: pick(r, 0, 0, 0, 0, 3, 20, p2p.None, p2p.None), InputDelay: pick(r, 0, 0, 2, 5, p2p.None), SaveConfirmedOnly: r.rng.IntN(6) == 0,
		Topology: pick(r, p2p.Auto, p2p.Auto, p2p.Mesh, p2p.Served), OnSilence: pick(r, "", "", p2p.Continue, p2p.Wait),
		Timeout: pick(r, 0, 0, 2*time.Second), Start: pick(r, p2p.WhenSeated, p2p.WhenSeated, p2p.WhenReady), NoRepair: r.rng.IntN(20) == 0,
		Headless: 2, Public: r.rng.IntN(4) == 0,
	}
	if r.small {
		rules.Players, rules.TickRate = min(rules.Players, 4), min(rules.TickRate, 60)
	}
	first := rules.Players // they come before any fault; other seats are left for those who join late
	rules.Players, rules.MinPlayers = min(first+pick(r, 0, 1, 2), 16), pick(r, first, first, 1)
	r.incurable = rules.NoRepair
	r.entities = r.rng.IntN(5) < 2 && rules.Players <= 6 || r.full
	r.talks = r.talks || r.entities
	if r.entities {
		rules.NoRollback = r.rng.IntN(2) == 0
	}
	if r.entities && !r.small {
		first = r.crowd(&rules, first)
	}
	r.commands = r.commands && !rules.NoRollback
	r.say("%+v on %+v, own checksums %v, commands %v, messages %v, entities %v", rules, r.link, r.summing, r.commands, r.talks, r.entities)
	options := r.recorded(r.newOptions(pick(r, 1, 1, 1, 1, 1, 1, p2p.None)))
	host, err := r.Host(r.machine(), options, rules)
	if err != nil {
		return err
	}
	r.play(host, options)
	for free := first - len(host.Seats()); free > 0 && err == nil; free -= options.Seats {
		options = r.newOptions(min(free, pick(r, 1, 1, 1, 1, 1, 1, 1, 2)))
		err = r.admit(options, host.Code())
	}
	if r.watched && err == nil {
		return r.seatAudience(host.Code())
	}
	if r.entities && err == nil && r.rng.IntN(2) == 0 {
		r.invite(r.players[0], r.newOptions(p2p.None))
	}
	// A crowd that fetches large states at once may need longer than recovery on a thin, lossy line.
	if err == nil && (r.entities || len(r.padding) < len(noise()) && r.rng.IntN(2) == 0) && r.rng.IntN(3) == 0 {
		for range pick(r, 1, 3, 5) { // from three on, the node copies their feed
			r.spectate(r.players[0])
		}
	}
	return err
}

func (r *run) newOptions(seats int) p2p.Options {
	seed := make([]byte, ed25519.SeedSize)
	r.identities++
	seed[0] = r.identities
	options := p2p.Options{
		Game: "soak/1", Seats: seats, Identity: ed25519.NewKeyFromSeed(seed), Merge: pick(r, nil, p2p.MergeOr), Settings: seed[:4],
	}
	options.Logger, options.RunAhead = slog.New(&r.accusations), pick(r, 0, 0, 0, 2)
	if r.entities {
		options.Schema = schema
	}
	for range seats {
		options.Players = append(options.Players, p2p.Player{Name: fmt.Sprint("player ", seed[0]), Data: seed[:2], Ready: true})
	}
	return options
}

func (r *run) machine() p2ptest.Machine {
	nat := pick(r, p2ptest.PortRestricted, p2ptest.PortRestricted, p2ptest.FullCone, p2ptest.Public, p2ptest.Symmetric)
	return p2ptest.Machine{NAT: nat, ClockRate: pick(r, 1, 1, 0.995, 1.005)}
}

// admit is a join that must succeed. At 15% loss on each hop, one in some thousands hears nothing in time.
func (r *run) admit(options p2p.Options, code string) error {
	err := r.join(options, code)
	if errors.Is(err, p2p.ErrUnreachable) {
		err = r.join(options, code)
	}
	return err
}

func (r *run) join(options p2p.Options, code string) error {
	options.NoProbing = true // it is slow to simulate, and leaves more links to the relay
	options = r.recorded(options)
	peer, err := r.Join(r.machine(), options, code)
	if err == nil {
		r.play(peer, options)
	}
	return err
}
