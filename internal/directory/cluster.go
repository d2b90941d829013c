package directory

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/tandem/tandem/internal/code"
	"github.com/tandem/tandem/internal/signalling"
)

// A room lives on the one node that its host found nearest, which relays for it. No other keeps a
// record of it: a node that is asked for a code it lacks asks the rest, and sends the peer on. So
// nodes come and go without moving any room but their own.
//
// When a node dies, each member opens the room again at the node that it finds next. A node claims
// each room that it opens, and of two that have the same one, one gives way.

// Cluster is the other nodes. No method blocks or calls back at once.
type Cluster interface {
	// Self is this node's address, as the peers reach it.
	Self() signalling.Address
	// Siblings lists the others that seem to be alive.
	Siblings() []Sibling
	// Claim begins to put a question to them, or reports that too many are under way. Each answer goes
	// to hear, as a call of the Directory's, until that returns false.
	Claim(question []byte, hear func(now time.Duration, from signalling.Address, answer []byte) (more bool)) bool
}

// Sibling is another node.
type Sibling struct {
	signalling.Address
	Draining bool
}

const (
	// A room that has been open for settledAfter does not give way to one that has not.
	settledAfter = 3 * time.Second
	// moveLife is how long members have to come and hear where their room has gone.
	moveLife = 3 * time.Second
	// reclaimEvery finds the other half of a room that was reopened while the nodes were cut apart.
	reclaimEvery = 10 * time.Second
	// drainBatch is how many rooms are sent away in each Tick.
	drainBatch = 250
)

// move says where a room has gone.
type move struct {
	node signalling.Address
	at   time.Duration
}

// question is one node's to all others. One of the first three is set.
type question struct {
	Locate code.Code         `json:"locate,omitzero"`
	Claim  code.Code         `json:"claim,omitzero"`
	List   *signalling.Query `json:"list,omitzero"`
	// Game goes with List, and the claimant's Node and whether its room has Settled with Claim.
	Game    string `json:"game,omitzero"`
	Node    string `json:"node,omitzero"`
	Settled bool   `json:"settled,omitzero"`
}

type response struct {
	Here   bool            `json:"here,omitzero"`
	Moving bool            `json:"moving,omitzero"`
	Page   signalling.Page `json:"page,omitzero"`
}

// marshal is for a question or a response, which have no field that could fail.
func marshal[M question | response](m M) []byte {
	text, _ := json.Marshal(m)
	return text
}

// placement decides which node of the cluster has a room or a queue.
type placement struct {
	registry *registry
	cluster  Cluster // nil for a node that is alone
	moved    map[code.Code]move
	draining bool
}

// rank lists the nodes that take rooms, in an order that all agree on for one key.
func (p *placement) rank(key string, self bool) (nodes []signalling.Address) {
	if p.cluster == nil {
		return nil
	}
	for _, s := range p.cluster.Siblings() {
		if !s.Draining {
			nodes = append(nodes, s.Address)
		}
	}
	if self {
		nodes = append(nodes, p.cluster.Self())
	}
	slices.SortFunc(nodes, func(a, b signalling.Address) int { return cmp.Compare(weight(key, b), weight(key, a)) })
	return nodes
}

func weight(key string, node signalling.Address) uint64 {
	return xxhash.Sum64String(key + " " + node.String())
}

// keepsQueue reports whether a queue is this node's to keep.
func (p *placement) keepsQueue(key string) bool {
	nodes := p.rank(key, true)
	return !p.draining && (len(nodes) == 0 || nodes[0] == p.cluster.Self())
}

// movedTo says where a room has gone, unless that node is sending it back.
func (p *placement) movedTo(room code.Code) (signalling.Address, bool) {
	m, ok := p.moved[room]
	if ok && p.cluster != nil && slices.Contains(p.cluster.Siblings(), Sibling{m.node, true}) {
		return signalling.Address{}, false
	}
	return m.node, ok
}

// sendOn names the other node that ranks first for a key.
func (p *placement) sendOn(key string) (signalling.Message, error) {
	if others := p.rank(key, false); len(others) > 0 {
		return signalling.Moved{Node: others[0].String()}, nil
	}
	return nil, signalling.ErrDraining
}

func (p *placement) answer(now time.Duration, q question) (r response) {
	switch located, claimed := p.registry.rooms[q.Locate], p.registry.rooms[q.Claim]; {
	case q.List != nil:
		r.Page = p.registry.page(now, q.Game, *q.List)
	case located != nil:
		r.Here = p.registry.inhabited(now, located)
	case claimed != nil:
		r.Here = p.contest(now, claimed, q)
	default:
		_, r.Moving = p.moved[q.Locate]
	}
	return r
}

// contest reports whether we keep a room that another node claims. If not, we send its members there.
func (p *placement) contest(now time.Duration, r *room, q question) bool {
	claimant, err := signalling.ParseAddress(q.Node)
	if err != nil || p.cluster == nil {
		return false
	}
	key := r.code.String()
	settled := now-r.opened >= settledAfter
	wins := settled && !q.Settled || settled == q.Settled && weight(key, p.cluster.Self()) > weight(key, claimant)
	if wins && !p.draining && p.registry.inhabited(now, r) {
		return true
	}
	p.yield(now, r, claimant)
	return false
}

func (p *placement) yield(now time.Duration, r *room, to signalling.Address) {
	p.registry.dissolve(now, r)
	p.moved[r.code] = move{to, now}
}

// registered claims the room that a client has just entered, if it is new.
func (p *placement) registered(now time.Duration, c *Client) {
	if r := c.room; len(r.entries) == 1 && r.claimAt == 0 {
		r.reopened = c.returning
		p.claimRoom(now, r)
	}
}

func (p *placement) claimRoom(now time.Duration, r *room) {
	settled := now-r.opened >= settledAfter
	switch {
	case p.cluster == nil:
		r.claimAt = now + time.Second // the node may be about to join one
		return
	case !r.reopened:
		r.claimAt = never
	case !settled:
		r.claimAt = now + time.Second
	default:
		r.claimAt = now + reclaimEvery
	}
	q := question{Claim: r.code, Node: p.cluster.Self().String(), Settled: settled}
	begun := p.cluster.Claim(marshal(q), func(now time.Duration, from signalling.Address, text []byte) bool {
		var answer response
		lost := json.Unmarshal(text, &answer) == nil && answer.Here
		if lost && p.registry.rooms[r.code] == r {
			p.yield(now, r, from)
		}
		return !lost
	})
	if !begun {
		r.claimAt = now
	}
}

// review repeats the claims that are due, or sends rooms away while we drain.
func (p *placement) review(now time.Duration) {
	maps.DeleteFunc(p.moved, func(_ code.Code, m move) bool { return now-m.at >= moveLife })
	if p.cluster == nil {
		return
	}
	batch := drainBatch
	for _, r := range p.registry.rooms {
		if !p.draining && now >= r.claimAt {
			p.claimRoom(now, r)
		}
		if !p.draining || batch == 0 {
			continue
		}
		if others := p.rank(r.code.String(), false); len(others) > 0 {
			p.yield(now, r, others[0])
			batch--
		}
	}
}
