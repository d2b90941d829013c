package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tandem/tandem/internal/nodeclient"
	"github.com/tandem/tandem/internal/signalling"
	"github.com/tandem/tandem/p2p/internal/match/control"
)

// How a node can be of no use, though it answers.
var (
	ErrWrongNode   = errors.New("the node has another identity")
	ErrNotAdmitted = errors.New("not admitted")
	ErrLimit       = errors.New("over a limit")
)

func isAny(err error, causes ...error) bool {
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

const (
	// SilenceLimit is how long a node may say nothing at all, the look-up of its
	// name included. It allows a dozen tries, and an error within 5 s.
	SilenceLimit = 4 * time.Second
	// askTimeout bounds a request to a node that is known to be there.
	askTimeout = 15 * time.Second
)

// reach opens a network, and connects to the node.
func reach(ctx context.Context, n Network, c Config) (Driver, *Loop, error) {
	d, l, err := n.Open(ctx, c)
	if err != nil {
		return nil, nil, err
	}
	d.Lock()
	err = l.connect(ctx)
	d.Unlock()
	if err != nil {
		return nil, nil, errors.Join(err, d.Close())
	}
	return d, l, nil
}

// connect dials while the router is still looking for a carrier, which saves a round trip if the first will do.
func (l *Loop) connect(ctx context.Context) error {
	call := l.client.Connect(l.now())
	answered := func() bool { return l.Router.Node(l.now()).Answered }
	l.platform.Clock.Wait(ctx, l.platform.Began+SilenceLimit, answered)
	if !answered() {
		return cmp.Or(ctx.Err(), fmt.Errorf("%w from the node at %v in %v, by UDP or TCP; check the address, that `rendezvous` runs there, and that no firewall blocks its port",
			control.ErrUnreachable, l.nodes.present(), SilenceLimit))
	}
	_, err := l.await(ctx, call, askTimeout)
	return err
}

// await waits for the node's answer to a call, and puts a failure in a game's terms.
func (l *Loop) await(ctx context.Context, call *nodeclient.Call, patience time.Duration) (signalling.Answer, error) {
	l.platform.Clock.Wait(ctx, l.now()+patience, func() bool { return call.Done })
	err := call.Err
	switch {
	case !call.Done:
		l.client.Abandon()
		err = cmp.Or(ctx.Err(), fmt.Errorf("%w from the node at %v in %v, though it was there at first; try again", control.ErrUnreachable, l.nodes.present(), askTimeout))
	case errors.Is(err, signalling.ErrVersion):
		err = fmt.Errorf("%w: %w", control.ErrMismatch, err)
	case errors.Is(err, signalling.ErrRoomFull):
		err = fmt.Errorf("%w: %w", control.ErrRoomFull, err)
	case isAny(err, signalling.ErrWrongGame, signalling.ErrNoTunnels, signalling.ErrNotAdmitted, signalling.ErrExpired):
		err = fmt.Errorf("%w: %w", ErrNotAdmitted, l.credential.explain(l.nodes.present(), err))
	case isAny(err, signalling.ErrNodeFull, signalling.ErrCrowded, signalling.ErrTooManyRooms, signalling.ErrGuessing, signalling.ErrTooOften,
		signalling.ErrTooLong, signalling.ErrRelayBudget, signalling.ErrDraining):
		err = fmt.Errorf("%w: %w", ErrLimit, err)
	case errors.Is(err, signalling.ErrWrongNode):
		err = fmt.Errorf("%w than %v pins; if its key was replaced, use the address that it prints now", ErrWrongNode, l.nodes.present())
	}
	return call.Answer, err
}

// Ask makes a signalling.Query or a signalling.Seek, whose round trips it fills in, and returns the reply.
type Ask func(request signalling.Message) (signalling.Message, error)

// Visit connects to the node without entering a room, for as long as do runs.
func Visit(ctx context.Context, n Network, c Config, do func(Ask) error) error {
	c.Purpose, c.PortMapping, c.STUN = Visiting, false, nil
	d, l, err := reach(ctx, n, c)
	if err != nil {
		return err
	}
	err = do(func(request signalling.Message) (signalling.Message, error) {
		d.Lock()
		defer d.Unlock()
		if s, seeks := request.(signalling.Seek); seeks {
			s.Trip, s.Trips = l.nodes.trips()
			request = s
		}
		answer, err := l.await(ctx, l.client.Ask(l.now(), request), askTimeout)
		return answer.Reply, err
	})
	return errors.Join(err, d.Close())
}
