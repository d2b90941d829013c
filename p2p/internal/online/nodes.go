package online

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"

	"github.com/tandem/tandem/internal/rendezvous"
)

// resolveFirst returns the node whose name is the first to be looked up, and its addresses.
func resolveFirst(ctx context.Context, nodes []rendezvous.Address) (first rendezvous.Address, addrs []netip.AddrPort, err error) {
	ctx, found := context.WithCancel(ctx)
	defer found()
	var lookups sync.WaitGroup
	var once sync.Once
	errs := make([]error, len(nodes))
	for i, node := range nodes {
		lookups.Go(func() {
			var resolved []netip.AddrPort
			if resolved, errs[i] = node.Resolve(ctx); errs[i] == nil {
				once.Do(func() { first, addrs = node, resolved })
				found()
			}
		})
	}
	if lookups.Wait(); addrs == nil {
		return first, nil, errors.Join(errs...)
	}
	return first, addrs, nil
}

// address is the present node's.
func (e *endpoint) address() rendezvous.Address {
	e.Lock()
	defer e.Wall.Unlock()
	return e.nodes[e.router.Node(e.Now()).Number]
}

// learnNodes tells the router of nodes, each as soon as its name has been looked up.
func (e *endpoint) learnNodes(nodes []rendezvous.Address) {
	e.Lock()
	defer e.Unlock()
	e.admission.vouch(nodes...)
	for _, node := range nodes {
		if e.ctx.Err() == nil && !slices.Contains(e.nodes[:], node) {
			e.tasks.Go(func() {
				ctx, cancel := context.WithTimeout(e.ctx, silenceLimit)
				defer cancel()
				if _, err := e.addNode(ctx, node); err != nil && e.ctx.Err() == nil {
					e.player.Logger.Warn("cannot use a node", "node", node.Host, "error", err)
				}
			})
		}
	}
}

func (e *endpoint) addNode(ctx context.Context, node rendezvous.Address) (number int, err error) {
	addrs, err := node.Resolve(ctx)
	if err != nil {
		return 0, err
	}
	e.Lock()
	defer e.Unlock()
	number = e.router.AddNode(e.Now(), reachable(addrs, e.socket.LocalAddr()))
	// What the game has pinned is not for a node to change.
	if !slices.Contains(e.given, e.nodes[number]) || slices.Contains(e.given, node) {
		e.nodes[number] = node
	}
	return number, nil
}

// moveTo turns to the node that ours has sent us to.
func (e *endpoint) moveTo(ctx context.Context, node rendezvous.Address) error {
	number, err := e.addNode(ctx, node)
	if err != nil {
		return err
	}
	e.Lock()
	defer e.Unlock()
	e.admission.vouch(node)
	e.router.UseNode(e.Now(), number)
	return nil
}

// tryAnother turns to each of the other nodes in turn, if there are any.
func (e *endpoint) tryAnother() bool {
	e.Lock()
	defer e.Unlock()
	for range e.nodes {
		e.tried = (e.tried + 1) % len(e.nodes)
		if e.nodes[e.tried].Host != "" && e.tried != e.router.Node(e.Now()).Number {
			e.router.UseNode(e.Now(), e.tried)
			return true
		}
	}
	return false
}
