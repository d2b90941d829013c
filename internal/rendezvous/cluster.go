package rendezvous

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tandem/tandem/internal/code"
)

// A room lives on the one node that its host found nearest, which relays for it. No other keeps a
// record of it: a node that is asked for a code it lacks asks the rest, and sends the peer on. So
// nodes come and go without moving any room but their own.
//
// When a node dies, each member opens the room again at the node that it finds next. A node claims
// each room that it opens, and of two that have the same one, one gives way.

// Cluster is the other nodes. Its methods may be called from any goroutine.
type Cluster interface {
	// Self is this node's address, as the peers reach it.
	Self() Address
	// Siblings lists the others that seem to be alive. It must not block.
	Siblings() []Sibling
	// Ask has each of those call Node.Answer, and calls each with what they return, one at a time. It
	// returns once all have answered, each has returned false, or the context ends.
	Ask(ctx context.Context, question []byte, each func(from Address, answer []byte) (more bool))
}

// Sibling is another node.
type Sibling struct {
	Address
	Draining bool
}

const (
	// askPatience is above a round trip between any two data centres, and one repeat. It is all
	// used up only while a dead node is still taken for alive.
	askPatience = 700 * time.Millisecond
	// A room that has been open for settledAfter does not give way to one that has not.
	settledAfter = 3 * time.Second
	// moveLife is how long members have to come and hear where their room has gone.
	moveLife = 3 * time.Second
	// reclaimEvery finds the other half of a room that was reopened while the nodes were cut apart.
	reclaimEvery = 10 * time.Second
	// drainBatch is how many rooms are sent away at a time, four times a second.
	drainBatch  = 250
	maxClaims   = 1024
	maxSiblings = 6
)

// move says where a room has gone.
type move struct {
	node Address
	at   time.Duration
}

// question is one node's to all others. One of the first three is set.
type question struct {
	Locate code.Code `json:"locate,omitzero"`
	Claim  code.Code `json:"claim,omitzero"`
	List   *Query    `json:"list,omitzero"`
	// Game goes with List, and the claimant's Node and whether its room has Settled with Claim.
	Game    string `json:"game,omitzero"`
	Node    string `json:"node,omitzero"`
	Settled bool   `json:"settled,omitzero"`
}

type response struct {
	Here   bool `json:"here,omitzero"`
	Moving bool `json:"moving,omitzero"`
	Page   Page `json:"page,omitzero"`
}

// Join makes the node part of a cluster, whose questions must be passed to Answer.
func (n *Node) Join(c Cluster) { n.cluster.Store(&c) }

// rank lists the nodes that take rooms, in an order that all agree on for one key.
func (n *Node) rank(key string, self bool) (nodes []Address) {
	c := n.cluster.Load()
	if c == nil {
		return nil
	}
	for _, s := range (*c).Siblings() {
		if !s.Draining {
			nodes = append(nodes, s.Address)
		}
	}
	if self {
		nodes = append(nodes, (*c).Self())
	}
	slices.SortFunc(nodes, func(a, b Address) int { return cmp.Compare(weight(key, b), weight(key, a)) })
	return nodes
}

func weight(key string, node Address) uint64 { return xxhash.Sum64String(key + " " + node.String()) }

func (n *Node) redirect(to Address) message {
	n.redirects++
	return moved{Node: to.String()}
}

// movedTo, under the lock, says where a room has gone, unless that node is sending it back.
func (n *Node) movedTo(room code.Code) (Address, bool) {
	m, ok := n.moved[room]
	if c := n.cluster.Load(); ok && c != nil && slices.Contains((*c).Siblings(), Sibling{m.node, true}) {
		return Address{}, false
	}
	return m.node, ok
}

// sendOn, under the lock, turns a peer away from a node that drains.
func (n *Node) sendOn(key string) (message, error) {
	if others := n.rank(key, false); len(others) > 0 {
		return n.redirect(others[0]), nil
	}
	return nil, ErrDraining
}

// ask reports whether it ran out of patience.
func (n *Node) ask(ctx context.Context, q question, each func(from Address, r response) bool) (unanswered bool) {
	c := n.cluster.Load()
	if c == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, askPatience)
	defer cancel()
	text, _ := json.Marshal(q) // it has no field that could fail
	(*c).Ask(ctx, text, func(from Address, answer []byte) bool {
		var r response
		return json.Unmarshal(answer, &r) != nil || each(from, r)
	})
	return ctx.Err() != nil
}

// errUnsure is ErrNoHost to the peer, who asks again: the room may have been on a node that has just
// died, and be about to open elsewhere.
var errUnsure = fmt.Errorf("a node has not answered: %w", ErrNoHost)

// locate fails with ErrNoRoom or errUnsure, or with ErrNoHost while the room is between two nodes.
func (n *Node) locate(ctx context.Context, room code.Code) (node Address, err error) {
	n.mu.Lock()
	if err = ErrNoRoom; n.moved[room] != (move{}) {
		err = ErrNoHost
	}
	n.mu.Unlock()
	unanswered := n.ask(ctx, question{Locate: room}, func(from Address, r response) bool {
		if r.Here {
			node, err = from, nil
		} else if r.Moving {
			err = ErrNoHost
		}
		return !r.Here
	})
	if unanswered && errors.Is(err, ErrNoRoom) {
		err = errUnsure
	}
	return node, err
}

// Answer answers a question that another node has passed to Cluster.Ask. It does not wait for the network.
func (n *Node) Answer(text []byte) []byte {
	var q question
	var r response
	if json.Unmarshal(text, &q) != nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	d, now := n.directory, n.now()
	switch located, claimed := d.rooms[q.Locate], d.rooms[q.Claim]; {
	case q.List != nil:
		r.Page = d.page(now, q.Game, *q.List)
	case located != nil:
		r.Here = d.inhabited(now, located)
	case claimed != nil:
		r.Here = n.contest(now, claimed, q)
	default:
		_, r.Moving = n.moved[q.Locate]
	}
	answer, _ := json.Marshal(r) // it has no field that could fail
	return answer
}

// contest reports whether we keep a room that another node claims. If not, we send its members there.
func (n *Node) contest(now time.Duration, r *room, q question) bool {
	claimant, err := ParseAddress(q.Node)
	c := n.cluster.Load()
	if err != nil || c == nil {
		return false
	}
	key, settled := r.code.String(), now-r.opened >= settledAfter
	keep := settled && !q.Settled || settled == q.Settled && weight(key, (*c).Self()) > weight(key, claimant)
	if keep = keep && !n.draining && n.directory.inhabited(now, r); !keep {
		n.yield(now, r, claimant)
	}
	return keep
}

func (n *Node) yield(now time.Duration, r *room, to Address) {
	n.directory.dissolve(r)
	n.moved[r.code] = move{to, now}
}

// noteRoom follows a registration.
func (n *Node) noteRoom(now time.Duration, v *visitor) {
	if r := v.room; len(r.entries) == 1 && r.claimAt == 0 {
		r.reopened = v.returning
		n.claim(now, r)
	}
}

func (n *Node) claim(now time.Duration, r *room) {
	c := n.cluster.Load()
	switch age := now - r.opened; {
	case c == nil:
		r.claimAt = now + time.Second // the node may be about to join one
		return
	case !r.reopened:
		r.claimAt = never
	case age < settledAfter:
		r.claimAt = now + time.Second
	default:
		r.claimAt = now + reclaimEvery
	}
	select {
	case n.claiming <- struct{}{}:
	default:
		r.claimAt = now
		return
	}
	q := question{Claim: r.code, Node: (*c).Self().String(), Settled: now-r.opened >= settledAfter}
	n.workers.Go(func() {
		defer func() { <-n.claiming }()
		n.ask(n.life, q, func(from Address, answer response) bool {
			n.mu.Lock()
			defer n.mu.Unlock()
			if answer.Here && n.directory.rooms[r.code] == r {
				n.yield(n.now(), r, from)
			}
			return !answer.Here
		})
	})
}

// reviewRooms, under the lock, repeats the claims that are due, or sends rooms away while we drain.
func (n *Node) reviewRooms(now time.Duration) {
	maps.DeleteFunc(n.moved, func(_ code.Code, m move) bool { return now-m.at >= moveLife })
	if n.cluster.Load() == nil {
		return
	}
	batch := drainBatch
	for _, r := range n.directory.rooms {
		if !n.draining && now >= r.claimAt {
			n.claim(now, r)
		}
		if !n.draining || batch == 0 {
			continue
		}
		if others := n.rank(r.code.String(), false); len(others) > 0 {
			n.yield(now, r, others[0])
			batch--
		}
	}
}
