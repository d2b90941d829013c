package rendezvous

import (
	"context"
	"time"

	"github.com/tandem/tandem/internal/signalling"
)

// Cluster is the other nodes. Its methods may be called from any goroutine.
type Cluster interface {
	// Self is this node's address, as the peers reach it.
	Self() signalling.Address
	// Siblings lists the others that seem to be alive. It must not block.
	Siblings() []Sibling
	// Ask has each of those call Node.Answer, and calls each with what they return, one at a time. It
	// returns once all have answered, each has returned false, or the context ends.
	Ask(ctx context.Context, question []byte, each func(from signalling.Address, answer []byte) (more bool))
}

const (
	// askPatience is above a round trip between any two data centres, and one repeat. It is all
	// used up only while a dead node is still taken for alive.
	askPatience = 700 * time.Millisecond
	maxClaims   = 1024
)

// Join makes the node part of a cluster, whose questions must be passed to Answer.
func (n *Node) Join(others Cluster) {
	c := &cluster{Cluster: others, node: n, claims: make(chan struct{}, maxClaims)}
	n.cluster.Store(c)
	n.locked(func(time.Duration) { n.directory.Join(c) })
}

// Answer answers a question that another node has passed to Cluster.Ask. It does not wait for the network.
func (n *Node) Answer(question []byte) (answer []byte) {
	n.locked(func(now time.Duration) { answer = n.directory.Answer(now, question) })
	return answer
}

// cluster makes a directory.Cluster of a Cluster, by giving each claim a goroutine.
type cluster struct {
	Cluster
	node   *Node
	claims chan struct{} // bounds those under way
}

// ask reports false if it has run out of patience.
func (c *cluster) ask(ctx context.Context, question []byte, each func(signalling.Address, []byte) bool) bool {
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	c.Ask(ctx, question, each)
	return ctx.Err() == nil
}

func (c *cluster) Claim(question []byte, hear func(time.Duration, signalling.Address, []byte) bool) bool {
	select {
	case c.claims <- struct{}{}:
	default:
		return false
	}
	c.node.workers.Go(func() {
		defer func() { <-c.claims }()
		c.ask(c.node.life, question, func(from signalling.Address, answer []byte) (more bool) {
			c.node.locked(func(now time.Duration) { more = hear(now, from, answer) })
			return more
		})
	})
	return true
}
