package handoff_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tandem/tandem/handoff"
	"github.com/tandem/tandem/p2p"
	"github.com/tandem/tandem/p2p/p2ptest"
	"github.com/tandem/tandem/sync/replica"
)

const ms = time.Millisecond

type spot struct {
	At replica.Vec2 `replica:"min=0,max=1000,precision=1,position"`
}

type ball struct {
	X      float64 `replica:"min=-100000,max=100000,precision=0.01,smooth"`
	Speed  float64 `replica:"min=-100,max=100,precision=0.01"`
	Health int16
	Plan   string `replica:"hidden"`
	Ammo   uint8  `replica:"private"`
	Aim    int8   `replica:"toowner"`
	Sounds replica.Events
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var (
	schema = &replica.Schema{}
	balls  = must(replica.Register[ball](schema, "ball"))
	spots  = must(replica.Register[spot](schema, "spot"))
	clean  = p2p.Conditions{Delay: 50 * ms}
	free   = handoff.Terms{Policy: handoff.Free, Orphan: handoff.Adopt}
)

// table is a room whose games roll every ball that is due.
type table struct {
	*p2ptest.Network
	t     *testing.T
	peers []*peer
}

type peer struct {
	*p2ptest.Peer
	*handoff.Broker
	w       *replica.World
	notices []handoff.Notice
	sounds  []string
	game    func() // after the balls have rolled
}

func newTable(t *testing.T, c p2p.Conditions, players int) *table {
	return newTableWith(t, c, players, p2p.Auto)
}

func newTableWith(t *testing.T, c p2p.Conditions, players int, topology p2p.Topology) *table {
	t.Parallel()
	tb := &table{Network: p2ptest.New(1, c), t: t}
	options := p2p.Options{Game: "test/1", Schema: schema}
	tb.seat(must(tb.Host(p2ptest.Machine{}, options, p2p.Rules{Players: players + 1, MinPlayers: 1, Headless: 2, NoRollback: true, Topology: topology})))
	for len(tb.peers) < players {
		tb.join(p2p.Options{})
	}
	tb.Run(3 * time.Second)
	return tb
}

func (tb *table) join(o p2p.Options) *peer {
	o.Game, o.Schema = "test/1", schema
	return tb.seat(must(tb.Join(p2ptest.Machine{}, o, tb.peers[0].Code())))
}

func (tb *table) seat(room *p2ptest.Peer) *peer {
	p := &peer{Peer: room, Broker: room.Owners(), w: room.World()}
	tb.peers = append(tb.peers, p)
	p.Play(nil, nil, func(p2p.Tick) {
		p.notices = append(p.notices, p.Notices()...)
		for _, e := range p.w.Events() {
			p.sounds = append(p.sounds, string(e.Data))
		}
		for e, b := range balls.All(p.w) {
			if due := p.w.Due(e); due > 0 {
				b.X += b.Speed * float64(due)
				tb.ok(balls.Set(p.w, e, b))
			}
		}
		if p.game != nil {
			p.game()
		}
		if s := p.w.Stats(); s.Malformed+s.Unauthorised > 0 {
			tb.t.Fatalf("%+v", s)
		}
	})
	return p
}

func (tb *table) ok(err error) {
	tb.t.Helper()
	if err != nil {
		tb.t.Fatal(err)
	}
}

// spawn returns once the others have had time to see the ball.
func (tb *table) spawn(p *peer, terms handoff.Terms, b ball) replica.Entity {
	e := must(p.Spawn(replica.Spawn{}, terms))
	tb.ok(balls.Set(p.w, e, b))
	tb.Run(500 * ms)
	return e
}

func (p *peer) ball(e replica.Entity) ball {
	b, _ := balls.Get(p.w, e)
	return b
}

func (p *peer) edit(e replica.Entity, change func(*ball)) error {
	b := p.ball(e)
	change(&b)
	return balls.Set(p.w, e, b)
}

// owner is -1 for an entity that the peer does not know.
func (p *peer) owner(e replica.Entity) int {
	if s, ok := p.Status(e); ok {
		return s.Owner
	}
	return -1
}

// agree demands that these peers, or all, have settled on an owner.
func (tb *table) agree(e replica.Entity, owner int, peers ...*peer) {
	tb.t.Helper()
	if peers == nil {
		peers = tb.peers
	}
	for _, p := range peers {
		if s, _ := p.Status(e); p.owner(e) != owner || s.State != "" || s.Writable != (owner == p.Room.Peer()) {
			tb.t.Fatalf("peer %d has %+v, want the owner %d", p.Room.Peer(), s, owner)
		}
	}
}

// told demands a peer's notices of an entity since the last call.
func (tb *table) told(p *peer, e replica.Entity, want ...string) {
	tb.t.Helper()
	var got []string
	p.notices = slices.DeleteFunc(p.notices, func(n handoff.Notice) bool {
		if n.Entity == e {
			got = append(got, fmt.Sprintf("%s%s %d>%d", n.State, map[bool]string{true: " " + string(n.Reason)}[n.Reason != ""], n.From, n.To))
		}
		return n.Entity == e
	})
	if !slices.Equal(got, want) {
		tb.t.Fatalf("peer %d was told %q, want %q", p.Room.Peer(), got, want)
	}
}

// film notes the steps between what a peer draws of a ball, tick by tick.
func (p *peer) film(e replica.Entity) *[]float64 {
	var steps []float64
	last, _ := balls.Draw(p.w, e)
	p.game = func() {
		b, _ := balls.Draw(p.w, e)
		steps, last = append(steps, b.X-last.X), b
	}
	return &steps
}
