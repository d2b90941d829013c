package driver

import (
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/tandem/tandem/internal/path"
	"github.com/tandem/tandem/internal/signalling"
)

// nodes keeps the name and key of each node that the router knows by a number.
type nodes struct {
	router   *path.Router
	clock    Clock
	resolver Resolver
	logger   *slog.Logger

	given    []signalling.Address // by the game
	byNumber [path.MaxNodes]signalling.Address
	tried    int // the node that tryAnother chose last
}

func (n *nodes) number() int                 { return n.router.Node(n.clock.Now()).Number }
func (n *nodes) present() signalling.Address { return n.byNumber[n.number()] }

// learn tells the router of nodes, each as soon as its name has been looked up.
func (n *nodes) learn(addresses []signalling.Address) {
	for _, node := range addresses {
		if slices.Contains(n.byNumber[:], node) {
			continue
		}
		n.resolver.Resolve(node, func(_ time.Duration, addrs []netip.AddrPort, err error) {
			if err != nil {
				n.logger.Warn("cannot use a node", "node", node.Host, "error", err)
				return
			}
			n.add(node, addrs)
		})
	}
}

func (n *nodes) add(node signalling.Address, addrs []netip.AddrPort) (number int) {
	number = n.router.AddNode(n.clock.Now(), addrs)
	// What the game has pinned is not for a node to change.
	if !slices.Contains(n.given, n.byNumber[number]) || slices.Contains(n.given, node) {
		n.byNumber[number] = node
	}
	return number
}

// tryAnother turns to the next of the other nodes, and reports whether there is any.
func (n *nodes) tryAnother() bool {
	for range n.byNumber {
		n.tried = (n.tried + 1) % len(n.byNumber)
		if n.byNumber[n.tried].Host != "" && n.tried != n.number() {
			n.router.UseNode(n.clock.Now(), n.tried)
			return true
		}
	}
	return false
}

// trips returns the round trips to the present node and to all, as a signalling.Seek has them.
func (n *nodes) trips() (trip int, trips map[string]int) {
	trips = map[string]int{}
	for number, node := range n.byNumber {
		if node.Host != "" && n.router.NodeRTT(number) > 0 {
			trips[net.JoinHostPort(node.Host, strconv.Itoa(int(node.Port)))] = int(n.router.NodeRTT(number).Milliseconds())
		}
	}
	if rtt := n.router.NodeRTT(n.number()); rtt > 0 {
		trip = max(1, int(rtt.Milliseconds()))
	}
	return trip, trips
}
