package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/clock"
	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/roster"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/p2p/internal/match"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

const (
	// vacancyPatience lets a match that waits for the code ask for it twice.
	vacancyPatience = 2*relistEvery + knockGap
	knockGap        = 250 * time.Millisecond
)

// Host opens a room, and returns once the node has it.
func Host(ctx context.Context, n Network, c Config, rules roster.Rules) (Entered, error) {
	c.Purpose = Hosting
	return enter(ctx, n, c, func(l *Loop) error {
		m, err := match.Host(l.now(), l.config.Player, rules, l.network())
		if err != nil {
			return err
		}
		l.run(m)
		_, err = l.await(ctx, l.listing.ask(l.now(), m), askTimeout)
		return err
	})
}

// Join returns once we have seats. The room may have another code by then, which is no fault: the key
// behind the one that we asked for has signed for the contacts, and they name the host.
func Join(ctx context.Context, n Network, c Config, room code.Code) (Entered, error) {
	c.Purpose, c.Room = Joining, room
	// Whoever can watch an open room can also play in it, and would then be told where its spectators are.
	c.RelayOnly = c.RelayOnly || c.Player.Spectate && c.Player.Secret == nil
	return enter(ctx, n, c, func(l *Loop) error { return l.join(ctx, room) })
}

// enter connects to the node, runs the way in under the lock, and undoes everything if that fails.
func enter(ctx context.Context, n Network, c Config, wayIn func(*Loop) error) (Entered, error) {
	d, l, err := reach(ctx, n, c)
	if err != nil {
		return Entered{}, err
	}
	d.Lock()
	err = wayIn(l)
	if err == nil {
		// A joiner has reached the host already, so its game need not wait to be listed.
		l.listing.follow(l.Match)
	} else if l.Match != nil {
		l.Match.Leave(l.now())
	}
	d.Unlock()
	if err != nil {
		return Entered{}, errors.Join(err, d.Close())
	}
	entered := Entered{Driver: d, Match: l.Match, NewNode: func() string { return l.ownNode.invited }, Control: loopControl{d, l}, Key: l.config.Player.Key}
	if l.platform.Embedded {
		entered.Node = l.platform.First.String()
	}
	if l.platform.Nodes != nil {
		// Saying hello anew lets the game learn soon whether the credential is good.
		entered.SetCredential = func(credential string) {
			d.Lock()
			defer d.Unlock()
			l.credential.replace(credential)
			l.client.Renew()
		}
	}
	return entered, nil
}

func (l *Loop) now() time.Duration { return l.platform.Clock.Now() }

func (l *Loop) network() match.Network {
	return match.Network{Self: l.self, Router: l.Router, Streams: &l.members, Entropy: l.platform.Entropy}
}

func (l *Loop) run(m *match.Match) {
	l.Match, l.credential.notify = m, m.Notify
	m.OnNodeOffered(l.ownNode.offer)
}

func (l *Loop) join(ctx context.Context, room code.Code) error {
	contacts, err := l.knock(ctx, room, clock.Never)
	if err != nil {
		return err
	}
	err = l.seat(ctx, contacts)
	if !errors.Is(err, control.ErrUnreachable) {
		return err
	}
	// Those members may have just died, and the code passed to a match that went on
	// without them. That is what a host meets when it restarts at once.
	fresh, _ := l.knock(ctx, room, vacancyPatience) // the first failure says more
	if !slices.ContainsFunc(fresh, func(c signalling.Contact) bool { return !slices.Contains(contacts, c) }) {
		return cmp.Or(ctx.Err(), err)
	}
	return l.seat(ctx, fresh)
}

// seat runs a joiner's match until it is seated, or has given up by its own limits.
func (l *Loop) seat(ctx context.Context, contacts []signalling.Contact) (err error) {
	l.members.reset() // of any earlier try
	l.run(match.Join(l.now(), l.config.Player, l.network(), contacts))
	var seated bool
	l.platform.Clock.Wait(ctx, clock.Never, func() bool {
		seated, err = l.Match.Seated()
		return seated || err != nil
	})
	if !seated && err == nil {
		return ctx.Err()
	}
	return err
}

// knock asks the node for a room's contacts, and again while the code is passing from one match to
// another. It waits for no answer beyond the limit.
func (l *Loop) knock(ctx context.Context, room code.Code, limit time.Duration) ([]signalling.Contact, error) {
	for first := l.now(); ctx.Err() == nil; {
		answer, err := l.await(ctx, l.client.Knock(l.now(), room), min(askTimeout, limit-(l.now()-first)))
		switch {
		case errors.Is(err, signalling.ErrNoRoom):
			return nil, fmt.Errorf("%w: %v at %v; check the code, and that its players are still there and use this node", control.ErrNoRoom, room, l.nodes.present())
		case !errors.Is(err, signalling.ErrNoHost):
			return answer.Contacts, err
		case l.now()-first >= vacancyPatience:
			return nil, fmt.Errorf("%w from %v at %v: %w", control.ErrUnreachable, room, l.nodes.present(), err)
		}
		l.platform.Clock.Wait(ctx, l.now()+knockGap, func() bool { return false })
	}
	return nil, ctx.Err()
}
