package online

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/rendezvous"
	"github.com/tandem/tandem/lockstep"
	"github.com/tandem/tandem/p2p/internal/match"
)

// visit connects to the node without entering a room, on a port of its own.
func (n Network) visit(ctx context.Context, player match.Player, do func(*endpoint) error) error {
	if n.Rendezvous == "" {
		return fmt.Errorf("%w options: there is no node to ask; set the rendezvous address", lockstep.ErrInvalid)
	}
	if host, _, err := net.SplitHostPort(n.Listen); err == nil {
		n.Listen = net.JoinHostPort(host, "0")
	}
	n.PortMapping, n.STUN = false, nil
	e, err := n.reach(ctx, player)
	if err == nil {
		err = do(e)
	}
	return errors.Join(err, e.Close())
}

// List returns a page of public rooms.
func (n Network) List(ctx context.Context, player match.Player, q rendezvous.Query) (page rendezvous.Page, err error) {
	err = n.visit(ctx, player, func(e *endpoint) error {
		return e.ask(ctx, func(ctx context.Context) (err error) {
			page, err = e.client.List(ctx, q)
			return err
		})
	})
	return page, err
}

// Search is what a quick match needs of its caller.
type Search struct {
	rendezvous.Seek
	// Accept decides on a group. Its context ends if that breaks up first.
	Accept func(ctx context.Context, distance time.Duration) bool
	// Host opens the group's room, in place of any that it has opened before.
	Host func(ctx context.Context) (code.Code, error)
}

// Seek waits for a group that all accept, and returns its room's code.
func (n Network) Seek(ctx context.Context, player match.Player, s Search) (room code.Code, err error) {
	err = n.visit(ctx, player, func(e *endpoint) error {
		room, err = e.seek(ctx, s)
		return err
	})
	return room, err
}

func (e *endpoint) seek(ctx context.Context, s Search) (code.Code, error) {
	var deciding sync.WaitGroup
	defer deciding.Wait()
	var offer uint64
	var decided chan bool
	withdraw := func() {}
	defer func() { withdraw() }()
	for {
		var state rendezvous.Seeking
		s.Trip, s.Trips = e.trips()
		err := e.ask(ctx, func(ctx context.Context) (err error) {
			state, err = e.client.Seek(ctx, s.Seek)
			return err
		})
		if err != nil || state.Code != 0 {
			return state.Code, err
		}
		if state.Offer != offer {
			withdraw()
			deciding.Wait()
			if offer, decided, s.Code = state.Offer, make(chan bool, 1), 0; offer != 0 {
				open, cancel := context.WithCancel(ctx)
				withdraw = cancel
				deciding.Go(func() { decided <- s.Accept(open, time.Duration(state.Distance)*time.Millisecond) })
			}
		}
		if state.Host && s.Code == 0 && s.Seek.Accept == offer {
			if s.Code, err = s.Host(ctx); err != nil {
				return 0, err
			}
			continue
		}
		select {
		case accepted := <-decided:
			if accepted {
				s.Seek.Accept = offer
			} else {
				s.Decline = offer
			}
		case <-time.After(rendezvous.SeekEvery):
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// trips returns the round trips to the present node, and to all.
func (e *endpoint) trips() (trip int, trips map[string]int) {
	e.Lock()
	defer e.Unlock()
	trips = map[string]int{}
	for number, node := range e.nodes {
		if node.Host != "" && e.router.NodeRTT(number) > 0 {
			trips[net.JoinHostPort(node.Host, strconv.Itoa(int(node.Port)))] = int(e.router.NodeRTT(number).Milliseconds())
		}
	}
	if rtt := e.router.NodeRTT(e.router.Node(e.Now()).Number); rtt > 0 {
		trip = max(1, int(rtt.Milliseconds()))
	}
	return trip, trips
}
